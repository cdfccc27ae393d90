/* The edges of some labels as compressed sparse rows, with vertices as codes. Each rank has the
 * rows of its own vertices. An edge is known by its position in a relation. Each direction has
 * columns of its own, so a property costs the same through inE() as through outE().
 *
 * A relation begins as degrees alone. Its neighbours are listed when a plan reads them, and its
 * rows are sorted when a plan searches them. */
#pragma once

#include "compute/vector/code_column.h"
#include "programs/traversal/access/access.h"

typedef struct Relation {
    const struct EdgeSet *edge_set;
    Direction direction;
    uint32_t rank_bits;
    uint64_t first_slot;
    uint64_t slots;
    uint32_t
        *starts; /* By slot from the first, and two more: other vertices get the last, empty row. */
    CodeColumn neighbours; /* By position; 4 bytes wide. It has no items until they are listed. */

    /* By position. For out-edges the index in the projection, or NULL while they have its order.
     * For others see relation_transpose. */
    uint32_t *origins;

    /* These are over all ranks. */
    uint64_t size;
    CodeSet near;    /* The labels of the vertices that have rows, */
    CodeSet far;     /* and of their neighbours. */
    bool functional; /* No vertex has two edges. */
    bool sorted;
    bool simple; /* Once it is sorted: no vertex has one neighbour twice. */
} Relation;

typedef struct EdgeSet {
    Access *access;
    uint64_t *labels; /* A bitmap. */
    bool is_whole;    /* It has all edges of the graph. */
    uint32_t first_label;
    uint32_t end_label; /* It has none outside these. */
    Relation *relations[DIRECTION_BOTH + 1];
} EdgeSet;

static inline size_t edge_label_count(const Access *access) {
    return access->projection->snapshot->manifest->elements[KIND_EDGE]->n_labels;
}

/* Collective. The edges whose labels are in a bitmap, as seen from one of their ends or from both.
 * It reads each vertex, and for in-edges that the projection lacks, each edge. */
MUST_CHECK const Relation *relation_open(Access *access, const uint64_t *labels,
                                         Direction direction);

/* Collective. These do nothing the second time. Sorting lists too, and changes the positions. */
MUST_CHECK bool relation_list(const Relation *relation);
MUST_CHECK bool relation_sort(const Relation *relation);

/* Local. Takes the next stretch of the set's edges off part of a row of the projection. False if
 * there is none. */
static inline bool edge_set_next_run(const EdgeSet *edge_set, const Adjacency *side,
                                     EdgeRange *rest, EdgeRange *run) {
    if (edge_set->is_whole) {
        *run = *rest;
        rest->begin = rest->end;
        return run->begin < run->end;
    }
    rest->begin = adjacency_seek(side, *rest, edge_set->first_label);
    while (rest->begin < rest->end) {
        uint32_t label = labelling_get(&side->labels, rest->begin);
        TRY(label < edge_set->end_label);
        *run = (EdgeRange){rest->begin, adjacency_seek(side, *rest, label + 1)};
        rest->begin = label + 1 == edge_set->end_label ? rest->end : run->end;
        if (bitmap_has(edge_set->labels, label)) {
            return true;
        }
    }
    return false;
}

/* Local. Of a relation of out-edges: the projection's whole row for one of its rows, or nothing if
 * that is empty. */
static inline EdgeRange relation_projected_row(const Relation *out, uint64_t row) {
    const Access *access = out->edge_set->access;
    return out->starts[row] == out->starts[row + 1]
               ? (EdgeRange){0}
               : adjacency_row(&access->projection->sides[SIDE_OUT],
                               access->numbering.indexes[out->first_slot + row]);
}

/* Local. The projection's index of the edge that has a position in it before it is sorted. */
EdgeIndex relation_projected_edge(const Relation *out, uint32_t position);

/* Some adjacent out-edges of one vertex in the projection. */
typedef struct EdgeRun {
    VertexIndex tail;
    EdgeRange edges;
    bool from_head; /* The words are for the rows of their heads. */
} EdgeRun;

/* Gives a word for each edge. */
typedef void EdgeWords(const void *closure, EdgeRun run, uint64_t *words);

/* Collective, for a relation that is not of out-edges. A new array with a word for each edge, which
 * the relation's origins index. */
MUST_CHECK uint64_t *relation_transpose(Arena *arena, const Relation *relation, EdgeWords *make,
                                        const void *closure);

/* Local. The start of a vertex's row, which its end follows. */
static inline const uint32_t *relation_row(const Relation *relation, Code vertex) {
    uint64_t row = (vertex >> relation->rank_bits) - relation->first_slot;
    return relation->starts + SMALLER(row, relation->slots);
}

/* Local. The first place in a sorted row that is not less than `sought`, or the last place. The row
 * may be empty. */
static inline uint32_t neighbours_seek(const uint32_t *neighbours, uint32_t count, Code sought) {
    uint32_t place = 0;
    for (; count > 1; count -= count / 2) {
        place += neighbours[place + count / 2 - 1] < sought ? count / 2 : 0;
    }
    return place;
}

static inline uint32_t relation_degree(const Relation *relation, Code vertex) {
    const uint32_t *row = relation_row(relation, vertex);
    return row[1] - row[0];
}
