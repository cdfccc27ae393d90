/* A dense superstep in which the messages are counts, such as the bulks of traversers.
 *
 * It does what a flow with COMBINE_SUM does, and is faster in two ways that only whole numbers
 * allow. Counts are narrowed to the bytes that the largest needs, so that more of them stay in the
 * caches. And one running sum passes over the edges of many rows without a branch at their ends; a
 * row's sum is then a difference. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/engine.h"

/* Collective, and one superstep. Replaces the count of each owned vertex by the sum of those that
 * reach it along the edge selection. Sums wrap. No count on any rank may be more than `most`, which
 * must fit 32 bits. It needs edge_selection_can_reverse, and a selection without labels. */
MUST_CHECK bool count_spmv_extend(Engine *engine, const EdgeSelection *selection, uint64_t most,
                                  uint64_t *counts);

/* Collective, and one superstep. Like count_spmv_extend, where it matters only whether a count is
 * 0. Sums are capped at 1, so a vertex stops at the first edge by which something reaches it. It
 * needs edge_selection_can_reverse. */
MUST_CHECK bool count_spmv_reach(Engine *engine, const EdgeSelection *selection, uint64_t *counts);

/* Collective. For each owned vertex, the edges of the edge selection that lead to it from a vertex
 * whose count is 0. It costs what those edges cost, and a scan of the counts. */
MUST_CHECK uint64_t *count_spmv_missing(Engine *engine, const EdgeSelection *selection,
                                        const uint64_t *counts);
