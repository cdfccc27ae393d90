/* Hybrid hashing, for an operator that keeps a table by key. Once the table is full it takes no new
 * keys, and their rows go to a file, in partitions by hash. When the input has ended, the operator
 * empties its table and takes each partition as a further input, which may overflow in turn. Rows
 * of one key keep their order. */
#pragma once

#include "programs/traversal/executor.h"

typedef struct Overflow Overflow;

/* Local. How many bytes the operator may hold. In a repeatable plan that depends on the limit
 * alone.
 */
size_t overflow_allowance(const OperatorState *run);

/* Local. Rows are partitioned by `keys`, and keep those and `lanes`. With `in_step`, all ranks go
 * through the same partitions at the same time; all must then call overflow_begin together. */
MUST_CHECK Overflow *overflow_open(const OperatorState *run, LaneSet keys, LaneSet lanes,
                                   bool in_step);

/* Local. Says that the table is full, until the next partition. */
MUST_CHECK bool overflow_begin(Overflow *overflow);

/* Local. Whether the table is full. Accepts NULL. */
bool overflow_is_on(const Overflow *overflow);

/* Local. Puts the listed rows aside, while the table is full. */
MUST_CHECK bool overflow_add(Overflow *overflow, const Batch *batch, const uint32_t *rows,
                             size_t count);

/* Local. Like overflow_add, for the rows whose ordinal is NOT_FOUND. It removes them from the batch
 * and from the ordinals. */
MUST_CHECK bool overflow_take_unknown(Overflow *overflow, Batch *batch, uint32_t *ordinals);

/* Collective, when the input has ended. `overflow` may be NULL on any rank. Calls `end_input`,
 * which must empty the table; and for each partition, `take` for its waves and then `end_input`. */
MUST_CHECK bool overflow_finish(Overflow *overflow, OperatorState *run,
                                bool (*take)(OperatorState *run, const Batches *wave),
                                bool (*end_input)(OperatorState *run));
