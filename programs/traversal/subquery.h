/* Whole traversals that stand for a value in another, as in
 *
 *     g.V().has("age", gt(g.V().values("age").mean().next()))
 */
#pragma once

#include "programs/traversal/traversal.h"

/* Local. Checks each such traversal among the arguments of `*links`. If there are any, points
 * `*links` to a copy in which their values are pending; see parse.h. */
MUST_CHECK bool subqueries_check(Arena *arena, const Syntax **links, size_t count);

/* Collective. Runs each such traversal among the arguments of `*links`, inner ones first, and
 * points `*links` to a copy that has their results as literals. They may only read. */
MUST_CHECK bool subqueries_resolve(Arena *arena, ProjectionCache *projections, const Syntax **links,
                                   size_t count);

/* For a traversal that is an argument of a statement of another kind. It must begin with `g`, and
 * only read. The first is local, and finds the mistakes that do not depend on the graph. The second
 * is collective, and resolves the traversals that stand for values in it. */
MUST_CHECK bool subquery_check_argument(Arena *arena, const Syntax *node);
MUST_CHECK bool subquery_parse_argument(Arena *arena, ProjectionCache *projections,
                                        const Syntax *node, Query *query);
