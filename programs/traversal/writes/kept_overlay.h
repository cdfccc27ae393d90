/* The overlay stays with the private projection after its commit. A traversal that touches little
 * of the graph then reads the two together, so that a small write costs no new projection. One that
 * touches much gets a new projection, which vectors and kernels read far faster. Everything here is
 * collective. */
#pragma once

#include "programs/traversal/plan.h"
#include "projection/cache.h"

/* After plan_prepare. Sets `plan->changes`, unless the traversal is better off with a projection of
 * the current version, or the cache has nothing that could be brought up to date. */
MUST_CHECK bool kept_overlay_choose(Plan *plan, ProjectionCache *projections);

/* The overlay for a plan whose graph is edited, fit for its commit if it has one. `projection` is
 * that of the plan's changes or, if it has none, of the current version. */
MUST_CHECK Overlay *kept_overlay_open(const Plan *plan, Projection *projection);
