/* Turns what an algorithm found into rows, by the parameters that all algorithms take. */
#pragma once

#include "loader/results.h"
#include "programs/algorithm.h"

/* Collective. Applies `size` and `min_size` to an answer whose first column names communities. */
MUST_CHECK bool answer_size_communities(Engine *engine, const Settings *settings, Answer *answer);

/* Local. Adds the memory of answer_size_communities to an estimate. */
void answer_estimate_sizes(MemoryEstimate *estimate, const Settings *settings);

/* Collective. Writes the rows, in order and up to the limit. */
MUST_CHECK bool answer_print(Engine *engine, const Settings *settings, const Answer *answer,
                             Results *results);

/* Collective. Narrows the answer's members to the vertices of the rows that answer_print would
 * write. */
MUST_CHECK bool answer_limit(Engine *engine, const Settings *settings, Answer *answer);

/* Local. The memory of printing the rows or, unless `prints`, of storing them. */
MUST_CHECK bool answer_estimate(MemoryEstimate *estimate, const Settings *settings, bool prints);
