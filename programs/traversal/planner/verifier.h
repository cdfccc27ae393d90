/* A check of the planner's exchanges. It reads only the operators, and none of the planner's own
 * bookkeeping. */
#pragma once

#include "programs/traversal/runtime/physical_plan.h"

/* Local, after liveness_analyse. Fails with an internal error if some operator could get a row on
 * the wrong rank. */
MUST_CHECK bool physical_plan_verify(const LogicalPlan *plan, const PhysicalPlan *physical);
