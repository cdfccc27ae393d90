/* Builds records from GraphML's nodes and edges, which may nest. Everything here is local. */
#pragma once

#include "loader/format.h"
#include "loader/formats/graphml_keys.h"

typedef enum GraphmlElementTag {
    GRAPHML_NODE,
    GRAPHML_EDGE,
    GRAPHML_HYPEREDGE,
} GraphmlElementTag;

/* A node or an edge whose end tag is still to come. */
typedef struct OpenElement {
    Record record;
    size_t first_datum;
    const char *fault;     /* Why it will be rejected, or NULL. */
    Value label_attribute; /* See graphml_apoc.h. */
    Value caption;         /* See graphml_yed.h. */
} OpenElement;

/* The value of one <data>. */
typedef struct Datum {
    GraphmlKey *key;
    Value value;
} Datum;

/* Begin with the first four set. */
typedef struct GraphmlElements {
    Arena *arena;
    Arena *values; /* Holds the values of the open elements. */
    const Source *source;
    const GraphmlKeys *keys;
    VECTOR(OpenElement) open; /* The innermost is the last. */
    VECTOR(Datum) data;       /* Of all open elements. */
    VECTOR(RecordProperty) properties;
    uint64_t ended; /* How many elements have. */
    uint64_t next_clearing;
    bool has_added[ELEMENT_KINDS];
} GraphmlElements;

/* Reads the attribute edgedefault or directed. NULL or an unknown word gives `otherwise`. */
Directedness graphml_direction(const char *attribute, Directedness otherwise);

/* For a start tag. `edge_default` is that of the enclosing <graph>. */
MUST_CHECK bool graphml_element_begin(GraphmlElements *elements, GraphmlElementTag tag,
                                      Origin origin, const char **attributes,
                                      Directedness edge_default);

static inline OpenElement *graphml_innermost(const GraphmlElements *elements) {
    return &elements->open.items[elements->open.count - 1];
}

/* For an end tag. Adds or rejects the innermost element, with its data and its keys' defaults. */
MUST_CHECK bool graphml_element_end(GraphmlElements *elements, Appender *appender);
