/* Works out the expressions in a statement whose variables have been substituted: arithmetic, the
 * methods of values, and traversals that stand for their results, as in
 *
 *     g.V().has("age", gt(g.V().values("age").mean().next() + 1))
 *
 * What is Gremlin and yet to run, such as a child, a predicate or a source, stays syntax. The trees
 * are copied where they change. All ranks work out the same, so everything here is collective,
 * unless the statement is only checked. */
#pragma once

#include "programs/traversal/traversal.h"

typedef struct Evaluator {
    Arena *arena;
    /* NULL if the statement is only checked. What needs the graph then becomes a literal that is
     * absent, and so pending; see parse.h. */
    ProjectionCache *projections;
    const struct Algorithms *plugins;
    bool is_pending; /* Set if that has happened, or if such a literal was there. */
    bool writes;     /* Set if a traversal writes. */

    /* Optional, for evaluate_expression. It is called before each traversal that writes. */
    bool (*prepare_write)(void *closure);
    void *closure;
} Evaluator;

/* An expression that is a statement, or is assigned. Each of its traversals that writes is a
 * commit. */
MUST_CHECK bool evaluate_expression(Evaluator *evaluator, Syntax *node);

/* Makes the chain of a traversal a query that is ready to run. One that writes and reads a value
 * first has begun its commit in `arena`, so that both see one version. If it is only checked, the
 * query cannot be used. */
MUST_CHECK bool evaluate_query(Evaluator *evaluator, Arena *arena, const Syntax *chain,
                               Query *query);

/* The same for a traversal that a statement of UQL takes, and which may only read. Without
 * `projections` it is checked. */
MUST_CHECK bool evaluate_argument(Arena *arena, ProjectionCache *projections, const Syntax *chain,
                                  Query *query);

/* The arguments of a statement of UQL. */
MUST_CHECK bool evaluate_uql(Evaluator *evaluator, Syntax *chain);

/* Local. The value of what has been evaluated; absent if it is pending. */
MUST_CHECK bool evaluated_value(Arena *arena, const Syntax *node, Value *value);
