/* The writer interface: what a file format gives the export, which does the rest (reading the
 * store, finding the ends of edges, sharing out the work, compressing, and making the files). */
#pragma once

#include "loader/export/incident_edges.h"
#include "loader/export/losses.h"

/* Where one thread writes. */
typedef struct WriteBuffer {
    const void *state;    /* What the writer's `open` gave. */
    const KeyTable *keys; /* By kind. */
    Buffer text;
    /* In place of `text`, if the writer fills tables: row after row, in the same arena. */
    Values cells;
    Arena *scratch; /* Cleared now and then, between elements. */
    Losses losses;
    uint64_t written[ELEMENT_KINDS]; /* The writer counts the elements that the file holds. */
    ExportedElement spare;           /* For reading nested edges into. */
    bool all_undirected;             /* The graph has edges, and none has a direction. */
    int property_id_bits;            /* See id_of_property. */
} WriteBuffer;

static inline Text write_buffer_key(const WriteBuffer *out, ElementKind kind, uint32_t key) {
    return out->keys[kind].names.keys.items[key];
}

typedef struct VertexEdges {
    EdgeRows at[EDGE_ENDS]; /* For a writer that nests edges: those with that end at the vertex. */
    bool isolated;          /* For a writer of bare edges: the vertex has none. */
} VertexEdges;

/* All functions are local, and those that take a WriteBuffer are called by many threads at once. */
typedef struct Writer {
    const char *name;       /* As --format spells it. */
    const char *endings[5]; /* Of its files, the usual one first; then NULL. */
    bool nests_edges;       /* Edges are listed with both their vertices, and not on their own. */
    bool splits_kinds;      /* Vertices and edges lie in different files. */
    bool bare_edges;        /* It holds only edges, and sees the vertices after them. */
    bool holds_undirected;  /* It can say that an edge has no direction. */
    bool writes_cells;      /* It fills tables, whose header is the names of their columns. */

    /* These three are optional. A header's `kind` means something if the kinds are split. */
    const void *(*open)(Arena *arena, const KeyTable *keys);
    bool (*add_header)(WriteBuffer *out, ElementKind kind);
    const char *footer;

    bool (*add_vertex)(WriteBuffer *out, const ExportedElement *vertex,
                       const VertexEdges *incident);
    bool (*add_edge)(WriteBuffer *out, const ExportedElement *edge);
} Writer;

extern const Writer GRAPHSON_WRITER;
extern const Writer GRAPHML_WRITER;
extern const Writer NEPTUNE_CSV_WRITER;
extern const Writer EDGE_LIST_WRITER;
extern const Writer PARQUET_WRITER;
extern const Writer ARROW_FILE_WRITER;
extern const Writer ARROW_STREAM_WRITER;

/* The writer called `name` or, if that is NULL, the one for the ending of `path`, or else `usual`.
 * If that is NULL too it fails, as wrong usage. */
MUST_CHECK const Writer *writer_choose(Context *context, const char *name, const char *path,
                                       const Writer *usual);

/* Whether some writer of text gives this ending to the files of a folder. */
bool writer_gives_ending(Text ending);
