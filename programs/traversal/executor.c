#include "programs/traversal/executor.h"

#include "base/budget.h"
#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/threads.h"
#include "programs/traversal/profile.h"

/* A round makes one wave. If a limit may be met soon, the first round makes one batch in each
 * thread, and that doubles up to WAVE_BATCHES. */
enum {
    WAVE_BATCHES = 16,
    WAVE_BATCHES_WITH_PATHS = 4,
    /* A round also ends after this many calls for each batch of its quota, however few rows came of
     * them. */
    CALLS_PER_BATCH = 16,
    BUDGET_PER_ROW =
        /* The bytes allowed for each row of a wave in a repeatable plan, which must not measure the
         * memory in use. */
        2048,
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

static bool make_slice(const void *source, size_t piece, Arena *parent, Batch **batch) {
    const Batch *rows = source;
    size_t stride = arena_context(parent)->chunk_sizes.batch_rows;
    return (*batch = batch_slice(parent, rows, piece * stride,
                                 SMALLER(stride, rows->count - piece * stride)));
}

BatchSource batch_source_of_rows(const Context *context, const Batch *rows) {
    return (BatchSource){divide_up(rows->count, context->chunk_sizes.batch_rows), make_slice, rows};
}

static bool make_view(const void *source, size_t piece, Arena *parent, Batch **batch) {
    const Batch *whole = ((const Batches *)source)->items[piece];
    return (*batch = batch_slice(parent, whole, 0, whole->count));
}

BatchSource batch_source_of_wave(const Batches *wave) {
    return (BatchSource){wave->count, make_view, wave};
}

/* Looks at the operators from `first` on, and then at those after the subplan's owner, to the end
 * of the plan. */
static Downstream subplan_downstream(const SubplanState *subplan_state, size_t first) {
    Downstream downstream = {true};
    bool no_effects = true; /* No operator so far has effects. */
    bool direct = true;     /* Also, all so far are streaming, and in the same scope. */
    for (;;) {
        for (size_t i = first; i < subplan_state->count; i++) {
            const OperatorState *run = &subplan_state->runs[i];
            unsigned traits = run->op->kind->traits;
            no_effects &= !run->op->effects;
            direct &= no_effects;
            downstream.wanted &= !(no_effects && run->satisfied);
            downstream.satisfied |= run->satisfied;
            downstream.may_stop_early |= direct && (traits & OPERATOR_STOPS);
            downstream.order_matters |= (traits & (OPERATOR_STOPS | OPERATOR_ORDER_SENSITIVE)) != 0;
            downstream.pruner =
                !downstream.pruner && direct && run->prunes ? run : downstream.pruner;
            direct &= run->op->streams;
        }
        const OperatorState *owner = subplan_state->owner;
        if (!owner) {
            return downstream;
        }
        no_effects &= !owner->op->effects;
        direct &= owner->op->streams && owner->subplan_state->scope == subplan_state->scope;
        subplan_state = owner->subplan_state;
        first = (size_t)(owner - subplan_state->runs) + 1;
    }
}

Downstream run_downstream(const OperatorState *run) {
    return subplan_downstream(run->subplan_state, (size_t)(run - run->subplan_state->runs) + 1);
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

bool run_emit_source(OperatorState *run, BatchSource batch_source) {
    return subplan_push(run->subplan_state, (size_t)(run - run->subplan_state->runs) + 1,
                        batch_source);
}

bool subplan_finish(SubplanState *subplan_state, size_t first) {
    Profile *profile = subplan_state->executor->profile;
    for (OperatorState *run = subplan_state->runs + first;
         run < subplan_state->runs + subplan_state->count; run++) {
        const Operator *former = profile_switch(profile, PROFILE_COLLECTIVE, run->op);
        TRY(!run->op->kind->finish || run->op->kind->finish(run));
        profile_switch(profile, PROFILE_COLLECTIVE, former);
    }
    return true;
}

static bool open_runs(SubplanState *subplan_state, const Subplan *subplan) {
    StepExecutor *executor = subplan_state->executor;
    subplan_state->count = subplan->operators.count;
    TRY(ALLOCATE(subplan_state->arena, subplan_state->runs, subplan_state->count));
    for (size_t i = 0; i < subplan_state->count; i++) {
        const Operator *op = subplan->operators.items[i];
        subplan_state->runs[i] = (OperatorState){op,
                                                 op->settings,
                                                 subplan_state,
                                                 executor->context,
                                                 executor->graph,
                                                 subplan_state->arena};
    }
    for (OperatorState *run = subplan_state->runs; run < subplan_state->runs + subplan_state->count;
         run++) {
        TRY(!run->op->kind->open || run->op->kind->open(run));
    }
    return true;
}

static SubplanState *new_subplan_state(OperatorState *owner, Scope *scope, void *closure) {
    const SubplanState *outer = owner->subplan_state;
    Arena *arena = arena_child(owner->arena);
    SubplanState *subplan_state;
    if (!arena || !ALLOCATE(arena, subplan_state, 1)) {
        return NULL;
    }
    *subplan_state = (SubplanState){
        outer->executor, arena, owner, closure, scope ? scope : outer->scope, outer->loop};
    return subplan_state;
}

SubplanState *subplan_open(OperatorState *owner, const Subplan *subplan, Scope *scope,
                           void *closure) {
    SubplanState *subplan_state = new_subplan_state(owner, scope, closure);
    return subplan_state && open_runs(subplan_state, subplan) ? subplan_state : NULL;
}

SubplanState *subplan_open_level(OperatorState *owner, const Subplan *subplan, int64_t level) {
    SubplanState *subplan_state = new_subplan_state(owner, NULL, NULL);
    Loop *loop;
    if (!subplan_state || !ALLOCATE(subplan_state->arena, loop, 1)) {
        return NULL;
    }
    *loop = (Loop){owner->op->step, level, subplan_state->loop};
    subplan_state->loop = loop;
    return open_runs(subplan_state, subplan) ? subplan_state : NULL;
}

bool subplan_run_root(SubplanState *subplan_state) {
    Batch start = {.count = subplan_state->scope->count,
                   .bulks = (uint64_t[]){1},
                   LANE(LANE_OBJECT),
                   {&NULL_VALUE}};
    return subplan_push(subplan_state, 0,
                        batch_source_of_rows(subplan_state->executor->context, &start)) &&
           subplan_finish(subplan_state, 0);
}

bool executor_run(const Plan *plan, Profile *profile) {
    StepExecutor executor = {plan, plan->context, plan->graph, profile};
    Scope whole = {plan->context->rank == 0};
    SubplanState root = {&executor, .scope = &whole};
    TRY((root.arena = arena_child(plan->arena)) && open_runs(&root, plan->root));
    TRY(subplan_run_root(&root));
    arena_close(root.arena);
    return true;
}

bool run_parents(const OperatorState *run, Arena *arena, Indexes *numbers) {
    const SubplanState *subplan_state = run->subplan_state;
    *numbers = (Indexes){0};
    TRY(VECTOR_RESERVE(arena, numbers, subplan_state->scope->count));
    for (uint32_t number = 0; number < subplan_state->scope->count; number++) {
        if (!subplan_state->entered || bitmap_has(subplan_state->entered, number)) {
            numbers->items[numbers->count++] = number;
        }
    }
    return true;
}

static OperatorState *find_shared_run(const OperatorState *run, bool leaves_scope) {
    SubplanState *outermost = run->subplan_state;
    while (outermost->owner &&
           (leaves_scope || outermost->owner->subplan_state->scope == outermost->scope)) {
        outermost = outermost->owner->subplan_state;
    }
    VECTOR_EACH(shared, &outermost->shared) {
        if ((*shared)->op == run->op) {
            return *shared;
        }
    }
    OperatorState *shared;
    if (!ALLOCATE(outermost->arena, shared, 1) ||
        !VECTOR_PUSH(outermost->arena, &outermost->shared, shared)) {
        return NULL;
    }
    *shared = (OperatorState){run->op,      run->settings, outermost,
                              run->context, run->graph,    outermost->arena};
    return shared;
}

OperatorState *run_shared_in_scope(OperatorState *run) {
    return find_shared_run(run, false);
}

OperatorState *run_shared_in_statement(OperatorState *run) {
    return find_shared_run(run, true);
}
