/* Batches of stored elements, held as columns and read an element at a time for a writer.
 * Everything here is local. */
#pragma once

#include "store/snapshot.h"

/* The keys of one kind of element, numbered across all its labels. */
typedef struct KeyTable {
    Dictionary names;
    Indexes types; /* A bit for each ValueType that the key may hold. */
} KeyTable;

MUST_CHECK bool key_table_fill(Arena *arena, const Elements *elements, KeyTable *table);

typedef enum EdgeEnd {
    END_SOURCE,
    END_TARGET,
    EDGE_ENDS,
} EdgeEnd;

typedef struct BatchKeyColumns {
    uint32_t number;
    const Column *facets[FACET_METAS + 1];
} BatchKeyColumns;

/* Elements of one label. */
typedef struct ExportBatch {
    const char *label;
    size_t label_length;
    Rows rows;
    const Column *ids;
    VECTOR(BatchKeyColumns) keys; /* By ascending number. */

    const Uuid *local_uuids; /* The uuid of each vertex, or of each edge's end in this shard. */
    EdgeEnd far_end;         /* The other end of those edges... */
    Value *far_ids;          /* ...and its id, which is absent if that vertex is gone. */
    const uint64_t
        *changed; /* A bit for each vertex that is written even without edges; NULL for all. */
} ExportBatch;

typedef VECTOR(ExportBatch) ExportBatches;

/* Sets the label, the ids and the keys. The caller sets the fields from `local_uuids` on. */
MUST_CHECK bool export_batch_open(const KeyTable *keys, const char *label, Rows rows,
                                  ExportBatch *batch);

typedef struct ExportedProperty {
    uint32_t key;
    uint32_t ordinal; /* Among the values of the key, which follow one another. */
    Value value;
    Value id; /* This and the next may be absent. */
    Value metas;
} ExportedProperty;

typedef struct ExportedElement {
    Text label;
    Value id;
    Value ends[EDGE_ENDS];
    bool undirected;                     /* Set only for an edge that is written on its own. */
    VECTOR(ExportedProperty) properties; /* By ascending key. */
} ExportedElement;

/* Sets `*element`, all but the near end of an edge. Its vector is reused, and grows in `arena`;
 * collections are decoded into `scratch`. */
MUST_CHECK bool export_batch_read(const ExportBatch *batch, size_t row, Arena *arena,
                                  Arena *scratch, ExportedElement *element);
