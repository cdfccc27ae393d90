/* The search for the cheapest order and directions in which to match a pattern. Costs are
 * nanoseconds of one thread. Everything here is local, and gives the same on all ranks. */
#pragma once

#include "programs/traversal/optimizer/join_graph.h"

typedef enum JoinMethod {
    JOIN_SCAN,      /* Of the vertex `subject`. */
    JOIN_EXPAND,    /* Follows the edge from its operand `end`. */
    JOIN_PROBE,     /* Looks the edge up in the row of that operand, since both are known. */
    JOIN_INTERSECT, /* Follows the edge only to vertices that `partner` reaches too, from its
                       operand `partner_end`. */
    JOIN_MULTIPLY,  /* Follows the edge, after which only its far end is read, and merges the rows.
                     */
    JOIN_REACH,     /* Follows the edge to each far end once for each value of `kept`. */
    JOIN_HASH,      /* By an equality, whose operand `end` is of the new vertex. */
    JOIN_FILTER, /* By a condition that has joins of its own. Other conditions apply as soon as they
                    can. */
} JoinMethod;

typedef struct JoinStep {
    JoinMethod method;
    ExpressionId subject;
    int end;
    ExpressionId partner;
    int partner_end;
    ExpressionSet probed; /* Those of the two that must then be looked up, since they are read. */
    ExpressionSet kept;   /* The earlier variables that are still read. */
    bool counts;          /* Nothing is read of the edge or its far end, so only bulks change. */
    ExpressionSet exclusions; /* Conditions that such a count sees to: the far end is not some other
                                 vertex. */
    bool merges;              /* Rows that agree in all that is still read are then made one. */
    double produced;          /* Estimates of the rows before the conditions that it allows, */
    double rows;              /* and after those and the merge. */
} JoinStep;

typedef struct JoinOrder {
    VECTOR(JoinStep) steps;
    double rows;
    double cost;
    bool is_distinct; /* Its rows are, in the graph's `distinct_keys`. */
} JoinOrder;

/* Two ways to run a subquery. */
typedef struct SubqueryPlans {
    const struct BlockPlan *correlated; /* For the rows that ask. NULL for a member. */
    double cost_per_row;
    const struct BlockPlan
        *independent; /* Once for all vertices, if it reads only one; else NULL. */
    double cost;
} SubqueryPlans;

static inline bool subquery_runs_independently(const SubqueryPlans *plans, double rows) {
    return plans->independent && (!plans->correlated || plans->cost < rows * plans->cost_per_row);
}

/* What the joins in some expressions cost for that many rows. */
double join_graph_cost(const JoinGraph *graph, ExpressionSet joins, double rows);

/* For an adjacency: the operand in whose row to look, if the other may be the vertex that was bound
 * last. */
int join_graph_probe_end(const JoinGraph *graph, ExpressionId adjacency, ExpressionId newest);

/* `rows` come in, or 0 if the pattern begins a query. False without an error if its parts are not
 * connected. */
MUST_CHECK bool join_order_find(const JoinGraph *graph, double rows, JoinOrder *order);
