#include "store/scan.h"

#include "base/cluster.h"
#include "base/progress.h"
#include "base/threads.h"

enum {
    SHARDS_PER_THREAD = 4 /* Shards that a thread visits between two deliveries. */
};

typedef struct StoreScan {
    Arena *arena;
    void *job;
    ShardVisitor *visit_shard;
    PartVisitor *visit_part;
    Indexes shards;
    VECTOR(const Part *) parts;
} StoreScan;

static bool visit(void *job, size_t index, int thread) {
    (void)thread;
    const StoreScan *scan = job;
    Arena *scratch;
    TRY(scratch = arena_child(scan->arena));
    TRY(scan->visit_part ? scan->visit_part(scan->job, scan->parts.items[index], scratch)
                         : scan->visit_shard(scan->job, scan->shards.items[index], scratch));
    arena_close(scratch);
    progress_add(arena_context(scan->arena), 1);
    return true;
}

static bool list_shards(const Snapshot *snapshot, StoreScan *scan) {
    const Context *context = arena_context(snapshot->arena);
    TRY(scan->arena = arena_child(snapshot->arena));
    for (uint32_t shard = 0; shard < snapshot->sharding.shards; shard++) {
        TRY(shard_writer(context, shard) != context->rank ||
            VECTOR_PUSH(scan->arena, &scan->shards, shard));
    }
    return true;
}

static bool run(StoreScan *scan, size_t count) {
    Context *context = arena_context(scan->arena);
    progress_begin(context, "scanning the store", PROGRESS_SHARE, count);
    bool visited = threads_run(context, count, visit, scan);
    progress_end(context);
    arena_close(scan->arena);
    return visited;
}

bool scan_shards(const Snapshot *snapshot, ShardVisitor *visitor, void *job) {
    StoreScan scan = {.job = job, .visit_shard = visitor};
    return list_shards(snapshot, &scan) && run(&scan, scan.shards.count);
}

bool scan_shards_sending(const Snapshot *snapshot, ShardVisitor *visitor, void *job,
                         Shuffle *shuffle) {
    Context *context = arena_context(snapshot->arena);
    StoreScan scan = {.job = job, .visit_shard = visitor};
    TRY(list_shards(snapshot, &scan));
    const Indexes own = scan.shards;
    Reducer round = {REDUCE_MIN, .word = (size_t)context->threads * SHARDS_PER_THREAD};
    TRY(cluster_reduce(context, &round, 1));
    progress_begin(context, "scanning the store", PROGRESS_SHARE, own.count);
    for (size_t done = 0; done < divide_up(snapshot->sharding.shards, (uint64_t)context->ranks);
         done += round.word) {
        size_t count = SMALLER(round.word, own.count - SMALLER(done, own.count));
        scan.shards.items = count ? own.items + done : NULL;
        TRY(threads_run(context, count, visit, &scan) && shuffle_deliver(shuffle));
    }
    progress_end(context);
    arena_close(scan.arena);
    return true;
}

bool scan_parts(const Snapshot *snapshot, ElementKind kind, PartVisitor *visitor, void *job) {
    StoreScan scan = {.job = job, .visit_part = visitor};
    TRY(list_shards(snapshot, &scan));
    VECTOR_EACH(shard, &scan.shards) {
        VECTOR_EACH(part, &snapshot->shards[kind][*shard].added) {
            TRY(VECTOR_PUSH(scan.arena, &scan.parts, part));
        }
    }
    return run(&scan, scan.parts.count);
}
