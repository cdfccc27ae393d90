/* Bounds on an attribute that are passed down to the scan of its element, which then skips zones of
 * the column. Whatever sets the bounds still tests each row. Functions are collective. */
#pragma once

#include "programs/traversal/planner/placement.h"

/* Pushes down the bounds of a condition that is about to be applied. */
MUST_CHECK bool push_down_test(const Placement *placement, ExpressionId condition);

/* Pushes down the first key of a ranking without groups. If a scan can use its bounds, `*lookup` is
 * set to where the ranking must keep them up to date. */
MUST_CHECK bool push_down_ranking(const Placement *placement, ExpressionId key,
                                  VectorLookup **lookup);
