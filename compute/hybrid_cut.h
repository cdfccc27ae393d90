/* Which of two ranks sweeps a message between them, after PowerLyra's hybrid cut (Chen et al.,
 * 2015).
 *
 * Usually the sender's rank does, and sends one combined value for each receiver. But a hub's value
 * goes to the ranks of its lesser neighbours, and they sweep. So a vertex of few edges, which would
 * have a mirror for nearly each of them, mostly needs none. */
#pragma once

#include "compute/engine.h"

typedef struct HybridCut {
    uint8_t *classes; /* By local vertex. They rise with the degree. */

    /* By local vertex: the edges of a mirror, on the side that was cut, that are swept here. */
    Adjacency mirror_rows;
} HybridCut;

/* Whether the receiver's rank sweeps a message, given the classes of both ends. The sender must
 * have about twice the degree, or a graph without hubs would pay both ways. */
static inline bool hybrid_cut_at_receiver(uint8_t sender, uint8_t receiver) {
    return sender > receiver + 1;
}

/* Collective. `rows` is one side of the edges. Messages go along them if `ways` has DIRECTION_OUT,
 * and against them if it has DIRECTION_IN. `arriving` counts, for each owned vertex, the rows of
 * all ranks that have it as a neighbour. */
MUST_CHECK bool hybrid_cut_make(Engine *engine, Arena *arena, const Adjacency *rows, Direction ways,
                                const uint64_t *arriving, HybridCut *cut);
