/* The edges that go with dropped vertices. The store finds them by a scan of all edges; for a few
 * vertices the projection finds them far sooner, once it has the ordinals of its in-edges. */
#pragma once

#include "programs/traversal/graph.h"

/* Collective. `objects` are about to be dropped. Appends this rank's edges at any rank's vertices
 * among them, perhaps repeated or dropped already; or else leaves those to the store's scan, and
 * notes that in the overlay. */
MUST_CHECK bool incident_list(const Graph *graph, const Value *objects, size_t count, Arena *arena,
                              Values *edges);
