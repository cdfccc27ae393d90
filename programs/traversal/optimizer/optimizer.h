/* Chooses a join order for every pattern of a query, and weighs the ways to run its subqueries. */
#pragma once

#include "programs/traversal/optimizer/join_order.h"

enum {
    TYPICAL_ROWS = 1000 /* That a correlated subquery is planned for. */
};

typedef struct BlockPlan {
    const QueryBlock *block;
    const struct BlockPlan *previous;
    JoinGraph graph;
    JoinOrder order;
    double rows;       /* After its ending. */
    double cost;       /* With that of the blocks before it. */
    ResultMerge merge; /* It has no keys unless it pays. */

    const struct BlockPlan *seeds;
    const struct BlockPlan *branches[MOST_OPERANDS];
    bool counts_levels;           /* Of the rows that leave its loop, only the level is read. */
    const struct BlockPlan *body; /* Of a loop; */
    const struct BlockPlan
        *exits; /* and an empty pattern, whose results are the conditions of its exits. */
} BlockPlan;

/* Collective. `results` are read after the last block. NULL without an error if there is no plan.
 */
MUST_CHECK const BlockPlan *optimize_query(LogicalPlan *plan, const QueryBlock *last,
                                           ExpressionSet results);
