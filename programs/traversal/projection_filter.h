/* The Gremlin filters of a projection. */
#pragma once

#include "base/syntax.h"
#include "projection/cache.h"
#include "store/commit.h"

/* Collective. Deletes the vertices or edges for which `filter`, a traversal, has no result. It
 * tests the elements whose labels the commit's next version has, and can read the whole base
 * version. The edges of a deleted vertex stay, so the version is fit only for a projection. */
MUST_CHECK bool projection_filter_apply(Commit *commit, ProjectionCache *projections,
                                        ElementKind kind, const Syntax *filter);
