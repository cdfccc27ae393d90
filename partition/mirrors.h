/* The vertices that a rank can name by index: first its own, then mirrors of their neighbours on
 * other ranks. Mirrors lie in the order of their owners and of their indexes there, so the plan of
 * an exchange is one list for each peer. */
#pragma once

#include "base/bitmap.h"
#include "base/hash_table.h"

/* A vertex within a rank. */
typedef uint32_t VertexIndex;

/* A vertex anywhere: its owner's rank, and in the low half its index there. */
typedef uint64_t VertexHandle;

static inline VertexHandle handle_of(int rank, VertexIndex index) {
    return (uint64_t)rank << 32 | index;
}

static inline int handle_rank(VertexHandle handle) {
    return (int)(handle >> 32);
}

static inline VertexIndex handle_index(VertexHandle handle) {
    return (VertexIndex)handle;
}

typedef struct Mirrors {
    int rank;
    int ranks;
    VertexIndex owned;
    uint64_t *starts;       /* By rank, and one more: the index of the first mirror that it owns. */
    VertexIndex *originals; /* For each mirror, its index at its owner. */
    uint64_t *shared_starts;
    VertexIndex *shared; /* From shared_starts[r] on, the owned vertices that rank r mirrors. */

    /* Derived from the fields above by mirrors_index. */
    VertexHandle *handles; /* For each mirror. */
    /* By rank, the set of its vertices mirrored here: the inverse of `originals`. */
    CountedWord **by_original;
} Mirrors;

/* Owned vertices and mirrors together. */
static inline VertexIndex mirrors_locals(const Mirrors *mirrors) {
    return (VertexIndex)mirrors->starts[mirrors->ranks];
}

static inline VertexHandle mirrors_handle(const Mirrors *mirrors, VertexIndex index) {
    return index < mirrors->owned ? handle_of(mirrors->rank, index)
                                  : mirrors->handles[index - mirrors->owned];
}

/* The index here of any vertex, or NOT_FOUND if it is neither owned nor mirrored. */
static inline VertexIndex mirrors_find(const Mirrors *mirrors, VertexHandle handle) {
    int rank = handle_rank(handle);
    VertexIndex index = handle_index(handle);
    if (rank == mirrors->rank) {
        return index < mirrors->owned ? index : NOT_FOUND;
    }
    uint64_t end = mirrors->starts[rank + 1];
    bool mirrored = end > mirrors->starts[rank] &&
                    index <= mirrors->originals[end - 1 - mirrors->owned] &&
                    counted_has(mirrors->by_original[rank], index);
    return mirrored ? (VertexIndex)(mirrors->starts[rank] +
                                    counted_place(mirrors->by_original[rank], index))
                    : NOT_FOUND;
}

/* The first place from `begin` up to `end` at which ascending indexes reach `vertex`, or `end`. */
static inline uint64_t indexes_seek(const VertexIndex *indexes, uint64_t begin, uint64_t end,
                                    size_t vertex) {
    while (begin < end) {
        uint64_t middle = begin + (end - begin) / 2;
        if (indexes[middle] < vertex) {
            begin = middle + 1;
        } else {
            end = middle;
        }
    }
    return begin;
}

/* Collective. Completes mirrors of which `owned` and the shared vertices are set. */
MUST_CHECK bool mirrors_plan(Arena *arena, Mirrors *mirrors);

/* Local. Builds `handles` and `by_original` from the other arrays, which an image holds. */
MUST_CHECK bool mirrors_index(Arena *arena, Mirrors *mirrors);

/* How many items the `staging` arrays below hold. */
static inline size_t mirrors_shared_count(const Mirrors *mirrors) {
    return mirrors->shared_starts[mirrors->ranks];
}

/* Collective. Copies the value of each owned vertex to its mirrors. `values` has `width` bytes for
 * each local vertex. */
MUST_CHECK bool mirrors_update(Context *context, const Mirrors *mirrors, void *values, size_t width,
                               void *staging);

/* Collective. The reverse of mirrors_update: staging[i] receives the value of a mirror of the
 * vertex shared[i]. */
MUST_CHECK bool mirrors_collect(Context *context, const Mirrors *mirrors, const void *values,
                                size_t width, void *staging);
