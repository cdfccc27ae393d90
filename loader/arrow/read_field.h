/* The type of an Arrow column, as far as reading it needs. Everything here is local. */
#pragma once

#include "base/time_zone.h"
#include "shoal/arrow.h"

/* The extension type of text that holds a value as typed GraphSON 3. */
#define GRAPHSON_EXTENSION "shoal.graphson"

typedef enum ArrowLayout {
    LAYOUT_NULL,
    LAYOUT_BITS,
    LAYOUT_SIGNED,
    LAYOUT_UNSIGNED,
    LAYOUT_REAL,
    LAYOUT_DECIMAL,
    LAYOUT_TIME,
    LAYOUT_BYTES, /* Between offsets. */
    LAYOUT_BYTES_VIEW,
    LAYOUT_FIXED_BYTES,
    LAYOUT_LIST, /* Between offsets. A map is a list of its entries. */
    LAYOUT_LIST_VIEW,
    LAYOUT_FIXED_LIST,
    LAYOUT_STRUCT,
    LAYOUT_DICTIONARY, /* Its one child is the type of the dictionary. */
    LAYOUT_RUNS,
    LAYOUT_DENSE_UNION,
    LAYOUT_SPARSE_UNION,
} ArrowLayout;

typedef struct ArrowField {
    Text name;
    ArrowLayout layout;
    /* Of its values. VALUE_OPAQUE means GraphSON, and VALUE_ABSENT that a child decides. */
    ValueType type;
    uint8_t variant;
    bool is_signed; /* Whether the indexes of a dictionary are. */
    int8_t member;  /* Its type id within its parent, a union. */
    size_t width;   /* Bytes of a value, an offset or an index; or the items of a fixed list. */
    int64_t scale;  /* A decimal's places. A time's units in a second, or 0 for days. */
    const TimeZone *zone; /* NULL for UTC. */
    struct ArrowField *children;
    size_t child_count;
} ArrowField;

/* `*problem` is NULL, or else says why Shoal cannot hold the type, in words that follow the name of
 * the column. Binary data is refused, unless `bytes_are_text`. Nothing of the schema is kept. */
MUST_CHECK bool arrow_field_parse(Arena *arena, const struct ArrowSchema *schema,
                                  bool bytes_are_text, ArrowField *field, const char **problem);

/* The value of a key in a schema's metadata; empty if it has none. */
Text arrow_metadata(const struct ArrowSchema *schema, const char *key);
