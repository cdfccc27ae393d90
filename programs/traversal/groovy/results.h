/* The results of a traversal as one value on every rank (results.c), and the use of their elements
 * in another traversal (attach.c).
 *
 * A reference to an element means nothing in another projection. So the elements of such a value
 * are detached: their references are derived from their ids, by which they then compare. */
#pragma once

#include "programs/traversal/traversal.h"

/* Collective. Runs the query, and commits its writes. `type` is that of a list, a set or a bag. */
MUST_CHECK bool query_collect(Arena *arena, const Query *query, ProjectionCache *projections,
                              ValueType type, Value *all);

/* Collective. As query_collect, but the elements keep the references of the projection, which
 * stays pinned, and may have their properties. */
MUST_CHECK bool query_gather(Arena *arena, const Query *query, ProjectionCache *projections,
                             ValueType type, bool with_properties, Value *all);

/* Prepares the elements among the arguments of a traversal, in a copy of `*chain`. Where a step
 * takes ids, as V() does, they become ids. Elsewhere they are looked up in the projection, which
 * stays pinned, and `*attached` is set. That is collective, unless `projections` is NULL: then they
 * stay as they are, and the traversal can be parsed but not run. */
MUST_CHECK bool elements_attach(Arena *arena, ProjectionCache *projections, Syntax *chain,
                                bool *attached);

/* Collective. Gives the elements within a value their current properties, for a result. */
MUST_CHECK bool elements_fetch_properties(Arena *arena, ProjectionCache *projections,
                                          const Syntax *at, Value *value);

/* Local. As elements_attach, for a statement of UQL, where all elements become ids, and a literal
 * collection becomes the nodes that would spell it. */
MUST_CHECK bool elements_to_uql(Arena *arena, Syntax *node);
