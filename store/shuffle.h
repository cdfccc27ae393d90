/* Partitions rows by shard, and sends each shard's rows to the rank that writes it. Rows wait
 * packed, at a few bytes a value, and are unpacked a shard at a time. */
#pragma once

#include "base/spill_buffer.h"
#include "partition/sharding.h"
#include "store/rows.h"

typedef struct Shuffle Shuffle;

typedef struct LabelledRows {
    const char *label;
    Rows rows;
} LabelledRows;

typedef VECTOR(LabelledRows) ShardRows;

/* Local. Sorts a shard's groups of rows by label. */
MUST_CHECK bool shard_rows_sort(Arena *arena, ShardRows *rows);

/* Without a `spill`, the rows always wait in memory. */
MUST_CHECK Shuffle *shuffle_open(Arena *arena, Sharding sharding, Spill *spill);

/* Local. The shard of the vertex id that each row has under `facet`. A row without one goes by its
 * origin. */
MUST_CHECK bool shuffle_route(Arena *arena, Sharding sharding, const Rows *rows, Facet facet,
                              uint32_t **shards);

/* Local, from any thread. Sends each row towards `shards[row]`, or drops it if that is NOT_FOUND.
 */
MUST_CHECK bool shuffle_add(Shuffle *shuffle, const char *label, const Rows *rows,
                            const uint32_t *shards);

/* Collective. Delivers what has been added since the last time. */
MUST_CHECK bool shuffle_deliver(Shuffle *shuffle);

/* How much has reached a shard. */
typedef struct ShardSize {
    uint64_t rows;
    uint64_t bytes; /* Of their columns, once they are taken. */
} ShardSize;

/* Local. */
ShardSize shuffle_shard_size(const Shuffle *shuffle, uint32_t shard);

/* Local, from any thread. Moves what has reached a shard to the spill. */
MUST_CHECK bool shuffle_spill(Shuffle *shuffle, uint32_t shard);

/* Local, from any thread. Moves what has reached a shard into `arena`, in the order of its labels.
 * The rows that one thread added keep their order; nothing else about the order is promised. */
MUST_CHECK bool shuffle_take(Shuffle *shuffle, uint32_t shard, Arena *arena, ShardRows *taken);

/* Like shuffle_take, but the rows also stay in the shuffle, in memory. */
MUST_CHECK bool shuffle_peek(Shuffle *shuffle, uint32_t shard, Arena *arena, ShardRows *taken);
