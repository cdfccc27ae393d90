/* What withSack() and withBulk() ask for. Everything here is local.
 *
 * Merging equal traversers normally changes no result, so any operator may do it. It does change
 * results (`merges_show`) if sacks merge by an operator, or bulks do not add up. Traversers then
 * merge at barrier() and nowhere else, and the answer does not depend on where waves end. */
#pragma once

#include "programs/traversal/arithmetic.h"
#include "programs/traversal/plan.h"

typedef struct Sacks {
    Value initial; /* What an absent LANE_SACK stands for. */
    Value merger;  /* An Operator, or absent. */
    bool bulkless;
    bool merges_show;
} Sacks;

Sacks sacks_of(const Plan *plan);

static inline Value sack_in(const Sacks *sacks, const Batch *batch, size_t row) {
    Value sack = batch_get(batch, LANE_SACK, row);
    return sack.type == VALUE_ABSENT ? sacks->initial : sack;
}

/* The types of a sack after an operation has been applied to it. */
static inline TypeSet sack_types(Operation operation) {
    return operation <= OPERATION_DIV ? TYPES_SCALAR : TYPES_ANY;
}

/* If merges show, writes barrier() into the traversal where TinkerGraph merges of its own
 * accord. */
MUST_CHECK bool sacks_place_barriers(Plan *plan);
