/* Side effects that a filter must see change from one traverser to the next, as in the visited set
 *
 *     where(without("x")).local(aggregate("x"))
 *
 * Operators work on many traversers at once, so the filter would pass all copies of an object
 * before the first is added. */
#pragma once

#include "programs/traversal/plan.h"

/* Local. Rewrites each such run of steps so that it gives what it would for one traverser at a
 * time. It is part of their meaning, and no optional rewrite. */
MUST_CHECK bool lazy_effects_serialise(Plan *plan);
