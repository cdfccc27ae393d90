/* A breadth-first search, a level in each superstep.
 *
 * A small level goes top-down: its vertices claim their neighbours, and mirrors are reported to
 * their owners. In a larger one each thread marks the neighbours in a bitmap of its own, which
 * takes no atomic operation. The largest go bottom-up, if the other side of the edges is in memory:
 * each vertex not yet reached looks for one neighbour that is. For those two, ranks exchange one
 * bit for each mirror. */
#pragma once

#include "compute/checkpoint.h"
#include "compute/mail.h"

/* Threads that share a small level may lose more to atomic operations and to each other's caches
 * than they gain, and a road network has thousands of such levels. That depends on the processor,
 * so both ways are timed, in streaks of levels. */
typedef struct SharingTrial {
    uint64_t levels;   /* The small ones so far. */
    double seconds[2]; /* Of the last trial, shared and then alone. */
    double edges[2];
} SharingTrial;

typedef struct Frontier {
    Engine *engine;
    Direction direction;
    const Adjacency *sides;
    uint64_t *reached; /* A bit for each local vertex; those of mirrors may lag. */

    Indexes queue; /* The owned vertices in the order reached. */
    Words levels;  /* Where each begins in the queue. The last is the current one. */

    uint64_t
        *found; /* A bit for each local vertex that a step by marks, or bottom-up, has found. */
    struct Findings *findings; /* By thread. */
    Mail *mail;
    bool alone; /* One thread claims, so it needs no atomic operations. */
    SharingTrial trial;
    uint64_t level_edges; /* The edges of the current level's vertices on this rank. */
    uint64_t unexplored;  /* The vertices not yet reached plus their edges, on all ranks. */
    atomic_size_t tail;
} Frontier;

/* Collective. The first level is the `sources`, which are owned and all differ. */
MUST_CHECK bool frontier_open(Engine *engine, Direction direction, const Indexes *sources,
                              Frontier *frontier);

/* Local. Adds the frontier to a checkpoint's state. */
MUST_CHECK bool frontier_keep(Frontier *frontier, Checkpoint *checkpoint);

/* Collective. Moves on to the next level, unless the last was empty on all ranks. */
MUST_CHECK bool frontier_advance(Frontier *frontier, bool *ended);
