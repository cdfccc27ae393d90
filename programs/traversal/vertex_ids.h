/* A traversal that stands for a set of vertices, as in ids: g.V().has("fraud", true). */
#pragma once

#include "base/syntax.h"
#include "projection/cache.h"

/* Collective. Runs the traversal, and unpins all projections. Its results are vertices or ids. Each
 * rank gets the ids of the results that ended on it, some of them more than once. */
MUST_CHECK bool vertex_ids_collect(Arena *arena, ProjectionCache *projections,
                                   const Syntax *traversal, Values *ids);
