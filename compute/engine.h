/* What a vertex program runs on: one rank's part of a projection, its threads, and global memory.
 *
 * A program is a loop of supersteps. In each it visits vertices (here), and moves messages along
 * edges (flow.h), to any vertex (mail.h) or to mirrors (here). It never calls `cluster` itself. */
#pragma once

#include "base/cluster.h"
#include "projection/projection.h"

typedef struct Engine {
    Arena *arena; /* It lasts as long as the program's results are needed. */
    Context *context;
    Projection *projection;
    Buffer staging;
} Engine;

static inline Engine engine_of(Arena *arena, Projection *projection) {
    return (Engine){arena, arena_context(arena), projection, {arena}};
}

/* The items from `begin` up to `end`, for one thread, with reducers of its own. */
typedef struct Visit {
    size_t begin;
    size_t end;
    int thread;
    Reducer *reducers;
} Visit;

typedef bool Visitor(void *program, Visit visit);

/* Collective. Visits `count` items: the owned vertices, say, or a flow's receivers. It then folds
 * what all threads of all ranks put in their reducers into `reducers`, of which there may be up to
 * MOST_REDUCERS. With no reducers it is local. */
MUST_CHECK bool engine_visit(Engine *engine, size_t count, Visitor *visitor, void *program,
                             Reducer *reducers, size_t reducer_count);

/* Collective. Like engine_visit, in short ranges, for items that each cost a row of edges. */
MUST_CHECK bool engine_visit_rows(Engine *engine, size_t count, Visitor *visitor, void *program,
                                  Reducer *reducers, size_t reducer_count);

/* Collective. Like engine_visit, one item at a time, for items that each cost thousands of rows. */
MUST_CHECK bool engine_visit_each(Engine *engine, size_t count, Visitor *visitor, void *program,
                                  Reducer *reducers, size_t reducer_count);

/* A list on a cache line of its own. */
typedef struct PaddedIndexes {
    Indexes list;
    char padding[128 - sizeof(Indexes)];
} PaddedIndexes;

/* Local. An empty list for each thread, to grow in the engine's arena. */
MUST_CHECK PaddedIndexes *engine_open_lists(const Engine *engine);

/* Local. Moves what the threads have listed to the end of `all`. */
MUST_CHECK bool engine_take_lists(const Engine *engine, PaddedIndexes *lists, Indexes *all);

/* Collective. Copies the value of each owned vertex to its mirrors. `values` has `width` bytes for
 * each local vertex. */
MUST_CHECK bool engine_update_mirrors(Engine *engine, void *values, size_t width);

/* Collective. Like engine_update_mirrors, for a bitmap whose bits are never cleared. */
MUST_CHECK bool engine_update_mirror_bits(Engine *engine, uint64_t *bitmap);

/* Collective. Sets the bit of each owned vertex that has a mirror whose bit is set. */
MUST_CHECK bool engine_collect_mirror_bits(Engine *engine, uint64_t *bitmap);

/* Collective. Adds the count of each mirror to that of its original. */
MUST_CHECK bool engine_add_mirrors(Engine *engine, uint64_t *counts);

/* Collective. Folds the reducers of all ranks. */
MUST_CHECK static inline bool engine_reduce(Engine *engine, Reducer *reducers, size_t count) {
    return cluster_reduce(engine->context, reducers, count);
}

/* Collective. Counts a superstep, and reduces the program's global memory. */
MUST_CHECK bool engine_end_superstep(Engine *engine, Reducer *reducers, size_t count);
