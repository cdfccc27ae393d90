/* Where one thread puts the records that it reads. They are batched by label, as columns, and then
 * routed to their shards. Everything here is local. */
#pragma once

#include "loader/directedness.h"
#include "loader/key_types.h"
#include "store/commit.h"
#include "store/shuffle.h"

typedef struct RecordProperty {
    Text key;              /* A vertex may repeat a key, for a property with several values. */
    Value value;           /* Null removes the key when the record updates an element. */
    CellReadings readings; /* Not 0 if the value is an untyped cell of text; see cell.h. */
    Value id;              /* Of a vertex property; may be absent. */
    Value metas;           /* Its meta-properties: a map with strings as keys, or absent. */
} RecordProperty;

/* A dump such as GraphSON lists an edge in the records of both its vertices. This says which end
 * listed it. Listings with the same id, label and ends are merged. */
typedef enum Lister {
    LISTER_NONE,
    LISTER_SOURCE,
    LISTER_TARGET,
} Lister;

typedef struct Record {
    ElementKind kind;
    Origin origin;
    Text text;  /* As it was written, for the file of rejects; may be empty. */
    Text label; /* Empty for the default. */
    Value id;   /* Absent to have one generated. */
    Value from; /* The ids of an edge's ends. */
    Value to;
    Lister lister;
    const RecordProperty *properties;
    size_t property_count;
    Directedness directedness; /* Of an edge. */
} Record;

/* The values of one key, for many records. */
typedef struct RecordColumn {
    Text key;
    const Column *values; /* A multi stands for the several values of a vertex. */
    bool are_cells;       /* The values are untyped cells, all integers that a double holds. */

    /* In place of `values`: an untyped cell of text for every row. */
    const Text *cells;
    const CellReadings *readings;
} RecordColumn;

/* Records of one label, from consecutive lines. */
typedef struct RecordColumns {
    ElementKind kind;
    Text label;
    Origin first; /* The origin of row 0. */
    size_t count;
    const uint32_t *rows; /* Selects `count` rows, ascending; NULL for rows 0 to count - 1. */
    const Column *id;     /* May be NULL. It and the ends hold integers or non-empty text. */
    const Column *from;   /* An edge has both. */
    const Column *to;
    const RecordColumn *properties;
    size_t property_count;
    Directedness directedness;
} RecordColumns;

/* Edges with integer ends and no ids, from consecutive lines. */
typedef struct PlainEdges {
    Origin first;
    size_t count;
    const int64_t *from;
    const int64_t *to;

    /* The cells of WEIGHT_KEY, if any: as integers that a double holds exactly, or as text. */
    const int64_t *weights;
    const Text *cells;
    const CellReadings *readings;

    Directedness directedness;
} PlainEdges;

static inline bool plain_edges_have_weights(const PlainEdges *edges) {
    return edges->weights || edges->cells;
}

#define WEIGHT_KEY "weight"

typedef struct Appender {
    Arena *arena;
    const Context *context;
    LoadReport *report;
    const Commit *commit;
    Shuffle *const *shuffles; /* By kind. */
    const KeyTypes *types;    /* May be NULL. */

    bool follows_schema; /* Its records are to be stored, and so must fit the schema. */
    IdFence fences[ELEMENT_KINDS];
    bool saw_vertex;
    bool saw_edge_id;
    /* The greatest id at an end of a drained edge, as unsigned. UINT64_MAX if some end is no
     * integer. */
    uint64_t greatest_end;
    uint64_t drained_edges;
    Shuffle *by_source; /* If not NULL, edges may go straight to their sources; see dense_ids.h. */
    Words direct_ends;  /* A bit for each id at an end of the edges that did. */
    const Directedness *given_directions; /* See LoadOptions. */
    /* A bit for each source that says it is undirected, and that no flag overrules. */
    uint64_t *states_undirected;

    Dictionary labels[ELEMENT_KINDS];
    VECTOR(struct LabelBatch *) batches[ELEMENT_KINDS];
    Rows pools[ELEMENT_KINDS]; /* See pooled_rows.h. */
    struct LabelBatch *latest;
    size_t waiting; /* Values in all batches. */
    Arena *scratch;
    VECTOR(struct CheckedProperty) checked;
    /* Of the record in hand, when columns are added row by row. */
    VECTOR(RecordProperty) properties;
    Arena *record; /* Holds that record's collections. */
} Appender;

MUST_CHECK Appender *appender_open(Arena *parent, LoadReport *report, const Commit *commit,
                                   Shuffle *const *shuffles);

/* Copies a record in, or rejects it if its ids, names or types cannot be stored. Its text must be
 * valid UTF-8. False only if the load cannot go on. */
MUST_CHECK bool appender_add(Appender *appender, const Record *record);

/* As appender_add for many records, and faster. */
MUST_CHECK bool appender_add_columns(Appender *appender, const RecordColumns *records);
MUST_CHECK bool appender_add_edges(Appender *appender, Text label, const PlainEdges *edges);

/* Counts a bad record as read and rejects it. Only its kind, origin, text and label are used. */
MUST_CHECK bool appender_reject(Appender *appender, const Record *record, const char *format, ...)
    FORMATS(3, 4);

/* Hands all batches to the shuffles. */
MUST_CHECK bool appender_drain(Appender *appender);

/* The rest pack what this thread has seen, to be merged over all threads and ranks. This one
 * appends each key that has had untyped cells, as sized text, and its CellProfile. Keys may
 * repeat. */
MUST_CHECK bool appender_pack_profiles(const Appender *appender, ElementKind kind, Buffer *buffer);

/* Appends each edge label, as sized text, and its DirectionClaims. */
MUST_CHECK bool appender_pack_claims(const Appender *appender, Buffer *buffer);

/* Appends an edge label and a key, as sized texts, for each key that the label's edges have had. */
MUST_CHECK bool appender_pack_edge_keys(const Appender *appender, Buffer *buffer);
