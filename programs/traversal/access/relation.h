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
    /* Row offsets, by slot from `first_slot`. Two more form an empty row, which stands for all
     * vertices outside the slots. */
    uint32_t *starts;
    /* Vertex codes by position, 4 bytes wide. It has no items before relation_list. */
    CodeColumn neighbours;

    /* By position, where each edge came from. For out-edges that is the edge's index in the
     * projection, and the array is NULL while they keep that order. For other directions it is an
     * index into the result of relation_transpose. */
    uint32_t *origins;

    /* The rest describes the edges of all ranks. */
    uint64_t size;
    CodeSet near;    /* The codes of the labels whose vertices have rows. */
    CodeSet far;     /* The codes of the labels that neighbours can have. */
    bool functional; /* No vertex has more than one edge. */
    bool sorted;
    bool simple; /* No vertex has one neighbour twice. Known only once it is sorted. */
} Relation;

typedef struct EdgeSet {
    Access *access;
    uint64_t *labels; /* A bitmap. */
    bool is_whole;    /* The set has all edges of the graph. */
    uint32_t first_label;
    uint32_t end_label; /* All its labels lie from `first_label` up to this one. */
    Relation *relations[DIRECTION_BOTH + 1];
} EdgeSet;

static inline size_t edge_label_count(const Access *access) {
    return access_elements(access, KIND_EDGE)->n_labels;
}

/* Collective. The edges whose labels are in a bitmap, as seen from one of their ends or from both.
 * The first call reads each vertex, and also each edge if it needs in-degrees and the projection
 * has no in side. */
MUST_CHECK const Relation *relation_open(Access *access, const uint64_t *labels,
                                         Direction direction);

/* Collective. These list the neighbours, or sort each row by neighbour, unless that has been done.
 * Sorting lists them too, and changes the edges' positions. */
MUST_CHECK bool relation_list(const Relation *relation);
MUST_CHECK bool relation_sort(const Relation *relation);

/* Local. `*rest` is part of a row of the projection. Moves its next run of edges that belong to the
 * set to `*run`. False if there is none. */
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

/* Local. For a row of a relation of out-edges: the same vertex's row in the projection, with the
 * edges of all labels. Empty if the relation's row is. */
static inline EdgeRange relation_projected_row(const Relation *out, uint64_t row) {
    const Access *access = out->edge_set->access;
    return out->starts[row] == out->starts[row + 1]
               ? (EdgeRange){0}
               : adjacency_row(&access->projection->sides[SIDE_OUT],
                               access->numbering.indexes[out->first_slot + row]);
}

/* Local. The projection's index of the out-edge that has `position` in the unsorted relation. */
EdgeIndex relation_projected_edge(const Relation *out, uint32_t position);

/* Some adjacent out-edges of one vertex in the projection. */
typedef struct OutEdgeRun {
    VertexIndex tail;
    EdgeRange edges;
    bool from_head; /* The words will go to the rows of the edges' heads, and not of their tail. */
} OutEdgeRun;

/* Writes one word for each edge of the run. */
typedef void EdgeWords(const void *closure, OutEdgeRun run, uint64_t *words);

/* Collective, for a relation of in-edges or of both directions. Calls `make` where each edge is
 * stored, and sends its word to the rank that has its row. Returns a new array of the words, which
 * the relation's `origins` index. */
MUST_CHECK uint64_t *relation_transpose(Arena *arena, const Relation *relation, EdgeWords *make,
                                        const void *closure);

/* Local. Points to the first position of a vertex's row. The next item is the row's end. */
static inline const uint32_t *relation_row(const Relation *relation, Code vertex) {
    uint64_t row = (vertex >> relation->rank_bits) - relation->first_slot;
    return relation->starts + SMALLER(row, relation->slots);
}

/* Local. The first place in a sorted row whose neighbour is not less than `sought`, or else the
 * last place. The row may be empty. */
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
