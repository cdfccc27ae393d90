/* A physical plan in the making: what its rows have, and where they are. Functions are collective.
 */
#pragma once

#include "programs/traversal/planner/planner.h"

typedef struct Placement {
    LogicalPlan *plan;
    PhysicalPlan *physical;
    const JoinGraph *graph; /* Of the block at hand. */
    ExpressionSet available;
    ExpressionSet local;    /* The vertices that the rank of a row owns. */
    ExpressionSet scope;    /* In a subquery, what it was given. */
    ExpressionId scope_key; /* And the variable that its results are for. */
    double rows;            /* Estimates: here, */
    double source_rows;     /* and where they were last dealt to threads. */
    double least_rows;      /* That the filters at hand are known to leave. */
    double scale;        /* Of the rows that come, over those that the blocks were planned for. */
    ExpressionId newest; /* The vertex that was bound last. */
    const Relation *relations[MOST_EXPRESSIONS]; /* By available edge. */
    CodeRange ranges[MOST_EXPRESSIONS];
} Placement;

/* Begins a plan without input. */
MUST_CHECK Placement *placement_new(LogicalPlan *plan);

/* Begins a plan whose input are the rows of another. */
MUST_CHECK Placement *placement_continue(const Placement *outer);

/* Appends an operator like `op`, which makes what it writes available. It reads its key too. */
MUST_CHECK VectorOperator *placement_add(Placement *placement, VectorOperator op);

/* Adds operators that compute an expression, unless it is available. */
MUST_CHECK bool placement_need(Placement *placement, ExpressionId id);
MUST_CHECK bool placement_need_all(Placement *placement, ExpressionSet ids);

/* Reads now what may be wanted later of the rows' edges, and with `leaving` also of their local
 * vertices. Edges are then no longer available. */
MUST_CHECK bool placement_prefetch(Placement *placement, bool leaving);

/* Sends the rows to the owner of a vertex, or by the hash of anything else. */
MUST_CHECK bool placement_move(Placement *placement, ExpressionId key);

/* Gives a variable the codes of another expression. */
MUST_CHECK bool placement_copy(Placement *placement, ExpressionId from, ExpressionId to);

/* Appends an AGGREGATE like `op`. `home` is a vertex or a row number among its keys, or 0. */
MUST_CHECK bool placement_aggregate(Placement *placement, VectorOperator op, ExpressionId home);

/* In planner.c. Adds the operators of a chain of blocks. In a subquery, its last aggregate gives
 * `result`. */
MUST_CHECK bool planner_add_blocks(Placement *placement, const BlockPlan *last,
                                   ExpressionId result);
