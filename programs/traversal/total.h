/* Sums that do not depend on the order of their terms, but for the rounding of reals. Integers add
 * up exactly, and the sum has the widest type among the terms, or the next that holds it.
 *
 * A total is one opaque value that can travel between ranks. It is absent at first, and is changed
 * in place, in `arena`. Errors point at `step`. Everything here is local. */
#pragma once

#include "programs/traversal/step.h"

/* Adds numbers, each as often as its bulk says, or once if `bulks` is NULL. Ignores nulls. */
MUST_CHECK bool total_add(const Step *step, Arena *arena, Value *total, const Value *terms,
                          const uint64_t *bulks, size_t count);

MUST_CHECK bool total_merge(const Step *step, Arena *arena, Value *total, Value other);

/* The sum and the mean are null if all terms were. */
MUST_CHECK bool total_sum(const Step *step, Arena *arena, Value total, Value *sum);
MUST_CHECK bool total_mean(const Step *step, Arena *arena, Value total, Value *mean);
