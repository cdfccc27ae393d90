/* Operators that move rows to other ranks. Each exchange is a superstep. On one rank, or where
 * the rows are known to be in place, the lower_ functions add nothing. They are local. */
#pragma once

#include "base/compare.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/lowering.h"

/* Sends rows to the owner of the element or property in a lane. Rows with anything else there
 * stay. */
MUST_CHECK bool lower_to_owner(Lowering *lowering, Lane lane);

/* Sends rows to the rank of their parent; outside any scope, to rank 0. */
MUST_CHECK bool lower_to_parent(Lowering *lowering);

/* Rows that agree in the lanes meet on one rank. */
MUST_CHECK bool lower_to_hash(Lowering *lowering, LaneSet lanes);

/* Sends rows to the home of the value in a lane, where all equal values meet; see rank_of_home. */
MUST_CHECK bool lower_to_home(Lowering *lowering, Lane lane);

/* Lets threads share out the rows anew, unless an exchange has just done so. */
MUST_CHECK bool lower_rebalance(Lowering *lowering);

/* The rank for a hash from row_hash. */
static inline int rank_of_hash(const Context *context, uint64_t hash) {
    return (int)((hash_mix(hash) >> 32) * (uint64_t)context->ranks >> 32);
}

/* A value's home is the rank of its hash, and an element's home is its owner. */
static inline int rank_of_home(const Context *context, Value value) {
    return value_is_element(value) ? graph_owner(value)
                                   : rank_of_hash(context, value_equality_hash(value));
}

/* Collective. One batch with the rows of all ranks, in the order of the ranks. */
MUST_CHECK Batch *wave_gather_all(Arena *arena, const Batches *wave, LaneSet lanes);
