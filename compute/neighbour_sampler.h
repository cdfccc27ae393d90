/* Draws a neighbour of an owned vertex in constant time, in proportion to the weight of the edges
 * to it, by Walker's alias method. A draw is a function of its random numbers and of the
 * neighbours' ids and weights, so it is the same on any ranks. Everything here is local. */
#pragma once

#include "compute/neighbour_sets.h"

#define NO_NEIGHBOUR UINT64_MAX

/* A slot of an alias table. A row has one for each neighbour, in the order of their ids. */
typedef struct SamplerSlot {
    VertexIndex neighbour;
    VertexIndex alias;
    uint32_t threshold; /* From this coin on, the slot gives its alias. */
    uint32_t filter;    /* A word of the row's Bloom filter. */
} SamplerSlot;

typedef struct NeighbourSampler {
    const Mirrors *mirrors;
    const int64_t *keys; /* By local vertex; see id_order_keys. */
    EdgeIndex *starts;
    SamplerSlot *slots;
    double *weights; /* By slot, as a share of the largest in the row. */
    double *totals;  /* By row, the sum of `weights`. */
} NeighbourSampler;

MUST_CHECK bool neighbour_sampler_open(Engine *engine, const EdgeSelection *selection,
                                       const int64_t *keys, NeighbourSampler *sampler);

static inline EdgeRange neighbour_sampler_row(const NeighbourSampler *sampler, VertexIndex vertex) {
    return (EdgeRange){sampler->starts[vertex], sampler->starts[vertex + 1]};
}

/* A draw has two halves, so that the caller can prefetch the slot between them. The row is not
 * empty. */
static inline EdgeIndex neighbour_sampler_slot(EdgeRange row, uint64_t random) {
    return row.begin + (EdgeIndex)((unsigned __int128)random * (row.end - row.begin) >> 64);
}

static inline VertexIndex neighbour_sampler_toss(const SamplerSlot *slot, uint32_t coin) {
    return coin < slot->threshold ? slot->neighbour : slot->alias;
}

/* The slot whose filter neighbour_sampler_find reads. */
static inline EdgeIndex neighbour_sampler_filter_slot(EdgeRange row, VertexHandle sought) {
    return neighbour_sampler_slot(row, hash_mix(sought + 1));
}

/* Finds a vertex's slot in a row that is not empty, or gives NO_NEIGHBOUR. It is a binary search,
 * but the Bloom filter rejects nearly all absent vertices with one read. */
EdgeIndex neighbour_sampler_find(const NeighbourSampler *sampler, EdgeRange row,
                                 VertexHandle sought);

void estimate_neighbour_sampler(MemoryEstimate *estimate, Direction direction);
