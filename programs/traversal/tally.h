/* A table that merges equal rows as they are added. Each thread has a RowTable for its share of the
 * hashes. Bulks add up, and the earliest order key stays. Everything here is local. */
#pragma once

#include "programs/traversal/plan.h"
#include "programs/traversal/table.h"

/* Initialise the fields up to `closure`, and leave `tables` NULL. */
typedef struct Tally {
    Arena *arena;
    LaneSet keys;
    LaneSet lanes;   /* Kept besides the keys. */
    bool exact;      /* See RowTable. */
    bool searchable; /* Its only key is the object, so merge_table_has may be called. */

    /* Optional. Folds a row into its equal, whose other lanes otherwise stay as they are. */
    bool (*fold)(const void *closure, Batch *kept, size_t kept_row, const Batch *batch, size_t row);
    const void *closure;

    Table **tables;
} Tally;

MUST_CHECK bool tally_add(Tally *tally, const Batches *wave);

/* How many distinct rows it has. */
uint64_t tally_count(const Tally *tally);

/* From any thread. Whether some object is equal to the value, as P.eq has it. */
bool tally_has(const Tally *tally, Value value);

/* Slices of its rows, in `arena`. They last until it changes. */
MUST_CHECK bool tally_rows(const Tally *tally, Arena *arena, Batches *wave);

/* Empties the table. Its former rows last as long as `heir`, or are freed if that is NULL. */
void tally_clear(Tally *tally, Arena *heir);
