/* The state while a physical plan is built: which expressions its rows have, and on which ranks the
 * rows are. Functions are collective. */
#pragma once

#include "programs/traversal/planner/planner.h"

typedef struct Placement {
    LogicalPlan *plan;
    PhysicalPlan *physical;
    const JoinGraph *graph; /* The join graph of the current block. */
    ExpressionSet available;
    /* Vertex variables that are known to be owned by the rank that has the row. */
    ExpressionSet local;
    ExpressionSet scope;    /* In a subquery: the outer expressions that it was given. */
    ExpressionId scope_key; /* In a subquery: the variable that its results are grouped by. */
    double rows;            /* The estimated rows at this point. */
    double source_rows;     /* The estimated rows where they were last distributed among threads. */
    double least_rows;      /* A lower bound on the estimate while filters are added. */
    /* The ratio of the expected input to the input that the blocks were optimised for. */
    double scale;
    ExpressionId newest; /* The vertex that was bound last. */
    /* By available edge variable: the relation that its codes are positions in. */
    const Relation *relations[MOST_EXPRESSIONS];
    CodeRange ranges[MOST_EXPRESSIONS];
} Placement;

/* Begins a plan without input. */
MUST_CHECK Placement *placement_new(LogicalPlan *plan);

/* Begins a child plan whose input is the rows of `outer`. */
MUST_CHECK Placement *placement_continue(const Placement *outer);

/* Appends a copy of `op`, and makes what it writes available. Its key is added to what it reads. */
MUST_CHECK VectorOperator *placement_add(Placement *placement, VectorOperator op);

/* Adds operators that compute an expression, unless it is available. */
MUST_CHECK bool placement_need(Placement *placement, ExpressionId id);
MUST_CHECK bool placement_need_all(Placement *placement, ExpressionSet ids);

/* Fetches the attributes that may be needed later while they can still be read: those of the rows'
 * edges and, with `leaving`, the columns of their local vertices that are too large to replicate.
 * Edges are unavailable afterwards. */
MUST_CHECK bool placement_prefetch(Placement *placement, bool leaving);

/* Sends the rows to the owner of a vertex, or by the hash of anything else. */
MUST_CHECK bool placement_move(Placement *placement, ExpressionId key);

/* Gives a variable the codes of another expression. */
MUST_CHECK bool placement_copy(Placement *placement, ExpressionId from, ExpressionId to);

/* Appends an AGGREGATE with the fields of `op`. Each group goes to the owner of `home`, which is a
 * vertex or a row number among its keys, or 0 to place groups by hash. */
MUST_CHECK bool placement_aggregate(Placement *placement, VectorOperator op, ExpressionId home);

/* In planner.c. Adds the operators of a chain of blocks. In a subquery, its last aggregate gives
 * `result`. */
MUST_CHECK bool planner_add_blocks(Placement *placement, const BlockPlan *last,
                                   ExpressionId result);
