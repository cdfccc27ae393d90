/* Joins the strong components that the ranks have found among their own vertices. Those that lie on
 * a path from another rank to another rank become the nodes of a smaller, distributed graph. */
#pragma once

#include "compute/forward_backward.h"
#include "compute/tarjan.h"

/* Collective. `least` has a number for each local component, which becomes the least of all in the
 * same strong component. If `giant` is not a whole component, its vertices are in the local
 * components, and become one node. */
MUST_CHECK bool condensation_join(Engine *engine, const Adjacency *rows,
                                  const GiantComponent *giant, const LocalComponents *local,
                                  int64_t *least);
