/* The transition matrix of a random walk, in an order that depends on ids alone. A floating-point
 * sum over one of its rows is thus the same on any ranks. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/engine.h"

typedef struct Transitions {
    Adjacency rows; /* The chosen sides as one. */
    float *shares;  /* By edge, its part of the weight of its row; NULL if all parts are equal. */
} Transitions;

/* Collective. Builds the matrix of a selection of all labels, whose sides are in memory. `keys` has
 * a number for each owned vertex that follows from its id, and room for those of the mirrors. */
MUST_CHECK bool transitions_build(Engine *engine, const EdgeSelection *selection, uint64_t *keys,
                                  Transitions *transitions);
