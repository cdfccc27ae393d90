/* Which expressions are still read after each operator. */
#pragma once

#include "programs/traversal/runtime/physical_plan.h"

/* Local. Drops the operators whose results nothing reads, and fits the others to what is read, so
 * that a merge keeps apart just what matters. `*needs` gets what the plan reads of its input.
 * False, without an error, if an aggregate would have too many keys, or a multiplication would lose
 * a value. It may be called again with more. */
MUST_CHECK bool liveness_analyse(PhysicalPlan *plan, ExpressionSet results, ExpressionSet *needs);
