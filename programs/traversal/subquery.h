/* Whole traversals that stand for a value in another, as in
 *
 *     g.V().has("age", gt(g.V().values("age").mean().next()))
 */
#pragma once

#include "base/syntax.h"
#include "projection/cache.h"

/* Local. Checks each such traversal among the arguments of `*links`. If there are any, points
 * `*links` to a copy in which their values are pending; see parse.h. */
MUST_CHECK bool subqueries_check(Arena *arena, const Syntax **links, size_t count);

/* Collective. Runs each such traversal among the arguments of `*links`, inner ones first, and
 * points `*links` to a copy that has their results as literals. They may only read. */
MUST_CHECK bool subqueries_resolve(Arena *arena, ProjectionCache *projections, const Syntax **links,
                                   size_t count);
