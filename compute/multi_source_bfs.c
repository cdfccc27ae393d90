#include "compute/multi_source_bfs.h"

#include "base/progress.h"

bool multi_source_bfs_open(Engine *engine, EdgeSelection selection, MultiSourceBfs *bfs) {
    selection.repeated = true;
    *bfs = (MultiSourceBfs){flow_open(engine, &COMBINE_OR, selection)};
    return bfs->flow && ALLOCATE_ZEROED(engine->arena, bfs->seen, engine->projection->owned) &&
           (bfs->arriving = engine_open_lists(engine)) &&
           (bfs->visiting = engine_open_lists(engine));
}

bool multi_source_bfs_keep(MultiSourceBfs *bfs, Checkpoint *checkpoint) {
    const Engine *engine = bfs->flow->engine;
    return flow_keep(bfs->flow, checkpoint) && checkpoint_keep_lists(checkpoint, bfs->visiting) &&
           CHECKPOINT_KEEP_VECTOR(checkpoint, &bfs->level) &&
           CHECKPOINT_KEEP(checkpoint, bfs->seen, engine->projection->owned) &&
           CHECKPOINT_KEEP(checkpoint, &engine->context->progress.done, 1);
}

static bool arrive(const MultiSourceBfs *bfs, VertexIndex vertex, uint64_t searches, int thread) {
    Arena *arena = bfs->flow->engine->arena;
    TRY(bfs->seen[vertex] || VECTOR_PUSH(arena, &bfs->visiting[thread].list, vertex));
    bfs->seen[vertex] |= searches;
    return VECTOR_PUSH(arena, &bfs->arriving[thread].list, vertex) &&
           flow_post(bfs->flow, thread, vertex, (Message){searches});
}

static bool close_level(MultiSourceBfs *bfs) {
    bfs->level.count = 0;
    return engine_take_lists(bfs->flow->engine, bfs->arriving, &bfs->level);
}

bool multi_source_bfs_begin(MultiSourceBfs *bfs, const VertexSample *sample, uint64_t first,
                            size_t count) {
    Context *context = bfs->flow->engine->context;
    if (first == 0) {
        progress_begin(context, "searching", PROGRESS_SHARE, sample->total);
    } else {
        progress_add(context, count);
    }

    bfs->visited.count = 0;
    TRY(engine_take_lists(bfs->flow->engine, bfs->visiting, &bfs->visited));
    VECTOR_EACH(vertex, &bfs->visited) {
        bfs->seen[*vertex] = 0;
    }
    uint64_t end = SMALLER(first + count, sample->before + sample->vertices.count);
    for (uint64_t source = LARGER(first, sample->before); source < end; source++) {
        TRY(arrive(bfs, sample->vertices.items[source - sample->before],
                   UINT64_C(1) << (source - first), 0));
    }
    return close_level(bfs);
}

static bool receive(void *job, Visit visit) {
    const MultiSourceBfs *bfs = job;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = bfs->flow->receivers.items[i];
        uint64_t searches = bfs->flow->inbox[vertex].word & ~bfs->seen[vertex];
        TRY(!searches || arrive(bfs, vertex, searches, visit.thread));
    }
    return true;
}

bool multi_source_bfs_advance(MultiSourceBfs *bfs, bool *ended) {
    Flow *flow = bfs->flow;
    uint64_t senders;
    TRY(flow_deliver(flow, &senders));
    *ended = senders == 0;
    return engine_visit(flow->engine, flow->receivers.count, receive, bfs, NULL, 0) &&
           close_level(bfs);
}
