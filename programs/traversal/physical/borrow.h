/* Copies of a relation's rows that other ranks own. Each row is fetched once in a wave, however
 * many paths need it. */
#pragma once

#include "programs/traversal/runtime/physical_plan.h"

/* Collective. Fetches the rows of the operator's relation for the vertices at `place` in some
 * records, and puts them into the operator's lookup. They lie in `arena`. */
MUST_CHECK bool borrow_rows(const VectorState *state, Arena *arena, const RecordBlocks *blocks,
                            size_t width, size_t place);

typedef struct NeighbourList {
    const uint32_t *items;
    uint32_t count;
} NeighbourList;

/* Local. The row of a vertex that is owned or has been borrowed. */
static inline NeighbourList borrowed_row(const Numbering *numbering, const Relation *relation,
                                         const VectorLookup *lookup, Code vertex) {
    if (numbering_owner(numbering, vertex) == numbering->rank) {
        const uint32_t *row = relation_row(relation, vertex);
        return (NeighbourList){(const uint32_t *)relation->neighbours.items + row[0],
                               row[1] - row[0]};
    }
    const uint32_t *list = lookup->lists[hash_table_find(&lookup->rows, vertex)];
    return (NeighbourList){list + 1, *list};
}
