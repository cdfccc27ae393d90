/* Where there are many labels with few records each, a shard gets a row or two of a label, and
 * handling those apart would cost more than the rows do. So such records travel together, each with
 * its label under FACET_LABEL, until a stage needs them by label. Everything here is local. */
#pragma once

#include "store/shuffle.h"

/* The label under which pooled rows travel. No real label is empty, so they sort first in a
 * shard. */
#define POOLED_LABEL ""

static inline bool rows_are_pooled(const LabelledRows *rows) {
    return !*rows->label;
}

/* Moves each pooled row to the group of its label, ahead of that group's own rows. The groups stay
 * sorted by label. */
MUST_CHECK bool pooled_rows_split(Arena *arena, ShardRows *records);
