/* The edges of some labels as compressed sparse rows, with vertices as codes. Each rank has the
 * rows of its own vertices, and a row is sorted, so an edge to a given vertex is found by a search.
 *
 * An edge is known by its position in a relation. Each direction has columns of its own, so a
 * property costs the same through inE() as through outE(). */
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
    CodeColumn neighbours; /* By position; 4 bytes wide. */
    uint32_t *origins;     /* By position. For out-edges the index in the projection; see
                              relation_transpose. */

    /* These are over all ranks. */
    uint64_t size;
    CodeSet near;    /* The labels of the vertices that have rows, */
    CodeSet far;     /* and of their neighbours. */
    bool functional; /* No vertex has two edges. */
    bool simple;     /* No vertex has one neighbour twice. */
} Relation;

typedef struct EdgeSet {
    Access *access;
    uint64_t *labels; /* A bitmap. */
    Relation *relations[DIRECTION_BOTH + 1];
} EdgeSet;

static inline size_t edge_label_count(const Access *access) {
    return access->projection->snapshot->manifest->elements[KIND_EDGE]->n_labels;
}

/* Collective. The edges whose labels are in a bitmap, as seen from one of their ends or from both.
 */
MUST_CHECK const Relation *relation_open(Access *access, const uint64_t *labels,
                                         Direction direction);

/* Collective. Takes a word for each position of the set's out relation, and gives them in a new
 * array that the origins of `relation`, which has another direction, index. */
MUST_CHECK uint64_t *relation_transpose(Arena *arena, const Relation *relation,
                                        const uint64_t *words);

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
