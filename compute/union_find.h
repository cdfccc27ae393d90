/* Disjoint sets of vertices, across ranks.
 *
 * A rank joins its own vertices and mirrors in a lock-free union-find. Settling then joins the
 * ranks' trees by hooking and pointer jumping (Shiloach and Vishkin, 1982), which takes a number of
 * supersteps that depends on the logarithm of a set's size, and not on its diameter. */
#pragma once

#include "compute/engine.h"

typedef struct UnionFind {
    Engine *engine;
    VertexIndex *parents; /* By local vertex, and never larger than it. */
    int64_t *leaders;     /* By owned root, a handle; NULL on a lone rank. */
} UnionFind;

/* Local. Each vertex is a set of its own. */
MUST_CHECK bool union_find_open(Engine *engine, UnionFind *sets);

static inline VertexIndex union_find_parent(const UnionFind *sets, VertexIndex vertex) {
    return __atomic_load_n(&sets->parents[vertex], __ATOMIC_RELAXED);
}

/* Local, from any thread. Joins the sets of an owned vertex and a local one, by Rem's algorithm
 * with splicing. */
static inline void union_find_join(const UnionFind *sets, VertexIndex a, VertexIndex b) {
    for (;;) {
        VertexIndex a_parent = union_find_parent(sets, a);
        VertexIndex b_parent = union_find_parent(sets, b);
        if (a_parent == b_parent) {
            return;
        }
        VertexIndex moved = a_parent > b_parent ? a : b;
        VertexIndex high = LARGER(a_parent, b_parent);
        b = a_parent > b_parent ? b : a;
        if (__atomic_compare_exchange_n(&sets->parents[moved], &(VertexIndex){high},
                                        SMALLER(a_parent, b_parent), false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            if (moved == high) {
                return;
            }
            moved = high;
        }
        a = moved;
    }
}

/* Local, from any thread, while no other kind of join goes on. Joins a vertex to vertex 0, which is
 * always a root. Every such join writes 0, so to hook a root needs no locked instruction. */
static inline void union_find_join_first(const UnionFind *sets, VertexIndex vertex) {
    if (union_find_parent(sets, vertex) == vertex) {
        __atomic_store_n(&sets->parents[vertex], 0, __ATOMIC_RELAXED);
    } else {
        union_find_join(sets, 0, vertex);
    }
}

/* Local, on sets that nothing has joined yet. Joins the ends of every edge of a side. It suits a
 * graph with few edges a vertex. */
MUST_CHECK bool union_find_join_rows(UnionFind *sets, const Adjacency *rows);

/* Collective. Makes the joins of all ranks take effect in the functions below. */
MUST_CHECK bool union_find_settle(UnionFind *sets);

/* Local. The leader of an owned vertex's set, which is the same for all its members. While joins go
 * on, it is that of a settled set which the vertex belongs to, or is being joined with. */
static inline VertexHandle union_find_leader(const UnionFind *sets, VertexIndex vertex) {
    VertexIndex root = union_find_parent(sets, vertex);
    return sets->leaders ? (VertexHandle)sets->leaders[root] : root;
}

/* Collective. The leader of what a sample suggests is the largest set. */
MUST_CHECK bool union_find_largest(const UnionFind *sets, VertexHandle *leader);

/* Collective. Gives each owned vertex the least of the keys in its set. */
MUST_CHECK bool union_find_least(const UnionFind *sets, const int64_t *keys, int64_t *least);
