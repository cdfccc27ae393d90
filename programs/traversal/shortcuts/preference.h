/* When the kernels of the steps are better than a vector query. They read the projection as it is,
 * so where a traversal touches most edges anyway, building relations would cost more than it saves.
 *
 * Each takes a plan that has been lowered, and they are asked in turn as more is known. */
#pragma once

#include "programs/traversal/gremlin/prefix.h"

/* Local. There is a kernel, and nothing narrows its work. */
bool kernels_suit_steps(const Plan *plan);

/* Collective, and false after a failure too. The hops are a dense frontier over all edges, which
 * tests of vertices thin out little. */
bool kernels_suit_prefix(const Plan *plan, const Prefix *prefix);

/* Local. There are many paths, whose distinct ends the reach kernel counts with a bitmap for each
 * parent. An aggregate would hash them all. */
bool kernels_suit_cost(const Plan *plan, const LogicalPlan *logical, double cost);
