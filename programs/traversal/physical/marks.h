/* The neighbours of one vertex as a bitmap, for a thread that probes the same row many times.
 * Everything is local. */
#pragma once

#include "programs/traversal/runtime/physical_plan.h"

enum {
    MARKS_PER_SEARCH =
        16 /* Marking and clearing this many neighbours costs about one binary search. */
};

typedef struct RowMarks {
    uint64_t *bits; /* By vertex code: the neighbours of `vertex`. */
    Code vertex;
    Code latest;   /* The vertex whose row was probed last. */
    size_t probes; /* How often it has been probed in succession. */
    char padding[32];
} RowMarks;

/* Sets the operator's `data` to a RowMarks for each thread. */
MUST_CHECK static inline bool row_marks_open(VectorState *state) {
    return vector_allocate_by_thread(state, sizeof(RowMarks));
}

MUST_CHECK static inline bool row_marks_reserve(const VectorState *state, RowMarks *marks) {
    const Numbering *numbering = state->execution->numbering;
    return marks->bits ||
           ALLOCATE_ZEROED(state->arena, marks->bits,
                           bitmap_words(numbering_slots(numbering) << numbering->rank_bits));
}

/* Counts some probes of a vertex's row, and marks the row once they repay that. Returns whether
 * `bits` holds this row. */
static inline bool row_marks_note_probes(RowMarks *marks, const Relation *relation, Code vertex,
                                         size_t probes) {
    const uint32_t *neighbours = relation->neighbours.items;
    uint64_t *bits = marks->bits;
    marks->probes = (vertex == marks->latest ? marks->probes : 0) + probes;
    marks->latest = vertex;
    if (vertex == marks->vertex ||
        marks->probes * MARKS_PER_SEARCH < relation_degree(relation, vertex)) {
        return vertex == marks->vertex;
    }
    for (uint32_t i = relation_row(relation, marks->vertex)[0],
                  end = relation_row(relation, marks->vertex)[1];
         i < end; i++) {
        bits[neighbours[i] / 64] = 0;
    }
    for (uint32_t i = relation_row(relation, vertex)[0], end = relation_row(relation, vertex)[1];
         i < end; i++) {
        bitmap_set(bits, neighbours[i]);
    }
    marks->vertex = vertex;
    return true;
}
