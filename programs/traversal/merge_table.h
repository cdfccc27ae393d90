/* A table that merges equal rows as they are added. Each thread has a RowTable for its share of the
 * hashes. Bulks add up, and the earliest order key stays. Everything here is local. */
#pragma once

#include "programs/traversal/plan.h"
#include "programs/traversal/row_table.h"

/* Initialise the fields up to `closure`, and leave `tables` NULL. */
typedef struct MergeTable {
    Arena *arena;
    LaneSet keys;
    LaneSet lanes;   /* Kept besides the keys. */
    bool exact;      /* See RowTable. */
    bool searchable; /* Its only key is the object, so merge_table_has may be called. */

    /* Optional. Folds a row into its equal, whose other lanes otherwise stay as they are. */
    bool (*fold)(const void *closure, Batch *kept, size_t kept_row, const Batch *batch, size_t row);
    const void *closure;

    RowTable **tables;
} MergeTable;

MUST_CHECK bool merge_table_add(MergeTable *merged, const Batches *wave);

/* How many distinct rows it has. */
uint64_t merge_table_count(const MergeTable *merged);

/* From any thread. Whether some object is equal to the value, as P.eq has it. */
bool merge_table_has(const MergeTable *merged, Value value);

/* Slices of its rows, in `arena`. They last until it changes. */
MUST_CHECK bool merge_table_rows(const MergeTable *merged, Arena *arena, Batches *wave);

/* Empties the table. Its former rows last as long as `new_owner`, or are freed if that is NULL. */
void merge_table_clear(MergeTable *merged, Arena *new_owner);
