/* The edges of a projection that come from traversals. */
#pragma once

#include "base/syntax.h"
#include "loader/derived_edges.h"
#include "projection/cache.h"

/* Local. Finds the mistakes in such a traversal that do not depend on the graph. */
MUST_CHECK bool projection_edges_check(Arena *arena, const Syntax *traversal);

/* Collective. Adds an edge of `label` for each result. A traversal that begins with `g` gives
 * edges, paths, or maps of _from, _to and properties. Any other starts at each of the commit's
 * vertices that passes `node_filter`, which may be NULL, and gives the far ends: vertices, or maps
 * of _to and properties. */
MUST_CHECK bool projection_edges_add(DerivedEdges *edges, ProjectionCache *projections,
                                     const char *label, const Syntax *traversal,
                                     const Syntax *node_filter);

/* Collective. Like derived_edges_add_stored, for the edges that pass a filter. */
MUST_CHECK bool projection_edges_add_filtered(DerivedEdges *edges, ProjectionCache *projections,
                                              const Syntax *filter);
