/* The strong components of a digraph, in few supersteps even if it has long paths. */
#pragma once

#include "compute/digraph.h"

/* Collective. Gives each node of a graph that has been built the handle of one node of its
 * component, the same for all. It leaves the graph empty. */
MUST_CHECK bool strong_components_find(Digraph *graph, VertexHandle *leaders);
