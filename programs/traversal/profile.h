/* profile(): what each step of a plan gave, and what it cost.
 *
 * Each thread has a stopwatch, and so has the rank's collective work. A stopwatch runs for one
 * operator at a time, so a step's figures do not include those of its children. The functions that
 * take a profile accept NULL, and then cost nothing. Everything is local unless marked. */
#pragma once

#include "loader/results.h"
#include "programs/traversal/lowering.h"

enum {
    PROFILE_COLLECTIVE = -1 /* In place of a thread. */
};

/* An ending for plan_lower that drops the results. */
MUST_CHECK bool lower_profiled(Lowering *lowering, void *unused);

/* Collective. Runs such a plan, and prints a table of its steps. */
MUST_CHECK bool profile_run(Plan *plan, Results *results);

const Operator *profile_turn_stopwatch(Profile *profile, int thread, const Operator *op);
void profile_count(Profile *profile, int thread, const Operator *op, const Batch *batch);

/* Charges what follows to an operator, or to none if that is NULL. Returns the one before. */
static inline const Operator *profile_switch(Profile *profile, int thread, const Operator *op) {
    return profile ? profile_turn_stopwatch(profile, thread, op) : NULL;
}

/* Counts a batch that reaches an operator, and switches to that operator. */
static inline void profile_receive(Profile *profile, int thread, const Operator *op,
                                   const Batch *batch) {
    if (profile) {
        profile_count(profile, thread, op, batch);
        profile_turn_stopwatch(profile, thread, op);
    }
}
