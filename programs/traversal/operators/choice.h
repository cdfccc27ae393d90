/* An adaptive choice among equivalent subplans, made while the traversers arrive. */
#pragma once

#include "programs/traversal/operators/fork.h"

/* Local. Sends each row into one of `count` branches. Each has a probe, normally its first steps,
 * that changes nothing. Now and then a sample of a wave goes through all probes, and the rows that
 * follow take the branch whose probe let the fewest through. */
MUST_CHECK bool lower_choice(Lowering *lowering, size_t count, BranchLowering *probe,
                             BranchLowering *branch, void *closure);
