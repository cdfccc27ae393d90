/* Counts the edges that a load adds with an id that another edge has. The files of other systems
 * repeat ids, so that is no error. Ids meet at the shard of their hash, as one word each. The
 * functions that take a scratch arena are local, and any thread may call them. */
#pragma once

#include "store/shuffle.h"
#include "store/snapshot.h"

typedef struct SharedIds {
    const Snapshot *base;
    Shuffle *by_id; /* The caller delivers it. */
    _Atomic uint64_t count;
} SharedIds;

/* Local. */
MUST_CHECK SharedIds *shared_ids_open(Arena *arena, const Snapshot *base, Spill *spill);

MUST_CHECK bool shared_ids_send_added(SharedIds *shared, Arena *scratch, const ShardRows *added);

/* Sends the given ids of a shard's stored edges. It clears `scratch`. */
MUST_CHECK bool shared_ids_send_stored(SharedIds *shared, uint32_t shard, Arena *scratch);

/* Counts the repeats among the ids of a shard, once all have been delivered. */
MUST_CHECK bool shared_ids_count(SharedIds *shared, uint32_t shard, Arena *scratch);

/* Collective, once all shards have been counted. */
MUST_CHECK bool shared_ids_total(const SharedIds *shared, uint64_t *total);
