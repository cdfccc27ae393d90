/* Draws a neighbour of an owned vertex, in proportion to the weight of the edges to it. A draw is
 * a function of a number and of the neighbours' ids and weights, so it is the same on any ranks.
 * Everything here is local. */
#pragma once

#include "compute/neighbour_sets.h"

#define NO_NEIGHBOUR UINT64_MAX

typedef struct NeighbourSampler {
    NeighbourSets sets;  /* Each weight includes those before it in its row. */
    const int64_t *keys; /* By local vertex; see id_order_keys. */
} NeighbourSampler;

MUST_CHECK bool neighbour_sampler_open(Engine *engine, const EdgeSelection *selection,
                                       const int64_t *keys, NeighbourSampler *sampler);

/* The weight of the row's neighbours before `edge`, which may be the row's end. Its unit differs
 * from row to row. */
static inline double neighbour_sampler_before(const NeighbourSampler *sampler, EdgeRange row,
                                              EdgeIndex edge) {
    return !sampler->sets.weights ? (double)(edge - row.begin)
           : edge == row.begin    ? 0
                                  : sampler->sets.weights[edge - 1];
}

static inline double neighbour_sampler_weight(const NeighbourSampler *sampler, EdgeRange row,
                                              EdgeIndex edge) {
    return neighbour_sampler_before(sampler, row, edge + 1) -
           neighbour_sampler_before(sampler, row, edge);
}

/* The neighbour at `point`, from 0 up to the weight of the whole row, which is not empty. */
static inline EdgeIndex neighbour_sampler_pick(const NeighbourSampler *sampler, EdgeRange row,
                                               double point) {
    if (!sampler->sets.weights) {
        return SMALLER(row.begin + (EdgeIndex)point, row.end - 1);
    }
    EdgeIndex edge = row.begin;
    for (uint64_t left = row.end - row.begin; left > 1; left -= left / 2) {
        edge += sampler->sets.weights[edge + left / 2 - 1] <= point ? left / 2 : 0;
    }
    return edge;
}

/* The neighbour that has the key, or NO_NEIGHBOUR. Logarithmic. */
static inline EdgeIndex neighbour_sampler_find(const NeighbourSampler *sampler, EdgeRange row,
                                               int64_t key) {
    const VertexIndex *neighbours = sampler->sets.neighbours;
    EdgeIndex edge = row.begin;
    for (uint64_t left = row.end - row.begin; left > 1; left -= left / 2) {
        edge += sampler->keys[neighbours[edge + left / 2]] <= key ? left / 2 : 0;
    }
    return edge < row.end && sampler->keys[neighbours[edge]] == key ? edge : NO_NEIGHBOUR;
}
