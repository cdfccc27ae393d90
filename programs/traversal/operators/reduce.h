/* Barriers that fold rows together: first in each thread, and then across threads and ranks.
 * Within a scope they work for each parent. Everything here is local. */
#pragma once

#include "programs/traversal/lowering.h"

typedef struct StepReduction {
    /* Folds the object of one row into that of another. Without `add`, callers first turn objects
     * into partial results, minding their bulks. The result may point into `arena`, but not into
     * `other`. If it is NULL, objects are not read. */
    bool (*combine)(const Step *step, Arena *arena, Value *into, Value other);

    /* Optional. The result, from the object and the sum of the bulks. Absent for none. */
    bool (*conclude)(const Step *step, Arena *arena, Value object, uint64_t bulk, Value *result);

    Value empty; /* The result where no row has come; absent for none. */
    TypeSet types;

    /* Optional. Folds objects that are not yet partial results into one, which is absent at first.
     * `bulks` is NULL where all are 1. The result may not point into the objects. The bulk that
     * `conclude` gets then means nothing. */
    bool (*add)(const Step *step, Arena *arena, Value *into, const Value *objects,
                const uint64_t *bulks, size_t count);
} StepReduction;

/* Reduces the stream to one new traverser. */
MUST_CHECK bool lower_reduce(Lowering *lowering, StepReduction reduction);

/* Gives a traverser for each value of the lane `key`, whose object is an entry of that and the
 * result. They are spread over the ranks; see lower_collect. */
MUST_CHECK bool lower_reduce_by(Lowering *lowering, Lane key, StepReduction reduction);

/* The reduction of count(). */
extern const StepReduction COUNTING;
