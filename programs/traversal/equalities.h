/* The rewrite that turns alternatives such as or(has("k", 1), has("k", 2)) into one test of a
 * set. */
#pragma once

#include "programs/traversal/plan.h"

/* Local. A pass over the steps of one traversal. */
MUST_CHECK bool equalities_merge(Plan *plan, Traversal *traversal);
