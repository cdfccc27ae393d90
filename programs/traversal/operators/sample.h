/* sample(). Everything here is local. */
#pragma once

#include "programs/traversal/operators/hop.h"

/* Keeps `count` units of bulk for each parent, drawn without replacement. Their chances are in
 * proportion to the numbers in the lane `weight`, or equal if that is -1. */
MUST_CHECK bool lower_sample(Lowering *lowering, uint64_t count, Lane weight);

/* Whether the hop that is being lowered leads to a sample(k) without weights. It then needs at most
 * k edges of each traverser, which can be drawn by their places in the adjacency list. */
bool hop_is_sampled(const Lowering *lowering, const Hop *hop);

/* Lowers such a hop, and the steps up to the sample(). */
MUST_CHECK bool lower_sampled_hop(Lowering *lowering, Hop hop);
