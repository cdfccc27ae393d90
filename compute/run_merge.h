/* Merges sorted runs of rows. Of equal rows, that of the earlier run goes first. Everything here is
 * local. */
#pragma once

#include "compute/ordering.h"
#include "compute/row_buffer.h"

typedef struct RunMerge RunMerge;

/* No run may be empty. The merge holds one packed batch of each unpacked, and closes a run's arena
 * when it has taken the last. */
MUST_CHECK RunMerge *run_merge_open(Arena *arena, Ordering ordering, LaneSet lanes,
                                    RowBuffer *const *runs, size_t count);

/* At most `most` rows, for the caller to release, or NULL after the last. */
MUST_CHECK bool run_merge_next(RunMerge *merge, Arena *parent, size_t most, Batch **batch);
