/* Operators that put rows in order, or keep those at certain positions. Within a scope they do so
 * for each parent. Everything here is local. */
#pragma once

#include "compute/ordering.h"
#include "programs/traversal/lowering.h"
#include "programs/traversal/operators/ties.h"

/* A barrier that sorts by some lanes, then by the former order, and then by `ties` if that is not
 * NULL. It gives new order keys. */
MUST_CHECK bool lower_sort(Lowering *lowering, Ordering ordering, Ties *ties);

/* Sees to it that the next operator, which takes waves, gets the rows in the stream's order: wave
 * by wave, and within one rank by rank. In a scope, the rows of a parent are on its rank. */
MUST_CHECK bool lower_in_order(Lowering *lowering);

/* The same, but each rank sorts just the rows that it has, and only if a lane in `matters` is live.
 */
MUST_CHECK bool lower_in_local_order(Lowering *lowering, LaneSet matters);

/* For writing: one of those two, the second if rows are at the owner of a lane `at` that is not -1.
 * The rows of parents that have an order come in that order too. */
MUST_CHECK bool lower_in_writing_order(Lowering *lowering, Lane at);

/* Positions count bulks. */
typedef struct Window {
    uint64_t low;
    uint64_t high; /* UINT64_MAX for no end. */
    bool from_end;
} Window;

#define WHOLE_WINDOW ((Window){0, UINT64_MAX})

/* How much of a bulk at a position lies in the window. */
static inline uint64_t window_overlap(Window window, uint64_t position, uint64_t bulk) {
    uint64_t begin = LARGER(position, window.low);
    uint64_t end = SMALLER(add_saturating(position, bulk), window.high);
    return end > begin ? end - begin : 0;
}

/* Keeps the rows in a window of the stream's order or, if it has none, of the order in which they
 * come. All windows on one stream cut the same sequence. */
MUST_CHECK bool lower_window(Lowering *lowering, Window window);

/* The part of it that is for a stream with order keys. */
MUST_CHECK bool lower_sorted_window(Lowering *lowering, Window window);

/* The part that is for the last `count` rows of a stream without them. */
MUST_CHECK bool lower_tail(Lowering *lowering, uint64_t count);

/* Collective. A wave's rows count rank by rank. `*first` is the position of this rank's, after the
 * `*total` of earlier waves, to which it adds. */
MUST_CHECK bool wave_position(const OperatorState *run, const Batches *wave, uint64_t *total,
                              uint64_t *first);
