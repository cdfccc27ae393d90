/* What the steps that change side effects have in common. Everything here is local. */
#pragma once

#include "programs/traversal/operators/fork.h"
#include "programs/traversal/operators/side_effect_store.h"

/* Lowers the current step, a writer, by sending a copy of the stream through `record`, which gets
 * the effect as its closure and ends with lower_record. */
MUST_CHECK bool lower_writer(Lowering *lowering, BranchLowering *record);

/* Gives an effect `count` initial rows with those lanes, for the caller to fill. They have a bulk
 * of 1, and sort before all others. */
MUST_CHECK Batch *effect_seed(Plan *plan, Effect *effect, size_t count, LaneSet lanes);

/* Fails, saying that a writer needs `expected` ("a map") as the initial value. */
MUST_CHECK bool effect_refuse_initial(const Plan *plan, const Effect *effect, const char *expected);

/* Whether the child of a local() or sideEffect() is just one writer. That needs no scope: see
 * lower_lone_writer, which does the work of the current step. */
bool is_lone_writer(const Plan *plan, Traversal *child);
MUST_CHECK bool lower_lone_writer(Lowering *lowering, Traversal *child);
