/* Going through a whole version. Each rank takes the shards that it would write, and its threads
 * share them. The functions are for all ranks to call, and local unless they say otherwise. */
#pragma once

#include "store/shuffle.h"
#include "store/snapshot.h"

/* `scratch` is cleared after each call. */
typedef bool ShardVisitor(void *job, uint32_t shard, Arena *scratch);
typedef bool PartVisitor(void *job, const Part *part, Arena *scratch);

MUST_CHECK bool scan_shards(const Snapshot *snapshot, ShardVisitor *visitor, void *job);

/* Collective. Like scan_shards, for a visitor that adds rows to a shuffle. The shuffle is delivered
 * after every few shards, so that rows for other ranks do not pile up. */
MUST_CHECK bool scan_shards_sending(const Snapshot *snapshot, ShardVisitor *visitor, void *job,
                                    Shuffle *shuffle);

/* Visits the added parts of a kind. */
MUST_CHECK bool scan_parts(const Snapshot *snapshot, ElementKind kind, PartVisitor *visitor,
                           void *job);
