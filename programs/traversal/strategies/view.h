/* The passes of strategies that hide a part of the graph, by a test after each step that reaches an
 * element or a vertex property. Both are local. */
#pragma once

#include "programs/traversal/strategy.h"

MUST_CHECK bool view_subgraph(const Strategy *strategy, Traversal *traversal);

/* PartitionStrategy, which also puts what the traversal adds into the write partition. */
MUST_CHECK bool view_partition(const Strategy *strategy, Traversal *traversal);
