/* The next level of a weighted graph: a vertex for each community, and the sums of the edges
 * between them. */
#pragma once

#include "compute/membership.h"

/* Collective. A community's vertex stays with the owner of its representative, unless the level is
 * so small that rank 0 takes all. The edges within a community remain only in its degree. */
MUST_CHECK WeightedGraph *coarsening_run(const Membership *membership);
