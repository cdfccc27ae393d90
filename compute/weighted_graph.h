/* An undirected graph with whole weights, spread over the ranks: one level of a multilevel method.
 *
 * The first level is a copy of a projection, and each later one is made by coarsening.h. A vertex
 * has a key, which is unique in its level, looks random, and follows from the seed and the ids
 * alone. The key puts it in a class, and a rank's vertices lie class by class. So a method that
 * takes one class at a time, and breaks ties by key, does the same on any ranks and threads. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/engine.h"

enum {
    MOST_CLASSES = 64,
    ROW_LOOK_AHEAD = 32, /* So many neighbours past the end of any row can be read, to prefetch. */
};

/* A vertex, or a set of vertices under the key of one. */
typedef struct Volume {
    uint64_t weight; /* The sum of the degrees, in which a self-loop counts twice. */
    uint64_t key;
} Volume;

typedef struct WeightedGraph {
    Engine *engine;
    uint64_t total_vertices;
    uint64_t total_entries; /* In the rows of all ranks. */
    uint64_t total_weight;  /* The sum of all degrees. It is below 2^62. */
    bool is_spread;         /* Otherwise rank 0 owns all vertices. */

    uint32_t classes; /* A power of two. */
    VertexIndex class_starts[MOST_CLASSES + 1];
    Mirrors mirrors;

    /* For each vertex that this rank owns in the finer level, or else in the projection, the local
     * vertex that it is part of. */
    const struct WeightedGraph *finer;
    VertexIndex *parents;

    /* These end with `arena`, once the graph has been coarsened. */
    Arena *arena;
    Volume *vertices;   /* By local vertex. */
    VertexIndex *order; /* The owned vertices in the projection's order, which has its locality. */
    EdgeRange *rows;    /* They have no self-loops, and may have parallel edges. */
    VertexIndex *neighbours;
    uint64_t *weights; /* All positive; NULL if all are 1. */
} WeightedGraph;

static inline uint32_t weighted_graph_class(const WeightedGraph *graph, uint64_t key) {
    return (uint32_t)key & (graph->classes - 1);
}

/* Collective. Copies both sides of a selection of all labels, without its edges of weight 0. The
 * weights are scaled, and rounded up. `ids` has a distinct number for each owned vertex. */
MUST_CHECK WeightedGraph *weighted_graph_of_projection(Engine *engine,
                                                       const EdgeSelection *selection,
                                                       const int64_t *ids, uint64_t seed);

/* Collective. Gives each vertex of the projection the least of the `ids` of all those that are
 * part of the same vertex of `graph`. */
MUST_CHECK bool weighted_graph_least(const WeightedGraph *graph, const int64_t *ids,
                                     int64_t *least);

/* A level is built by the functions below, in their order, and then gets its rows. */

/* Local. An empty level, which is expected to have so many vertices and entries over all ranks. */
MUST_CHECK WeightedGraph *weighted_graph_open(Engine *engine, uint64_t vertices, uint64_t entries);

/* Local. Makes `vertices` the owned vertices, class by class, and sets `order` to where each one
 * went. */
MUST_CHECK bool weighted_graph_place(WeightedGraph *graph, const Volume *vertices, size_t count);

/* Collective. For each rank, an empty bitmap over the vertices that it owns. The caller sets the
 * bits of those that it wants to mirror. */
MUST_CHECK uint64_t **weighted_graph_open_wanted(const WeightedGraph *graph, Arena *arena);

/* Collective. Mirrors the vertices that are wanted of other ranks. */
MUST_CHECK bool weighted_graph_mirror(WeightedGraph *graph, uint64_t *const *wanted);
