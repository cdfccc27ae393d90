/* The threads' side of the executor: carries batches through one pipeline, a wave at a time. */
#include "base/budget.h"
#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/threads.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/profile.h"

/* A round makes one wave. If a limit may be met soon, the first round makes one batch in each
 * thread, and that doubles up to WAVE_BATCHES. */
enum {
    WAVE_BATCHES = 16,
    WAVE_BATCHES_WITH_PATHS = 4,
    /* A round also ends after this many calls for each batch of its quota, however few rows came of
     * them. */
    CALLS_PER_BATCH = 16,
    /* The bytes allowed for each row of a wave in a repeatable plan, which must not measure the
     * memory in use. */
    BUDGET_PER_ROW = 2048,
};

/* Each operator leaves its arrays in a batch's arena, so a long pipeline compacts its batches. */
enum {
    COMPACTION_INTERVAL = 32, /* In operators. */
    /* Waste that is not worth compacting, for each row of a full batch. */
    SLACK_PER_ROW = 1024,
};

/* Whether a pipeline ends at the operator, which then gets whole waves. */
static bool takes_waves(const OperatorState *run) {
    return run->op->kind->take || ((run->op->kind->traits & OPERATOR_RACES) &&
                                   run->subplan_state->executor->plan->repeatable);
}

/* Hands a wave to an operator. One whose threads would race gets its batches in turn, on one
 * thread. */
static bool take_wave(OperatorState *run, const Batches *wave) {
    const OperatorKind *kind = run->op->kind;
    if (kind->take) {
        return kind->take(run, wave);
    }
    VECTOR_EACH(batch, wave) {
        TRY((kind->absorb ? kind->absorb : kind->transform)(run, *batch, 0));
        (*batch)->filled &= run->op->live;
    }
    return kind->absorb || run_emit(run, wave);
}

typedef struct PendingExpansion {
    OperatorState *run;
    Expansion expansion;
} PendingExpansion;

typedef struct FinishedBatch {
    size_t piece;
    Batch *batch;
} FinishedBatch;

/* What one thread is in the middle of. It lasts from round to round. */
typedef struct PipelineWorker {
    Arena *arena;
    VECTOR(PendingExpansion) pending;
    size_t piece;
    size_t pieces_taken;
    VECTOR(FinishedBatch) finished;
    size_t collected;
    uint64_t rows;
    char padding[64];
} PipelineWorker;

typedef struct StepPipeline {
    Context *context;
    Arena *arena;
    OperatorState *first;
    OperatorState *last; /* The operator that absorbs or takes, and so ends the pipeline. */
    BatchSource batch_source;
    Profile *profile;
    /* In a profile, the operator that is charged for making the batches. */
    const Operator *supplier;
    bool repeatable; /* Workers take pieces in turn, and not as they come free. */
    atomic_size_t next_piece;
    PipelineWorker *workers;
    size_t quota; /* How many batches each worker may finish in this round. */
} StepPipeline;

/* `kept` is the batch's size after its last compaction. Waiting until that has doubled keeps the
 * cost linear. */
static bool compact_if_grown(const StepPipeline *pipeline, PipelineWorker *worker, Batch **batch,
                             size_t *kept) {
    size_t slack = SLACK_PER_ROW * pipeline->context->chunk_sizes.batch_rows;
    if (arena_usage((*batch)->arena).bytes > 2 * *kept + slack) {
        TRY(batch_compact(worker->arena, batch));
        *kept = arena_usage((*batch)->arena).bytes;
    }
    return true;
}

/* Runs a batch through the transforms from `run` on, and hands it to the operator that expands,
 * takes or absorbs it. */
