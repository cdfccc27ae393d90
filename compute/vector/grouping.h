/* Aggregation by key on one rank, by all its threads. Everything here is local.
 *
 * Each thread first aggregates in a hash table that fits its cache, and flushes that into
 * partitions by hash, which are then merged in parallel. If the range of the keys is small compared
 * with the number of rows, a thread switches to an array that is indexed by key.
 *
 * Partitions that outgrow the spill allowance go to a file, and are merged a few at a time. A
 * partition that is too large to merge in memory is partitioned again, by another hash. */
#pragma once

#include "compute/vector/group_table.h"

typedef struct Grouping Grouping;

MUST_CHECK Grouping *grouping_open(Arena *parent, GroupLayout layout);

/* Frees the grouping, its spill file and the groups that it has listed. Accepts NULL. */
void grouping_close(Grouping *grouping);

/* Adds rows. Threads may call it at once, each with its own `worker` below the number of
 * threads. */
MUST_CHECK bool grouping_add(Grouping *grouping, const GroupInput *input, size_t worker);

/* Adds groups that another grouping has made, on all threads. */
MUST_CHECK bool grouping_add_groups(Grouping *grouping, const RecordBlocks *groups);

/* Ends the input. Unless `merged` is set, one key may get several records, which saves work if they
 * are to be merged elsewhere. */
MUST_CHECK bool grouping_finish(Grouping *grouping, bool merged);

/* Lists, in `arena`, as many of the next groups as there is room for; there may be none. The caller
 * releases each block before the next call. `*overflowed` is set if a sum of integers was too
 * large.
 */
MUST_CHECK bool grouping_next(Grouping *grouping, Arena *arena, RecordBlocks *groups,
                              bool *overflowed);

/* Whether all groups have been listed. */
bool grouping_is_drained(const Grouping *grouping);
