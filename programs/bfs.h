/* Breadth-first search, direction-optimising (Beamer, Asanović and Patterson, 2012). */
#pragma once

#include "programs/algorithm.h"

/* Collective. Answers with a column of longs or doubles: the hops from the nearest of `ids`, along
 * `direction`, for the vertices that are reached. */
MUST_CHECK bool bfs_answer(Engine *engine, const Settings *settings, const char *column,
                           ValueType type, Answer *answer);

/* Local. Adds the memory of bfs_answer to an estimate. */
MUST_CHECK bool bfs_estimate(MemoryEstimate *estimate, const Settings *settings);
