/* From the join order of a pattern to operators. */
#pragma once

#include "programs/traversal/planner/placement.h"

/* Collective. Adds the scans, joins and filters of a block's pattern. */
MUST_CHECK bool joins_add_pattern(Placement *placement, const BlockPlan *plan);
