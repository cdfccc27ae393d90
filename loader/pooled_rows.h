/* Where there are many labels with few records each, a shard gets a row or two of a label, and
 * handling those apart would cost more than the rows do. So such records travel together, each with
 * its label under FACET_LABEL, until a stage needs them by label. Everything here is local. */
#pragma once

#include "store/shuffle.h"

/* What they travel as. No label is empty, so a shard gets these rows first. */
#define POOLED_LABEL ""

static inline bool rows_are_pooled(const LabelledRows *rows) {
    return !*rows->label;
}

/* Moves pooled rows, if there are any, before the other rows of their labels. The records stay in
 * the order of their labels. */
MUST_CHECK bool pooled_rows_split(Arena *arena, ShardRows *records);
