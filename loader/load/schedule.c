#include "loader/load/schedule.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/threads.h"

/* The memory that working on a shard takes, besides the columns of its records. */
enum {
    BYTES_PER_VERTEX = 128,
    BYTES_PER_EDGE = 32,
    BYTES_PER_ID = 64,
    BYTES_PER_STORED_ELEMENT = 96, /* If records may update it. */
    BYTES_FOR_WRITING = 4 << 20,
};

enum {
    SHARDS_PER_LANE = 4 /* Between two exchanges, if there is memory to spare. */
};

static bool spill_shard(Load *load, LoadShard *shard, Arena *scratch) {
    (void)scratch;
    return !spill_is_due(load->spill) ||
           (shuffle_spill(load->arriving[KIND_VERTEX], shard->number) &&
            shuffle_spill(load->arriving[KIND_EDGE], shard->number) &&
            shuffle_spill(load->by_source, shard->number) && load_spill_ids(shard));
}

static bool run_lane(void *job, size_t lane, int thread) {
    (void)thread;
    Load *load = job;
    for (size_t index = load->next++; index < load->end; index = load->next++) {
        TRY(cancellation_poll(arena_context(load->arena)) &&
            load->task(load, &load->shards[index], load->scratches[lane]));
    }
    return true;
}

static bool run_range(Load *load, ShardTask *task, size_t begin, size_t end) {
    load->task = task;
    load->next = begin;
    load->end = SMALLER(end, load->shard_count);
    return threads_run(arena_context(load->arena), load->lanes, run_lane, load);
}

bool load_run_shards(Load *load, ShardTask *task) {
    return run_range(load, task, 0, load->shard_count);
}

size_t load_estimate_targets(const Load *load, const LoadShard *shard) {
    ShardSize vertices = shuffle_shard_size(load->arriving[KIND_VERTEX], shard->number);
    ShardSize edges = shuffle_shard_size(load->arriving[KIND_EDGE], shard->number);
    bool updates = vertices.rows && load->options.mode != LOAD_INSERT;
    size_t stored = vertices.rows + edges.rows ? load_stored_rows(shard, KIND_VERTEX) : 0;
    size_t created = load->options.dangling == DANGLING_CREATE ? edges.rows : 0;
    return stored * (BYTES_PER_ID + updates * BYTES_PER_STORED_ELEMENT) + 2 * vertices.bytes +
           vertices.rows * BYTES_PER_VERTEX + 2 * edges.bytes + created * BYTES_PER_ID;
}

size_t load_estimate_sources(const Load *load, const LoadShard *shard) {
    ShardSize edges = shuffle_shard_size(load->by_source, shard->number);
    bool updates = edges.rows && load->options.mode != LOAD_INSERT;
    size_t known = commit_next_place(load->commit, KIND_VERTEX, shard->number);
    size_t created = load->options.dangling == DANGLING_CREATE ? edges.rows : 0;
    return (known + created) * BYTES_PER_ID + 2 * edges.bytes + edges.rows * BYTES_PER_EDGE +
           (updates ? load_stored_rows(shard, KIND_EDGE) * BYTES_PER_STORED_ELEMENT : 0);
}

size_t load_estimate_orienting(const Load *load, const LoadShard *shard) {
    ShardSize edges = reorienting_bulk(load->reorienting, shard->number);
    return 2 * edges.bytes + edges.rows * BYTES_PER_STORED_ELEMENT;
}

bool load_plan_lanes(Load *load, ShardEstimate *estimate) {
    Context *context = arena_context(load->arena);
    size_t largest = 1;
    for (size_t i = 0; i < load->shard_count; i++) {
        largest = LARGER(largest, estimate(load, &load->shards[i]));
    }
    size_t limit = context->budget.limit;
    size_t room = limit / 4 * 3;
    load->lanes = LARGER(1, SMALLER(room / largest, (size_t)context->threads));
    load->has_spare_memory = load->lanes * largest < limit / 4;
    load->spill->threshold = SMALLER(limit / 2, room - SMALLER(room, load->lanes * largest));
    for (size_t lane = 0; lane < (size_t)context->threads; lane++) {
        TRY(load->scratches[lane] || (load->scratches[lane] = arena_unshared(load->arena)));
    }
    TRY(!spill_is_due(load->spill) || load_run_shards(load, spill_shard));

    Reducer most = {REDUCE_MAX, .word = largest};
    TRY(cluster_reduce(context, &most, 1));
    load->least_memory = most.word + BYTES_FOR_WRITING;
    return true;
}

bool load_run_in_rounds(Load *load, ShardTask *task) {
    size_t round = load->lanes * (load->has_spare_memory ? SHARDS_PER_LANE : 1);
    Reducer more = {REDUCE_OR, .word = true};
    for (size_t begin = 0; more.word; begin += round) {
        more.word = begin + round < load->shard_count;
        TRY(run_range(load, task, begin, begin + round) && shuffle_deliver(load->by_source));
        TRY(!load->has_direct_edges || shuffle_deliver(load->arriving[KIND_EDGE]));
        TRY(!load->reorienting || reorienting_deliver(load->reorienting));
        TRY(!load->shared_ids || shuffle_deliver(load->shared_ids->by_id));
        TRY(cluster_reduce(arena_context(load->arena), &more, 1));
    }
    return true;
}
