/* Children of a program step that run once from every vertex of the graph, and so choose the edges
 * that the program follows or the vertices that it looks for. */
#pragma once

#include "compute/links.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/lowering.h"

typedef struct EdgeInput {
    Operand edges;     /* A traversal from a vertex to some of its edges. */
    Traversal *length; /* From an edge to a number; optional. */
    bool both_ways;    /* The program also goes back along the edges. */
    bool names_edges;

    /* Lowering sets the rest. `subplan` is NULL if a direction, labels and a stored weight say it
     * all. */
    const Subplan *subplan;
    EdgeSelection selection;
    const char *length_key;
} EdgeInput;

/* Local. Gives `op` the child, if one is needed. */
MUST_CHECK bool lower_edge_input(Lowering *lowering, Operator *op, EdgeInput *input);

/* Local. Fails if the traversal has added or dropped an element: programs see the projection. */
MUST_CHECK bool program_input_check_topology(const OperatorState *run);

/* Collective. Sets the edge selection of `links` and, if that has a view, the marks. */
MUST_CHECK bool program_input_edges(OperatorState *run, Engine *engine, const EdgeInput *input,
                                    Links *links);

/* Local. Gives `op` a child that finds the vertices from which `filter` leads to anything. */
MUST_CHECK bool lower_vertex_input(Lowering *lowering, Operator *op, Traversal *filter,
                                   const Subplan **subplan);

/* Collective. Sets the bit of each owned vertex that is found. */
MUST_CHECK bool program_input_vertices(OperatorState *run, const Subplan *subplan, uint64_t *found);

/* For OperatorKind.analyse. */
LaneSet program_input_analyse(Plan *plan, Operator *op);
