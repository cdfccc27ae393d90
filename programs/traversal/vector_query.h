/* Runs the beginning of a traversal on typed vectors, as far as a logical plan can stand for it.
 *
 *     steps --gremlin/--> query blocks --optimizer/--> join orders --planner/--> operators
 * --runtime/--> rows
 *
 * Its rows then enter the other steps as traversers. If it cannot give exactly what the steps
 * would, as when a sum overflows or memory runs out, nothing has happened yet, and the steps run
 * instead. */
#pragma once

#include "programs/traversal/gremlin/prefix.h"
#include "programs/traversal/lowering.h"
#include "programs/traversal/planner/planner.h"

typedef enum VectorUse {
    VECTORS_RUN,
    VECTORS_PROFILE, /* Rows are counted too. */
    VECTORS_EXPLAIN, /* It is only planned. */
} VectorUse;

typedef struct VectorQuery {
    Prefix prefix;
    const PhysicalPlan *physical;
    RecordTable rows;
    RecordSpill *spilled; /* The rows that came before `rows`, and were spilled. */
    Traversal written;    /* All steps, before the first ones were replaced. */
    const Graph *graph;   /* What those steps need of the graph. */
    double seconds;
    uint64_t bytes_sent;
} VectorQuery;

/* Local. Whether it is worth calling vector_query_try for a plan that has been lowered. */
bool vector_query_may_apply(const Plan *plan);

/* Collective. If a vector query can run the first steps, replaces them by one step that gives its
 * rows, and sets `plan->vector_query`. The plan must then be lowered again. */
MUST_CHECK bool vector_query_try(Plan *plan, Projection *projection, VectorUse use);
