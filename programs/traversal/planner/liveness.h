/* Which expressions are still read after each operator. */
#pragma once

#include "programs/traversal/runtime/physical_plan.h"

/* Local. Drops the operators whose results nothing reads, and sets what each of the others must
 * keep, so that a merge groups by just what is read later. `*needs` gets what the plan reads of its
 * input. False, without an error, if an aggregate would have too many keys, or if a MULTIPLY would
 * drop a value that is read later. It may be called again with more results. */
MUST_CHECK bool liveness_analyse(PhysicalPlan *plan, ExpressionSet results, ExpressionSet *needs);
