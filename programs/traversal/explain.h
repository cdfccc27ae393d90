/* The text of explain(), and of steps in profile(). */
#pragma once

#include "loader/results.h"
#include "programs/traversal/plan.h"

/* Local. A cell with the step as it might be written, but with … for each child. It is indented by
 * `depth`. */
MUST_CHECK bool explain_step(Arena *arena, const Step *step, int depth, Value *cell);

/* Collective. Prints a table: what the plan loads, the rewrites that were made, and its
 * operators. */
MUST_CHECK bool explain_plan(const Plan *plan, Results *results);
