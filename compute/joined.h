/* Both sides of a sparse graph as one, for programs that ignore direction.
 *
 * A search of a road network reads a few edges from each of thousands of places, so it costs what
 * its cache misses cost. One row for a vertex, in place of two, halves them. */
#pragma once

#include "compute/weights.h"

/* Local. Whether joining repays its time and memory, on a graph of that size. */
static inline bool joined_pays(Direction direction, uint64_t vertices, uint64_t edges) {
    return direction == DIRECTION_BOTH && edges <= 2 * vertices;
}

/* The two functions below are collective, and charged to the project phase. */

/* Where joined_pays, and the edge selection has no labels or view, turns it into the out side of a
 * view, without weights. The view's in side is the same rows, and is kept with the projection. */
MUST_CHECK bool joined_selection(Engine *engine, EdgeSelection *selection);

/* Turns the weights of both sides into those of the out side of joined_selection's view. */
MUST_CHECK bool joined_weights(Engine *engine, SideWeights weights[SIDES]);
