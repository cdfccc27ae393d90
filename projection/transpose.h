/* Carries something about each edge from the out side, at the owner of its source, to the in side,
 * at the owner of its target. An in-row holds its edges by label, then by source, so the order is
 * the same each time. Both functions are collective, and need the out side in memory. */
#pragma once

#include "projection/projection.h"

/* Builds the in side in `arena`. `along` may be NULL; its items cost little on the same pass. */
MUST_CHECK bool transpose_side(const Projection *projection, Arena *arena, Adjacency *in,
                               EdgeItems *along);

/* Sets `items->in`, in the order that transpose_side gives the edges. */
MUST_CHECK bool transpose_items(const Projection *projection, EdgeItems *items);