static bool run_transforms(const StepPipeline *pipeline, OperatorState *run, Batch *batch,
                           int thread) {
    PipelineWorker *worker = &pipeline->workers[thread];
    worker->rows += batch->count;
    profile_receive(pipeline->profile, thread, run->op, batch);
    size_t kept = 0;
    for (size_t done = 1; batch->count && run < pipeline->last && run->op->kind->transform;
         run++, done++) {
        TRY(run->op->kind->transform(run, batch, thread));
        batch->filled &= run->op->live;
        TRY(done % COMPACTION_INTERVAL || compact_if_grown(pipeline, worker, &batch, &kept));
        profile_receive(pipeline->profile, thread, run[1].op, batch);
    }
    const OperatorKind *kind = run->op->kind;
    if (batch->count && kind->expand) {
        return VECTOR_PUSH(worker->arena, &worker->pending, (PendingExpansion){run, {batch}});
    }
    if (batch->count && takes_waves(run)) {
        return VECTOR_PUSH(worker->arena, &worker->finished, (FinishedBatch){worker->piece, batch});
    }
    TRY(batch->count == 0 || kind->absorb(run, batch, thread));
    batch_release(batch);
    return true;
}

static bool continue_expansion(const StepPipeline *pipeline, int thread) {
    PipelineWorker *worker = &pipeline->workers[thread];
    PendingExpansion *pending = &worker->pending.items[worker->pending.count - 1];
    OperatorState *run = pending->run;
    Batch *output;
    profile_switch(pipeline->profile, thread, run->op);
    TRY(run->op->kind->expand(run, &pending->expansion, thread, &output));
    if (pending->expansion.row >= pending->expansion.input->count) {
        batch_release(pending->expansion.input);
        worker->pending.count--;
    }
    return run_transforms(pipeline, run + 1, output, thread);
}

static size_t quota_now(const StepPipeline *pipeline) {
    const Context *context = pipeline->context;
    return !pipeline->repeatable && budget_used(context) > context->budget.limit / 2
               ? 1
               : pipeline->quota;
}

/* A repeatable plan must not depend on the memory in use, so a small limit makes all its waves
 * small. */
static size_t largest_quota(const StepPipeline *pipeline, LaneSet lanes) {
    const Context *context = pipeline->context;
    size_t most = lanes & LANE(LANE_PATH) ? WAVE_BATCHES_WITH_PATHS : WAVE_BATCHES;
    size_t rows = context->budget.limit / BUDGET_PER_ROW / (size_t)context->threads;
    return pipeline->repeatable ? SMALLER(most, rows / context->chunk_sizes.batch_rows + 1) : most;
}

/* The piece that falls to a worker next, if pieces are taken in turn. */
static size_t piece_in_turn(const StepPipeline *pipeline, size_t index) {
    return index + pipeline->workers[index].pieces_taken * (size_t)pipeline->context->threads;
}

static bool work(void *job, size_t index, int unused) {
    (void)unused;
    StepPipeline *pipeline = job;
    PipelineWorker *worker = &pipeline->workers[index];
    TRY(worker->arena || (worker->arena = arena_child(pipeline->arena)));
    /* Workers that take pieces in turn get equally many in a round, so that waves keep the order of
     * the pieces. */
    size_t enough_pieces = pipeline->repeatable ? worker->pieces_taken + pipeline->quota : SIZE_MAX;
    for (size_t calls = 0;
         calls < pipeline->quota * CALLS_PER_BATCH && cancellation_poll(pipeline->context);
         calls++) {
        if (worker->finished.count >= quota_now(pipeline)) {
            break;
        }
        if (worker->pending.count) {
            TRY(continue_expansion(pipeline, (int)index));
            continue;
        }
        if (worker->pieces_taken == enough_pieces) {
            break;
        }
        worker->piece = pipeline->repeatable ? piece_in_turn(pipeline, index)
                                             : atomic_fetch_add_explicit(&pipeline->next_piece, 1,
                                                                         memory_order_relaxed);
        if (worker->piece >= pipeline->batch_source.pieces) {
            break;
        }
        worker->pieces_taken++;
        Batch *batch;
        profile_switch(pipeline->profile, (int)index, pipeline->supplier);
        TRY(pipeline->batch_source.make(pipeline->batch_source.source, worker->piece, worker->arena,
                                        &batch));
        TRY(run_transforms(pipeline, pipeline->first, batch, (int)index));
    }
    profile_switch(pipeline->profile, (int)index, NULL);
    return true;
}

