/* How many vertices have each label. */
#pragma once

#include "base/column.h"
#include "compute/memory_estimates.h"

/* Collective. For each owned vertex, how many vertices of all ranks have its value in `labels`.
 * One that has no value, or no bit in `members` unless that is NULL, is not counted and gets 0. */
MUST_CHECK bool community_sizes(Engine *engine, const Column *labels, const uint64_t *members,
                                int64_t *sizes);

/* Local. Assumes as many labels as vertices, which is the worst case. */
void estimate_community_sizes(MemoryEstimate *estimate);
