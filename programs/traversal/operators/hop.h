/* Operators that follow edges. Everything here is local. */
#pragma once

#include "programs/traversal/executor.h"
#include "programs/traversal/lowering.h"

typedef struct Hop {
    EdgeSelection selection;
    bool to_edges;
    uint64_t most;   /* Of each vertex's edges that are needed. */
    Operands labels; /* Those of the edge selection, for edges that the projection lacks. */
} Hop;

/* From vertices to their neighbours or their edges. If nothing reads those, it only multiplies
 * bulks by degrees. If traversers are just vertices and bulks, it moves them as one frontier. */
MUST_CHECK bool lower_hop(Lowering *lowering, Hop hop);

/* Notes that the objects are what a hop leads to. lower_hop does this. */
void lowering_note_hop(Lowering *lowering, const Hop *hop);

/* What a hop gives for the edge at a place among a vertex's, which is less than its degree. */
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

/* How many traversers a hop would make of a row, whose object is `vertex`. */
typedef uint64_t HopCount(const OperatorState *run, const Batch *batch, size_t row,
                          VertexIndex vertex);

/* A hop whose ends nothing reads. */
MUST_CHECK ALWAYS_INLINE bool hop_multiply(const OperatorState *run, Batch *batch, HopCount *ends) {
    uint64_t *bulks;
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, bulks, batch->count) && ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        VertexIndex vertex;
        TRY(hop_vertex(run, batch_get(batch, LANE_OBJECT, row), &vertex));
        bulks[row] = multiply_saturating(batch->bulks[row], ends(run, batch, row, vertex));
        rows[count] = row;
        count += bulks[row] > 0;
    }
    batch->bulks = bulks;
    batch->filled &= run->op->live;
    return count == batch->count || batch_select(batch, rows, count);
}

/* The operator for frontiers. Its one child is a plain hop, for when there are few traversers. */
extern const OperatorKind FRONTIER_HOP;
