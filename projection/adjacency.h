/* The edges of a rank's vertices on one side, as compressed sparse rows. Everything is local. */
#pragma once

#include "partition/mirrors.h"

typedef uint64_t EdgeIndex;

typedef enum Side {
    SIDE_OUT,
    SIDE_IN,
    SIDES,
} Side;

/* A set of sides. */
typedef enum Direction {
    DIRECTION_NONE,
    DIRECTION_OUT = 1 << SIDE_OUT,
    DIRECTION_IN = 1 << SIDE_IN,
    DIRECTION_BOTH = DIRECTION_OUT | DIRECTION_IN,
} Direction;

static inline bool direction_has(Direction direction, Side side) {
    return direction >> side & 1;
}

static inline Direction direction_reverse(Direction direction) {
    return (Direction)((direction >> 1 | direction << 1) & DIRECTION_BOTH);
}

/* The label of each of a number of elements, as its place among the manifest's labels. */
typedef struct Labelling {
    void *items;
    uint32_t width; /* Of an item: 1 or 2 bytes, or 0 if all have the `only` label. */
    uint32_t only;
} Labelling;

static inline uint32_t labelling_get(const Labelling *labelling, uint64_t index) {
    return labelling->width == 0   ? labelling->only
           : labelling->width == 1 ? ((const uint8_t *)labelling->items)[index]
                                   : ((const uint16_t *)labelling->items)[index];
}

static inline void labelling_set(Labelling *labelling, uint64_t index, uint32_t label) {
    if (labelling->width == 1) {
        ((uint8_t *)labelling->items)[index] = (uint8_t)label;
    } else if (labelling->width == 2) {
        ((uint16_t *)labelling->items)[index] = (uint16_t)label;
    }
}

/* A row for each owned vertex, in which the edges of a label are adjacent and labels ascend. */
typedef struct Adjacency {
    EdgeIndex *starts; /* NULL while the side is not in memory. */
    VertexIndex *neighbours;
    Labelling labels;
} Adjacency;

typedef struct EdgeRange {
    EdgeIndex begin;
    EdgeIndex end;
} EdgeRange;

static inline EdgeRange adjacency_row(const Adjacency *adjacency, VertexIndex vertex) {
    return (EdgeRange){adjacency->starts[vertex], adjacency->starts[vertex + 1]};
}

static inline uint64_t adjacency_degree(const Adjacency *adjacency, VertexIndex vertex) {
    return adjacency->starts[vertex + 1] - adjacency->starts[vertex];
}

/* The first edge of `row` whose label is at least `label`, or the row's end. */
static inline EdgeIndex adjacency_seek(const Adjacency *adjacency, EdgeRange row, uint32_t label) {
    if (adjacency->labels.width == 0) {
        return adjacency->labels.only < label ? row.end : row.begin;
    }
    while (row.begin < row.end) {
        EdgeIndex middle = row.begin + (row.end - row.begin) / 2;
        if (labelling_get(&adjacency->labels, middle) < label) {
            row.begin = middle + 1;
        } else {
            row.end = middle;
        }
    }
    return row.begin;
}

/* The part of a vertex's row that has the label. */
static inline EdgeRange adjacency_labelled(const Adjacency *adjacency, VertexIndex vertex,
                                           uint32_t label) {
    EdgeRange row = adjacency_row(adjacency, vertex);
    row.begin = adjacency_seek(adjacency, row, label);
    row.end = adjacency_seek(adjacency, row, label + 1);
    return row;
}

/* Cuts the first `rows` rows into `parts` ranges of about as many edges and rows each, and gives
 * the row at which one of them begins. Part `parts` begins at `rows`. */
static inline VertexIndex adjacency_cut(const Adjacency *adjacency, VertexIndex rows, size_t part,
                                        size_t parts) {
    uint64_t sought =
        (uint64_t)((unsigned __int128)(adjacency->starts[rows] + rows) * part / parts);
    VertexIndex low = 0;
    while (low < rows) {
        VertexIndex middle = low + (rows - low) / 2;
        if (adjacency->starts[middle] + middle < sought) {
            low = middle + 1;
        } else {
            rows = middle;
        }
    }
    return low;
}

/* Yields the vertex of each edge of consecutive rows, so that one flat loop can run over the edges.
 * A loop over each row would mispredict the row's end. */
typedef struct RowWalker {
    const EdgeIndex *starts;
    VertexIndex vertex; /* The row that holds `edge`, or one that ends there. */
    EdgeIndex edge;
} RowWalker;

enum {
    ROW_WALKER_SLACK = 8
};

/* Sets the vertex of each of the next `count` edges, of which there is at least one. `vertices`
 * needs room for ROW_WALKER_SLACK more items, which may be overwritten. */
ALWAYS_INLINE void row_walker_take(RowWalker *walker, size_t count, VertexIndex *vertices) {
    const EdgeIndex *starts = walker->starts;
    EdgeIndex first = walker->edge;
    VertexIndex vertex = walker->vertex;
    for (size_t done = 0;; vertex++) {
        size_t end = SMALLER(starts[vertex + 1] - first, count);
        do {
            for (size_t i = 0; i < ROW_WALKER_SLACK; i++) {
                vertices[done + i] = vertex;
            }
            done += ROW_WALKER_SLACK;
        } while (done < end);
        done = end;
        if (done == count) {
            break;
        }
    }
    *walker = (RowWalker){starts, vertex, first + count};
}
