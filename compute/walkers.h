/* Random walks over all ranks, made a wave at a time. A walker moves to whichever rank has what its
 * next move needs, and each vertex that it reaches goes to the rank that will write the walk. */
#pragma once

#include "compute/id_order.h"
#include "compute/memory_estimates.h"
#include "compute/row_wave.h"

typedef struct Walker {
    uint64_t
        hash; /* Of the seed, the id of its start, and its number among the walks from there. */
    uint32_t slot; /* Its place in the wave. */
    uint32_t step; /* How many steps it has taken. */
    VertexHandle vertex;

    /* For the program. They begin as zeros. */
    VertexHandle previous;
    uint64_t proposal;
    uint32_t trial;
    uint32_t stage;

    uint64_t attached; /* The bytes that follow it in a message; a multiple of 8. */
} Walker;

/* What a program gets for one move of one walker. */
typedef struct WalkerMove {
    Walker *walker;
    const void *attached; /* What the last move attached. */
    Buffer *attachment;   /* Empty. What the program adds goes to the walker's next move. */
    bool may_attach;      /* Otherwise memory is short, and an attachment has to wait for a turn. */
    int rank;             /* Set by the program: where the next move is; or -1 to end the walk. */
} WalkerMove;

typedef struct WalkPlan {
    /* Local, from any thread. The first move is at the owner of the start. To take a step, it sets
     * the walker's `vertex` and raises its `step`. */
    bool (*move)(const void *program, WalkerMove *move);
    const void *program;

    uint64_t seed;
    uint64_t length; /* The most vertices of a walk. */
    uint64_t walks_per_start;
} WalkPlan;

/* Collective. The walks from the `starts`, or from all vertices if that is NULL, in the order of
 * their ids. */
MUST_CHECK bool walkers_open(Engine *engine, WalkPlan plan, const Indexes *starts,
                             RowStream *stream);

/* Local. */
void estimate_walkers(MemoryEstimate *estimate, uint64_t length, uint64_t walks_per_start);
