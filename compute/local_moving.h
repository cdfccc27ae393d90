/* Raising modularity by moving single vertices between communities.
 *
 * A sweep takes the classes of the graph in turn. All vertices of a class choose from the same
 * state, and then move together, so nothing depends on who owns them. Everything is collective. */
#pragma once

#include "compute/membership.h"

typedef struct MovingOptions {
    double resolution;
    /* The modularity that a sweep must gain, for each entry that it reads, for another to
     * follow. */
    double least_gain;
    bool begins_alone; /* Each vertex is a community of its own. */
} MovingOptions;

/* Moves vertices to the neighbouring communities that gain most, until that gains too little. */
MUST_CHECK bool local_moving_run(Membership *membership, MovingOptions options);

/* The refinement of Leiden, in one sweep. In `parts`, which begins with each vertex alone, those
 * that are still alone join the part of their community that gains most. So parts are connected.
 * `*waiting` counts the vertices that stayed alone only because a neighbour might move at once. */
MUST_CHECK bool local_moving_refine(const Membership *communities, Membership *parts,
                                    double resolution, uint64_t *waiting);
