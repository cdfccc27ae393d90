/* Weakly connected components, for algo(wcc) and Gremlin's connectedComponent(), by Afforest
 * (Sutton, Ben-Nun and Barak, 2018): join each vertex to two neighbours, find the giant component
 * that this makes, and then read the edges of only the vertices outside it. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/sorted_dictionary.h"

/* Collective. Gives each owned vertex the least key in its component, over the edges that have one
 * of the labels, or all if that is NULL. It brings no side into memory: one is enough, and with
 * both it can skip the giant. */
MUST_CHECK bool wcc_run(Engine *engine, const Indexes *labels, const SortedDictionary *keys,
                        int64_t *least);

/* Collective. Gives each owned vertex the least key that can reach it along any edge selection, at
 * the cost of a superstep for each hop. */
MUST_CHECK bool wcc_spread(Engine *engine, EdgeSelection selection, const SortedDictionary *keys,
                           int64_t *least);
