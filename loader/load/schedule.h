/* Runs a stage of a load over this rank's shards, on as many threads as memory allows. */
#pragma once

#include "loader/load/state.h"

/* Local. The bytes that a stage needs for one shard. */
typedef size_t ShardEstimate(const Load *load, const LoadShard *shard);

/* For the stages that resolve targets, resolve sources, and orient undirected edges. */
size_t load_estimate_targets(const Load *load, const LoadShard *shard);
size_t load_estimate_sources(const Load *load, const LoadShard *shard);
size_t load_estimate_orienting(const Load *load, const LoadShard *shard);

/* Collective. Opens as many lanes as the largest shard allows, and spills waiting records if the
 * lanes need their memory. */
MUST_CHECK bool load_plan_lanes(Load *load, ShardEstimate *estimate);

/* Local. Runs a task that sends no rows to other ranks. */
MUST_CHECK bool load_run_shards(Load *load, ShardTask *task);

/* Collective. Runs a task that does send rows. They are delivered after every few shards, so that
 * they do not pile up. */
MUST_CHECK bool load_run_in_rounds(Load *load, ShardTask *task);