/* How many workers, from the first on, it takes to cover all that is left to do. */
static size_t workers_needed(const StepPipeline *pipeline) {
    size_t threads = (size_t)pipeline->context->threads;
    size_t pieces = pipeline->batch_source.pieces;
    size_t needed =
        pipeline->repeatable ? 0 : pieces - SMALLER(pieces, (size_t)pipeline->next_piece);
    size_t last_busy = 0;
    for (size_t i = 0; i < threads; i++) {
        bool busy = pipeline->workers[i].pending.count ||
                    (pipeline->repeatable && piece_in_turn(pipeline, i) < pieces);
        needed += busy;
        last_busy = busy ? i + 1 : last_busy;
    }
    return SMALLER(LARGER(needed, last_busy), threads);
}

/* Merges the workers' finished batches into a wave, in the order of their pieces. */
static bool collect_wave(StepPipeline *pipeline, Batches *wave) {
    for (wave->count = 0;;) {
        PipelineWorker *earliest = NULL;
        for (PipelineWorker *worker = pipeline->workers;
             worker < pipeline->workers + pipeline->context->threads; worker++) {
            if (worker->collected < worker->finished.count &&
                (!earliest || worker->finished.items[worker->collected].piece <
                                  earliest->finished.items[earliest->collected].piece)) {
                earliest = worker;
            }
        }
        if (!earliest) {
            break;
        }
        TRY(VECTOR_PUSH(pipeline->arena, wave,
                        earliest->finished.items[earliest->collected].batch));
        earliest->collected++;
    }
    for (PipelineWorker *worker = pipeline->workers;
         worker < pipeline->workers + pipeline->context->threads; worker++) {
        pipeline->first->subplan_state->executor->rows += worker->rows;
        worker->rows = worker->finished.count = worker->collected = 0;
    }
    return true;
}

static bool run_round(StepPipeline *pipeline, Batches *wave, bool *more) {
    for (OperatorState *run = pipeline->first; run < pipeline->last; run++) {
        run->pruner = run->op->kind->expand ? run_downstream(run).pruner : NULL;
    }
    pipeline->supplier = profile_switch(pipeline->profile, PROFILE_COLLECTIVE, NULL);
    TRY(threads_run(pipeline->context, workers_needed(pipeline), work, pipeline) &&
        collect_wave(pipeline, wave));

    profile_switch(pipeline->profile, PROFILE_COLLECTIVE, pipeline->last->op);
    Reducer any[] = {{REDUCE_OR, .word = workers_needed(pipeline)},
                     {REDUCE_OR, .word = wave->count}};
    TRY(cluster_reduce(pipeline->context, any, LENGTH(any)));
    *more = any[0].word;
    TRY(!any[1].word || take_wave(pipeline->last, wave));
    VECTOR_EACH(batch, wave) {
        batch_release(*batch);
    }
    profile_switch(pipeline->profile, PROFILE_COLLECTIVE, pipeline->supplier);
    return true;
}

bool subplan_push(SubplanState *subplan_state, size_t first, BatchSource batch_source) {
    StepPipeline pipeline = {subplan_state->executor->context, .first = &subplan_state->runs[first],
                             .batch_source = batch_source,
                             .profile = subplan_state->executor->profile,
                             .repeatable = subplan_state->executor->plan->repeatable};
    LaneSet lanes = 0;
    for (pipeline.last = pipeline.first;
         !pipeline.last->op->kind->absorb && !takes_waves(pipeline.last); pipeline.last++) {
        lanes |= pipeline.last->op->live;
    }
    size_t most = largest_quota(&pipeline, lanes);
    TRY(pipeline.arena = arena_child(subplan_state->arena));
    TRY(ALLOCATE_ZEROED(pipeline.arena, pipeline.workers, (size_t)pipeline.context->threads));

    Batches wave = {0};
    Downstream downstream = subplan_downstream(subplan_state, first);
    pipeline.quota = downstream.order_matters ? 1 : most;
    for (bool more = downstream.wanted; more; pipeline.quota = SMALLER(2 * pipeline.quota, most)) {
        TRY(run_round(&pipeline, &wave, &more));
        more = more && subplan_downstream(subplan_state, first).wanted;
    }
    arena_close(pipeline.arena);
    return true;
}
