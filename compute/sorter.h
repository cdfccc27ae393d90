/* A distributed sort. Rows wait packed; a sample chooses which rank gets which; each rank then
 * sorts runs of them in its threads, and merges the runs as they are asked for. If
 * rows may spill, runs that are too many for the memory are first merged into fewer. */
#pragma once

#include "compute/ordering.h"

typedef struct SortPlan {
    Ordering ordering;
    LaneSet lanes; /* To keep, those of the ordering among them. */
    uint64_t keep; /* Only so many of the first rows matter, counting bulks; 0 for all. */
    bool local;    /* Rows stay on their rank. */
    bool spills;   /* Rows that do not fit in memory wait in files. Their order is the same. */
} SortPlan;

enum {
    SORTER_MOST_KEPT = 1 << 16 /* Past this, keeping only the first rows saves little. */
};

typedef struct Sorter Sorter;

/* What the ranks hold after the sort. Bulks saturate. */
typedef struct SortTotals {
    uint64_t rows_before; /* On earlier ranks. */
    uint64_t bulk_before;
    uint64_t bulk; /* On all. */
} SortTotals;

/* Local. Whether the memory that a sort may hold before it spills has room for the first `keep`
 * rows of each thread. */
bool sorter_can_keep(const Context *context, SortPlan plan);

/* Local. */
MUST_CHECK Sorter *sorter_open(Arena *arena, SortPlan plan);

/* Local, from any thread. Copies the rows. */
MUST_CHECK bool sorter_add(Sorter *sorter, int thread, Batch *batch);

/* Local, if `keep` is at most SORTER_MOST_KEPT. The first rows of those that a thread has added, in
 * order, or NULL while they are fewer than that. */
MUST_CHECK bool sorter_top_rows(Sorter *sorter, int thread, const Batch **best);

/* Collective. */
MUST_CHECK bool sorter_finish(Sorter *sorter, SortTotals *totals);

/* Local. This rank's next rows, for the caller to release, or NULL after the last. They follow all
 * rows of earlier ranks. Some rows past `keep` may come too. */
MUST_CHECK bool sorter_next(Sorter *sorter, Arena *parent, Batch **batch);
