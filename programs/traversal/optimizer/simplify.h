/* Rules that give different spellings of a question one pattern. They use what is known of the
 * graph, and are collective. */
#pragma once

#include "programs/traversal/logical/query_block.h"

/* For each vertex variable, the labels that it can have. */
typedef struct Domains {
    CodeSet of[MOST_EXPRESSIONS];
} Domains;

/* A count that is only compared with zero becomes a test for any row, and a test for one edge
 * between two known vertices becomes an adjacency. */
MUST_CHECK bool simplify_expressions(LogicalPlan *plan);

/* Turns a semi-join that has at most one match for each row into a join, so that the join order can
 * begin within it. */
MUST_CHECK bool simplify_semi_joins(LogicalPlan *plan, GraphPattern *pattern);

/* Narrows the domains of the pattern's vertices by their tests and edges. Then drops the conditions
 * that domains or relations already enforce, and those that always hold. */
MUST_CHECK bool simplify_conditions(const LogicalPlan *plan, GraphPattern *pattern,
                                    const Relation *(*relations)[2], Domains *domains);
