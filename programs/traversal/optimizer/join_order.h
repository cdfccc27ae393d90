/* The search for the cheapest order and directions in which to match a pattern. Costs are
 * nanoseconds of one thread. Everything here is local, and gives the same on all ranks. */
#pragma once

#include "programs/traversal/optimizer/join_graph.h"

typedef enum JoinMethod {
    JOIN_SCAN,   /* Scans for the vertex `subject`. */
    JOIN_EXPAND, /* Follows the edge `subject` from its operand `end`. */
    JOIN_PROBE,  /* Both ends are bound: searches for the edge in the row of its operand `end`. */
    JOIN_INTERSECT, /* Follows the edge only to vertices that `partner` reaches too, from its
                       operand `partner_end`. */
    JOIN_MULTIPLY, /* Follows the edge and merges the rows, where only its far end is read later. */
    JOIN_REACH,    /* Follows the edge, and gives each far end once for each value of `kept`. */
    JOIN_HASH,     /* Joins by the equality `subject`, whose operand `end` reads the new vertex. */
    /* Applies a condition that has joins of its own. Other conditions need no step, and apply as
     * soon as they can. */
    JOIN_FILTER,
} JoinMethod;

typedef struct JoinStep {
    JoinMethod method;
    ExpressionId subject;
    int end;
    ExpressionId partner;
    int partner_end;
    /* Those of an intersection's two edges that are read later, and so must be probed for. */
    ExpressionSet probed;
    ExpressionSet kept; /* The earlier variables that are still read. */
    bool counts;        /* Nothing is read of the edge or its far end, so only bulks change. */
    /* Conditions that the count applies itself, each saying that the far end is not some other
     * vertex. */
    ExpressionSet exclusions;
    bool merges;     /* Rows that agree in all that is still read are merged afterwards. */
    double produced; /* The estimated rows before the conditions that this step makes decidable. */
    double rows;     /* The estimated rows after those conditions and the merge. */
} JoinStep;

typedef struct JoinOrder {
    VECTOR(JoinStep) steps;
    double rows;
    double cost;
    bool is_distinct; /* Its rows are already distinct in the graph's `distinct_keys`. */
} JoinOrder;

/* Two ways to run a subquery. */
typedef struct SubqueryPlans {
    /* Runs for each wave of outer rows. NULL for an EXPRESSION_MEMBER. */
    const struct BlockPlan *correlated;
    double cost_per_row;
    /* Runs once for all vertices. NULL unless the subquery reads just one outer vertex, or none. */
    const struct BlockPlan *independent;
    double cost;
} SubqueryPlans;

static inline bool subquery_runs_independently(const SubqueryPlans *plans, double rows) {
    return plans->independent && (!plans->correlated || plans->cost < rows * plans->cost_per_row);
}

/* The cost of evaluating `joins`, which are adjacencies, members and subqueries, for `rows`
 * rows. */
double join_graph_cost(const JoinGraph *graph, ExpressionSet joins, double rows);

/* The operand of an adjacency whose row to search. It avoids `newest`, the vertex that was bound
 * last, since an earlier one stays the same for many rows. */
int join_graph_probe_end(const JoinGraph *graph, ExpressionId adjacency, ExpressionId newest);

/* `rows` is the number of input rows, or 0 if the pattern begins a query. False without an error if
 * the pattern is not connected. */
MUST_CHECK bool join_order_find(const JoinGraph *graph, double rows, JoinOrder *order);
