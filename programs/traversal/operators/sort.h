/* Operators that put rows in order, or keep those at certain positions. Within a scope they do so
 * for each parent. Everything here is local. */
#pragma once

#include "compute/ordering.h"
#include "programs/traversal/lowering.h"
#include "programs/traversal/operators/ties.h"

/* A barrier that sorts by some lanes, then by the former order, and then by `ties` if that is not
 * NULL. It gives new order keys. */
MUST_CHECK bool lower_sort(Lowering *lowering, Ordering ordering, Ties *ties);

/* Ensures that the next operator, which takes waves, gets the rows in the stream's order: wave by
 * wave, and within one rank by rank. In a scope, the rows of a parent are on its rank. */
MUST_CHECK bool lower_in_order(Lowering *lowering);

/* Like lower_in_order, but each rank sorts just its own rows, and only if a lane in `needed_for` is
 * live. */
MUST_CHECK bool lower_in_local_order(Lowering *lowering, LaneSet needed_for);

/* Orders rows for a write: like lower_in_order if `at` is -1, and like lower_in_local_order if the
 * rows are at the owner of the lane `at`. If their parents have an order, that comes first. */
MUST_CHECK bool lower_in_writing_order(Lowering *lowering, Lane at);

/* A range of positions in a stream, as in range(low, high). A row takes as many positions as its
 * bulk. */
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

/* lower_window for a stream with order keys. */
MUST_CHECK bool lower_sorted_window(Lowering *lowering, Window window);

/* lower_window for the last `count` rows of a stream without order keys. */
MUST_CHECK bool lower_tail(Lowering *lowering, uint64_t count);

/* Collective. Numbers a wave's rows, rank by rank. `*first` is the position of this rank's first
 * row. `*total` is the bulk of earlier waves, and this one's is added to it. */
MUST_CHECK bool wave_position(const OperatorState *run, const Batches *wave, uint64_t *total,
                              uint64_t *first);
