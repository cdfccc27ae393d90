/* The state of a load, shared by load.c, which takes the records in, stages.c, which stores them,
 * and schedule.c, which decides how many shards are worked on at once. */
#pragma once

#include "loader/dense_ids.h"
#include "loader/load/cells.h"
#include "loader/load/orientation.h"
#include "loader/load/reverses.h"
#include "loader/load/shard.h"
#include "loader/load/shared_ids.h"

typedef bool ShardTask(Load *load, LoadShard *shard, Arena *scratch);

struct Load {
    Arena *arena;
    Commit *commit;
    LoadReport *report;
    LoadOptions options;
    Appender **appenders; /* By thread. */
    Spill *spill;
    Shuffle *arriving[ELEMENT_KINDS]; /* Vertices by id, and edges by the id of their target. */
    Shuffle *by_source;
    bool has_direct_edges; /* Appenders may have sent edges to `by_source`; see dense_ids.h. */
    KeyReadings readings[ELEMENT_KINDS];
    Dictionary undirected; /* The undirected labels among those of the records. */

    /* The optional stages, each NULL unless it is needed. */
    DenseIdMap *dense_ids;
    Reverses *reverses;
    Reorienting *reorienting;
    SharedIds *shared_ids;

    LoadShard *shards; /* The shards that this rank writes. */
    size_t shard_count;

    /* A lane works on one shard at a time. There is one for each thread, or as many as fit in
     * memory. */
    size_t lanes;
    bool has_spare_memory;
    size_t least_memory; /* For one lane, on the rank that needs most. */
    Arena **scratches;   /* By lane. */
    ShardTask *task;     /* The stage that is running... */
    atomic_size_t next;  /* ...and the range of `shards` that no lane has begun. */
    size_t end;
};

/* Collective, once all records are in. Runs every stage over this rank's shards. */
MUST_CHECK bool load_store_shards(Load *load);
