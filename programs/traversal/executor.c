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
    MOVES_PER_BATCH = 16,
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
static Outlook look_from(const SubplanState *subplan_state, size_t first) {
    Outlook outlook = {true};
    bool harmless = true; /* No operator so far has effects. */
    bool clear = true;    /* Also, all so far are streaming, and in the same scope. */
    for (;;) {
        for (size_t i = first; i < subplan_state->count; i++) {
            const OperatorState *run = &subplan_state->runs[i];
            unsigned traits = run->op->kind->traits;
            harmless &= !run->op->effects;
            clear &= harmless;
            outlook.wanted &= !(harmless && run->satisfied);
            outlook.satisfied |= run->satisfied;
            outlook.hurried |= clear && (traits & OPERATOR_STOPS);
            outlook.watched |= (traits & (OPERATOR_STOPS | OPERATOR_WATCHES)) != 0;
            outlook.chooser = !outlook.chooser && clear && run->choosy ? run : outlook.chooser;
            clear &= run->op->passes;
        }
        const OperatorState *owner = subplan_state->owner;
        if (!owner) {
            return outlook;
        }
        harmless &= !owner->op->effects;
        clear &= owner->op->passes && owner->subplan_state->scope == subplan_state->scope;
        subplan_state = owner->subplan_state;
        first = (size_t)(owner - subplan_state->runs) + 1;
    }
}

Outlook run_outlook(const OperatorState *run) {
    return look_from(run->subplan_state, (size_t)(run - run->subplan_state->runs) + 1);
}

typedef struct Pending {
    OperatorState *run;
    Expansion expansion;
} Pending;

typedef struct Finished {
    size_t piece;
    Batch *batch;
} Finished;

/* What one thread is in the middle of. It lasts from round to round. */
typedef struct Worker {
    Arena *arena;
    VECTOR(Pending) pending;
    size_t piece;
    size_t pieces_taken;
    VECTOR(Finished) finished;
    size_t collected;
    uint64_t rows;
    char padding[64];
} Worker;

typedef struct Pipeline {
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
    Worker *workers;
    size_t quota; /* How many batches each worker may finish in this round. */
} Pipeline;

/* `kept` is the batch's size after its last compaction. Waiting until that has doubled keeps the
 * cost linear. */
static bool compact_if_grown(const Pipeline *pipeline, Worker *worker, Batch **batch,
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
static bool carry(const Pipeline *pipeline, OperatorState *run, Batch *batch, int thread) {
    Worker *worker = &pipeline->workers[thread];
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
        return VECTOR_PUSH(worker->arena, &worker->pending, (Pending){run, {batch}});
    }
    if (batch->count && takes_waves(run)) {
        return VECTOR_PUSH(worker->arena, &worker->finished, (Finished){worker->piece, batch});
    }
    TRY(batch->count == 0 || kind->absorb(run, batch, thread));
    batch_release(batch);
    return true;
}

static bool resume(const Pipeline *pipeline, int thread) {
    Worker *worker = &pipeline->workers[thread];
    Pending *pending = &worker->pending.items[worker->pending.count - 1];
    OperatorState *run = pending->run;
    Batch *output;
    profile_switch(pipeline->profile, thread, run->op);
    TRY(run->op->kind->expand(run, &pending->expansion, thread, &output));
    if (pending->expansion.row >= pending->expansion.input->count) {
        batch_release(pending->expansion.input);
        worker->pending.count--;
    }
    return carry(pipeline, run + 1, output, thread);
}

static size_t quota_now(const Pipeline *pipeline) {
    const Context *context = pipeline->context;
    return !pipeline->repeatable && budget_used(context) > context->budget.limit / 2
               ? 1
               : pipeline->quota;
}

/* A repeatable plan must not depend on the memory in use, so a small limit makes all its waves
 * small. */
