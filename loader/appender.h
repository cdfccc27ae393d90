/* Where one thread puts the records that it reads. They gather by label, as columns, and move on
 * to their shards in batches. Everything here is local. */
#pragma once

#include "loader/directedness.h"
#include "loader/key_types.h"
#include "store/commit.h"
#include "store/shuffle.h"

typedef struct RecordProperty {
    Text key;              /* A vertex may repeat a key, for a property with several values. */
    Value value;           /* Null removes the key when the record updates an element. */
    CellReadings readings; /* Not 0: the value is a string, and a cell whose type is still open. */
    Value id;              /* Of a vertex property; may be absent. */
    Value metas;           /* Its meta-properties: a map with strings as keys, or absent. */
} RecordProperty;

/* The vertex in whose record an edge stands. Listings with the same id, label and ends are merged.
 */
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

/* One key of many records. */
typedef struct RecordColumn {
    Text key;
    const Column *values; /* A multi stands for the several values of a vertex. */
    bool are_cells;       /* They are integers that a double holds, and their type is still open. */

    /* In place of `values`: text whose type is still open, in every row. */
    const Text *cells;
    const CellReadings *readings;
} RecordColumn;

/* Records of one label, from consecutive lines. */
typedef struct RecordColumns {
    ElementKind kind;
    Text label;
    Origin first; /* Of row 0. */
    size_t count;
    const uint32_t *rows; /* The `count` rows that are meant, rising; NULL for the first so many. */
    const Column *id; /* May be NULL. This and the ends hold integers or text that is not empty. */
    const Column *from; /* An edge has both. */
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
    uint64_t greatest_end; /* Of the drained edges, unsigned. UINT64_MAX if one is no integer. */
    uint64_t drained_edges;
    Shuffle *by_source; /* Where edges may go at once; see dense_ids.h. NULL if they may not. */
    Words direct_ends;  /* A bit for each id at an end of those. */
    const Directedness *given_directions; /* See LoadOptions. */
    uint64_t *states_undirected; /* By source, a bit: it says so, and no flag overrules that. */

    Dictionary labels[ELEMENT_KINDS];
    VECTOR(struct LabelBatch *) batches[ELEMENT_KINDS];
    Rows pools[ELEMENT_KINDS]; /* See pooled_rows.h. */
    struct LabelBatch *latest;
    size_t waiting; /* Values in all batches. */
    Arena *scratch;
    VECTOR(struct CheckedProperty) checked;
    VECTOR(RecordProperty) properties; /* Of a record that is taken out of columns. */
    Arena *record;                     /* For its collections. */
} Appender;

MUST_CHECK Appender *appender_open(Arena *parent, LoadReport *report, const Commit *commit,
                                   Shuffle *const *shuffles);

/* Copies a record in, or rejects it if its ids, names or types cannot be stored. Its text must be
 * valid UTF-8. False only if the load cannot go on. */
MUST_CHECK bool appender_add(Appender *appender, const Record *record);

/* The same for many, and faster. */
MUST_CHECK bool appender_add_columns(Appender *appender, const RecordColumns *records);
MUST_CHECK bool appender_add_edges(Appender *appender, Text label, const PlainEdges *edges);

/* Counts a bad record as read and rejects it. Only its kind, origin, text and label are used. */
MUST_CHECK bool appender_reject(Appender *appender, const Record *record, const char *format, ...)
    FORMATS(3, 4);

/* Hands all batches to the shuffles. */
MUST_CHECK bool appender_drain(Appender *appender);

/* Appends each key that has had cells, as sized text, and its CellProfile. A key may come again. */
MUST_CHECK bool appender_pack_profiles(const Appender *appender, ElementKind kind, Buffer *buffer);

/* Appends each edge label, as sized text, and its DirectionClaims. */
MUST_CHECK bool appender_pack_claims(const Appender *appender, Buffer *buffer);

/* Appends an edge label and a key, as sized texts, for each key that the label's edges have had. */
MUST_CHECK bool appender_pack_edge_keys(const Appender *appender, Buffer *buffer);
