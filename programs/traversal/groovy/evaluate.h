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
    /* NULL if the statement is only checked. Whatever needs the graph is then pending: it becomes a
     * literal whose value is absent. See parse.h. */
    ProjectionCache *projections;
    const struct Algorithms *plugins;
    bool is_pending; /* Set if the statement has a pending literal. */
    bool writes;     /* Set if a traversal writes. */

    /* Optional, for evaluate_expression. It is called before each traversal that writes. */
    bool (*prepare_write)(void *closure);
    void *closure;
} Evaluator;

/* Evaluates an expression that is a statement, or is assigned. Each of its traversals that writes
 * is a commit of its own. */
MUST_CHECK bool evaluate_expression(Evaluator *evaluator, Syntax *node);

/* Turns the chain of a traversal into a query that is ready to run. If it writes, and an argument
 * reads the graph, its commit is begun in `arena` first, so that both see one version. If the
 * statement is only checked, the query cannot be run. */
MUST_CHECK bool evaluate_query(Evaluator *evaluator, Arena *arena, const Syntax *chain,
                               Query *query);

/* As evaluate_query, for a traversal that is an argument of a UQL statement, and may only read.
 * Without `projections` it is only checked. */
MUST_CHECK bool evaluate_argument(Arena *arena, ProjectionCache *projections, const Syntax *chain,
                                  Query *query);

/* Evaluates the arguments of a UQL statement. */
MUST_CHECK bool evaluate_uql(Evaluator *evaluator, Syntax *chain);

/* Local. The value of a node that has been evaluated; absent if it is pending. */
MUST_CHECK bool evaluated_value(Arena *arena, const Syntax *node, Value *value);
