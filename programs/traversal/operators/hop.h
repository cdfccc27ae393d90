/* Operators that follow edges. Everything here is local. */
#pragma once

#include "programs/traversal/executor.h"
#include "programs/traversal/lowering.h"

typedef struct Hop {
    EdgeSelection selection;
    bool to_edges;
    uint64_t most; /* The most edges that are needed of any one vertex. */
    /* The selection's labels by name, to test added edges, which the projection lacks. */
    Operands labels;
} Hop;

/* Goes from vertices to their neighbours or their edges. If nothing reads those, it only multiplies
 * bulks by degrees. */
MUST_CHECK bool lower_hop(Lowering *lowering, Hop hop);

/* Notes that the objects are what a hop leads to. lower_hop does this. */
void lowering_note_hop(Lowering *lowering, const Hop *hop);

/* The hop's result for one of a vertex's selected edges. `place` is less than hop_degree. */
Value hop_end(const OperatorState *run, const Hop *hop, VertexIndex vertex, uint64_t place);

/* The owned vertex that a row's object is, or an error. */
MUST_CHECK static inline bool hop_vertex(const OperatorState *run, Value object,
                                         VertexIndex *vertex) {
    *vertex = handle_index(value_reference(object).word);
    return object.type == VALUE_VERTEX
               ? graph_check_owner(run->graph, value_reference(object))
               : step_fail(run->context, run->op->step, "%s() needs a vertex, but got %s",
                           run->op->step->syntax->name, value_type_name(object.type));
}

static inline uint64_t hop_degree(const OperatorState *run, const EdgeSelection *selection,
                                  VertexIndex vertex) {
    return edge_selection_edges(selection, run->graph->projection, vertex);
}
