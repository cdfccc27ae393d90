/* Each owned vertex's distinct neighbours along a selection of edges, whose sides are in memory.
 * A self-loop makes a vertex its own neighbour. Everything here is local. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/memory_estimates.h"

typedef struct NeighbourSets {
    EdgeIndex *starts;
    VertexIndex *neighbours;
    double *weights; /* NULL if each is 1. */
} NeighbourSets;

static inline EdgeRange neighbour_sets_row(const NeighbourSets *sets, VertexIndex vertex) {
    return (EdgeRange){sets->starts[vertex], sets->starts[vertex + 1]};
}

/* Builds the sets in no certain order, and without weights. */
MUST_CHECK bool neighbour_sets_build(Engine *engine, const EdgeSelection *selection,
                                     NeighbourSets *sets);

/* Builds the sets in the order of `keys`, which has one for each local vertex. A neighbour weighs
 * the sum of its edges' weights, or their number, and is left out if that is 0. No bit of a sum
 * depends on the order of the edges. */
MUST_CHECK bool neighbour_sets_build_weighted(Engine *engine, const EdgeSelection *selection,
                                              const int64_t *keys, NeighbourSets *sets);

/* Adds the memory of either kind of sets, and returns the most neighbours that they can have. */
uint64_t estimate_neighbour_sets(MemoryEstimate *estimate, Direction direction, bool weighted);
