/* Rewriting a version without what later commits have patched, deleted or dropped. */
#pragma once

#include "store/commit.h"

/* Collective. Fills a commit that has nothing else in it with the graph of its base: a segment for
 * each rank, and no patches. Every element keeps its place, and so its uuid and its id. */
MUST_CHECK bool compact_graph(Commit *commit);

/* Collective. Like compact_graph, for the segments from a version on. Their patches and deletions
 * of older elements stay, except for those that later ones have overruled. */
MUST_CHECK bool compact_from(Commit *commit, uint64_t version);
