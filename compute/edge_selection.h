/* A choice of edges, by side and label, with their weights. Everything here is local. */
#pragma once

#include "projection/projection.h"

typedef struct EdgeSelection {
    Direction direction;          /* The sides of a sender by which messages leave. */
    const Indexes *labels;        /* NULL for all. */
    const double *weights[SIDES]; /* Optional. See weights.h. */
    bool repeated;                /* Many supersteps will be dense, so tiles are worth building. */
    const Adjacency *view;        /* Both sides, in place of the projection's; see view.h. */
    bool weights_by_sender; /* An edge's weight holds only in its sender's row, so none pulls. */
} EdgeSelection;

static inline const Adjacency *edge_selection_sides(const EdgeSelection *selection,
                                                    const Projection *projection) {
    return selection->view ? selection->view : projection->sides;
}

/* Whether the sides by which messages arrive are in memory too. */
static inline bool edge_selection_can_reverse(const EdgeSelection *selection,
                                              const Projection *projection) {
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        TRY(!direction_has(direction_reverse(selection->direction), side) ||
            edge_selection_sides(selection, projection)[side].starts);
    }
    return true;
}

/* A vertex has this many ranges of chosen edges on each side. */
static inline size_t edge_selection_ranges(const EdgeSelection *selection) {
    return selection->labels ? selection->labels->count : 1;
}

static inline EdgeRange edge_selection_range(const EdgeSelection *selection, const Adjacency *side,
                                             VertexIndex vertex, size_t index) {
    return selection->labels ? adjacency_labelled(side, vertex, selection->labels->items[index])
                             : adjacency_row(side, vertex);
}

/* Some of a vertex's neighbours, in place. */
typedef struct Slice {
    const VertexIndex *items;
    size_t count;
} Slice;

/* How many slices a vertex has: its ranges on all chosen sides. */
static inline size_t edge_selection_slices(const EdgeSelection *selection) {
    return edge_selection_ranges(selection) * (selection->direction == DIRECTION_BOTH ? 2 : 1);
}

static inline Slice edge_selection_slice(const EdgeSelection *selection,
                                         const Projection *projection, VertexIndex vertex,
                                         size_t index) {
    bool second = index >= edge_selection_ranges(selection);
    const Adjacency *side = &edge_selection_sides(
        selection, projection)[second || selection->direction == DIRECTION_IN];
    EdgeRange range = edge_selection_range(
        selection, side, vertex, second ? index - edge_selection_ranges(selection) : index);
    return (Slice){side->neighbours + range.begin, range.end - range.begin};
}

/* The starts of the rows, if the selection is all edges of one side, which must be in memory.
 * Otherwise NULL. */
static inline const EdgeIndex *edge_selection_starts(const EdgeSelection *selection,
                                                     const Projection *projection) {
    if (selection->labels || selection->direction == DIRECTION_BOTH) {
        return NULL;
    }
    const Adjacency *side =
        &edge_selection_sides(selection, projection)[selection->direction == DIRECTION_IN];
    ASSUME(side->starts);
    return side->starts;
}

/* How many of a vertex's edges are chosen. */
ALWAYS_INLINE uint64_t edge_selection_edges(const EdgeSelection *selection,
                                            const Projection *projection, VertexIndex vertex) {
    const Adjacency *sides = edge_selection_sides(selection, projection);
    if (!selection->labels) {
        return (selection->direction & DIRECTION_OUT ? adjacency_degree(&sides[SIDE_OUT], vertex)
                                                     : 0) +
               (selection->direction & DIRECTION_IN ? adjacency_degree(&sides[SIDE_IN], vertex)
                                                    : 0);
    }
    uint64_t edges = 0;
    for (size_t i = 0; i < edge_selection_slices(selection); i++) {
        edges += edge_selection_slice(selection, projection, vertex, i).count;
    }
    return edges;
}

/* The edges of a vertex on one side, if that is chosen. For an edge selection without labels. */
static inline EdgeRange edge_selection_row(const EdgeSelection *selection,
                                           const Projection *projection, VertexIndex vertex,
                                           Side side) {
    return direction_has(selection->direction, side)
               ? adjacency_row(&edge_selection_sides(selection, projection)[side], vertex)
               : (EdgeRange){0};
}

/* The sum of the weights of the edges by which messages leave a vertex, or their number. */
static inline double edge_selection_degree(const EdgeSelection *selection,
                                           const Projection *projection, VertexIndex vertex) {
    double sum = 0;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        for (size_t i = 0;
             direction_has(selection->direction, side) && i < edge_selection_ranges(selection);
             i++) {
            EdgeRange range = edge_selection_range(
                selection, &edge_selection_sides(selection, projection)[side], vertex, i);
            if (!selection->weights[side]) {
                sum += (double)(range.end - range.begin);
            }
            for (EdgeIndex edge = range.begin; selection->weights[side] && edge < range.end;
                 edge++) {
                sum += selection->weights[side][edge];
            }
        }
    }
    return sum;
}