static size_t largest_quota(const Pipeline *pipeline, LaneSet lanes) {
    const Context *context = pipeline->context;
    size_t most = lanes & LANE(LANE_PATH) ? WAVE_BATCHES_WITH_PATHS : WAVE_BATCHES;
    size_t rows = context->budget.limit / BUDGET_PER_ROW / (size_t)context->threads;
    return pipeline->repeatable ? SMALLER(most, rows / context->chunk_sizes.batch_rows + 1) : most;
}

/* The piece that falls to a worker next, if pieces are taken in turn. */
static size_t piece_in_turn(const Pipeline *pipeline, size_t index) {
    return index + pipeline->workers[index].pieces_taken * (size_t)pipeline->context->threads;
}

static bool work(void *job, size_t index, int unused) {
    (void)unused;
    Pipeline *pipeline = job;
    Worker *worker = &pipeline->workers[index];
    TRY(worker->arena || (worker->arena = arena_child(pipeline->arena)));
    /* Workers that take pieces in turn get equally many in a round, so that waves keep the order of
     * the pieces. */
    size_t enough_pieces = pipeline->repeatable ? worker->pieces_taken + pipeline->quota : SIZE_MAX;
    for (size_t moves = 0;
         moves < pipeline->quota * MOVES_PER_BATCH && cancellation_poll(pipeline->context);
         moves++) {
        if (worker->finished.count >= quota_now(pipeline)) {
            break;
        }
        if (worker->pending.count) {
            TRY(resume(pipeline, (int)index));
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
        TRY(carry(pipeline, pipeline->first, batch, (int)index));
    }
    profile_switch(pipeline->profile, (int)index, NULL);
    return true;
}

/* How many workers, from the first on, it takes to cover all that is left to do. */
static size_t workers_needed(const Pipeline *pipeline) {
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
static bool collect_wave(Pipeline *pipeline, Batches *wave) {
    for (wave->count = 0;;) {
        Worker *earliest = NULL;
        for (Worker *worker = pipeline->workers;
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
    for (Worker *worker = pipeline->workers;
         worker < pipeline->workers + pipeline->context->threads; worker++) {
        pipeline->first->subplan_state->executor->rows += worker->rows;
        worker->rows = worker->finished.count = worker->collected = 0;
    }
    return true;
}

static bool run_round(Pipeline *pipeline, Batches *wave, bool *more) {
    for (OperatorState *run = pipeline->first; run < pipeline->last; run++) {
        run->chooser = run->op->kind->expand ? run_outlook(run).chooser : NULL;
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
    Pipeline pipeline = {subplan_state->executor->context, .first = &subplan_state->runs[first],
                         .batch_source = batch_source, .profile = subplan_state->executor->profile,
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
    Outlook outlook = look_from(subplan_state, first);
    pipeline.quota = outlook.watched ? 1 : most;
    for (bool more = outlook.wanted; more; pipeline.quota = SMALLER(2 * pipeline.quota, most)) {
        TRY(run_round(&pipeline, &wave, &more));
        more = more && look_from(subplan_state, first).wanted;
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
    Executor *executor = subplan_state->executor;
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
    Executor executor = {plan, plan->context, plan->graph, profile};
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

static OperatorState *stand_in(const OperatorState *run, bool leaves_scope) {
    SubplanState *outermost = run->subplan_state;
    while (outermost->owner &&
           (leaves_scope || outermost->owner->subplan_state->scope == outermost->scope)) {
        outermost = outermost->owner->subplan_state;
    }
    VECTOR_EACH(lasting, &outermost->lasting) {
        if ((*lasting)->op == run->op) {
            return *lasting;
        }
    }
    OperatorState *lasting;
    if (!ALLOCATE(outermost->arena, lasting, 1) ||
        !VECTOR_PUSH(outermost->arena, &outermost->lasting, lasting)) {
        return NULL;
    }
    *lasting = (OperatorState){run->op,      run->settings, outermost,
                               run->context, run->graph,    outermost->arena};
    return lasting;
}

OperatorState *run_lasting(OperatorState *run) {
    return stand_in(run, false);
}

OperatorState *run_enduring(OperatorState *run) {
    return stand_in(run, true);
}
