/* The parents in a scope that an operator needs no more rows for, known to all ranks so that none
 * goes on expanding for them. */
#pragma once

#include "programs/traversal/executor.h"

typedef struct FinishedParents {
    Words *bitmaps;      /* By rank. */
    Indexes unpublished; /* This rank's finished parents that are not yet published. */
    uint32_t count;      /* The number of this rank's finished parents. */
} FinishedParents;

/* Local. Whether the subplan expands enough for tracking finished parents to pay. */
bool finished_parents_pays(const Subplan *subplan);

/* Local. At most once for each parent of this rank. */
MUST_CHECK static inline bool finished_parents_add(const OperatorState *run,
                                                   FinishedParents *finished, uint32_t number) {
    finished->count++;
    return VECTOR_PUSH(run->arena, &finished->unpublished, number);
}

/* Collective. Tells all ranks of the newly finished parents. Sets `run->prunes`, or
 * `run->satisfied` once all parents are finished. */
MUST_CHECK bool finished_parents_publish(OperatorState *run, FinishedParents *finished);

/* Local, from any thread. */
static inline bool finished_parents_has(const FinishedParents *finished, Value tag) {
    const Words *bitmap = &finished->bitmaps[handle_rank(tag.word)];
    return handle_index(tag.word) / 64 < bitmap->count &&
           bitmap_has(bitmap->items, handle_index(tag.word));
}
