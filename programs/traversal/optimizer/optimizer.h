/* Chooses a join order for every pattern of a query, and weighs the ways to run its subqueries. */
#pragma once

#include "programs/traversal/optimizer/join_order.h"

enum {
    TYPICAL_ROWS = 1000 /* The number of outer rows that a correlated subquery is planned for. */
};

typedef struct BlockPlan {
    const QueryBlock *block;
    const struct BlockPlan *previous;
    JoinGraph graph;
    JoinOrder order;
    double rows;       /* The estimated rows after its ending. */
    double cost;       /* Includes the cost of the blocks before it. */
    ResultMerge merge; /* The block's merge, or one without keys if merging does not pay. */

    const struct BlockPlan *seeds;
    const struct BlockPlan *branches[MOST_OPERANDS];
    bool counts_levels;           /* Only the level is read of the rows that leave its loop. */
    const struct BlockPlan *body; /* The body of its loop. */
    /* An empty pattern that computes the conditions of the loop's exits. */
    const struct BlockPlan *exits;
} BlockPlan;

/* Collective. `results` are read after the last block. NULL without an error if there is no plan.
 */
MUST_CHECK const BlockPlan *optimize_query(LogicalPlan *plan, const QueryBlock *last,
                                           ExpressionSet results);
