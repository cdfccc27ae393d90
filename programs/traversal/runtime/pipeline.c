#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/progress.h"
#include "base/threads.h"
#include "programs/traversal/runtime/physical_plan.h"

enum {
    WAVE_BATCHES = 32,      /* The size of a wave, in batches for each thread. */
    PIECES_PER_THREAD = 16, /* A small table is cut finer, since a few rows may lead to many. */
};

typedef struct VectorWorker {
    Frame *frames; /* One for the table, and one after each expansion. */
    size_t depth;  /* How many frames are being expanded. */
    bool idle;
    char padding[64];
} VectorWorker;

typedef struct VectorPipeline {
    Context *context;
    Arena *arena;
    const RecordTable *table;
    /* By frame: the first operator that runs on it. The operator before that is the expansion which
     * fills the frame. */
    VECTOR(VectorState *) firsts;
    VectorState *sink;
    ExpressionSet expressions;
    size_t piece_rows;
    uint64_t *first_pieces; /* The number of each block's first piece, and then the total. */
    VectorWorker *workers;
    size_t wave_rows;
    bool shows_progress;
    _Alignas(64) atomic_size_t next_piece;
    atomic_size_t absorbed;
} VectorPipeline;

static void count_rows(const VectorState *state, size_t rows) {
    if (state->op->rows) {
        atomic_fetch_add_explicit(state->op->rows, rows, memory_order_relaxed);
    }
}

/* Verifies that the planner has sent the rows to the rank that owns their key. */
VECTORISED static bool check_owner(const VectorState *state, Frame *frame) {
    const Numbering *numbering = state->execution->numbering;
    Code differences = 0;
    if (!state->op->at_owner || state->context->ranks == 1) {
        return true;
    }
    const Code *keys = frame_read(frame, state->op->key);
    for (size_t i = 0; i < frame->count; i++) {
        differences |= keys[i] ^ (Code)numbering->rank;
    }
    return numbering_owner(numbering, differences) == 0 ||
           fail(state->context, ERROR_INTERNAL, "\"%s\" got a vertex that rank %d does not own",
                state->op->kind->name, numbering->rank);
}

/* Runs a frame through its transforming operators, and then either begins to expand it or passes it
 * to the sink. */
static bool run_operators(VectorPipeline *pipeline, size_t index, size_t level) {
    VectorWorker *worker = &pipeline->workers[index];
    Frame *frame = &worker->frames[level];
    VectorState *state = pipeline->firsts.items[level];
    for (; frame->count && state->op->kind->transform; state++) {
        TRY(check_owner(state, frame) && state->op->kind->transform(state, frame, index));
        count_rows(state, frame->count);
    }
    if (frame->count == 0) {
        return true;
    }
    if (state == pipeline->sink) {
        if (state->op->kind->drain) {
            atomic_fetch_add_explicit(&pipeline->absorbed, frame->count, memory_order_relaxed);
        }
        return (!state->op->relation || check_owner(state, frame)) &&
               state->op->kind->absorb(state, frame, index);
    }
    frame->next_row = 0;
    worker->depth = level + 1;
    return check_owner(state, frame) && state->op->kind->expand(state, frame, index);
}

static void expand(const VectorPipeline *pipeline, size_t index) {
    VectorWorker *worker = &pipeline->workers[index];
    Frame *frame = &worker->frames[worker->depth];
    VectorState *state = pipeline->firsts.items[worker->depth] - 1;
    const VectorOperator *op = state->op;
    if (op->kind->produce) {
        op->kind->produce(state, frame, index);
    } else {
        frame_expand(frame, vector_rows(pipeline->context), op->result);
        frame->ascending = op->relation && expressions_have(frame->parent->ascending, op->key)
                               ? ONLY(op->result)
                               : 0;
    }
    count_rows(state, frame->count);
}

static bool take_piece(VectorPipeline *pipeline, Frame *frame) {
    const RecordBlocks *blocks = &pipeline->table->blocks;
    size_t piece = atomic_fetch_add_explicit(&pipeline->next_piece, 1, memory_order_relaxed);
    TRY(piece < pipeline->first_pieces[blocks->count]);
    if (pipeline->shows_progress && piece >= (size_t)pipeline->context->threads) {
        progress_add(pipeline->context,
                     1); /* Taking another piece means that this thread has finished one. */
    }
    size_t block = sorted_count_through(pipeline->first_pieces, blocks->count, piece) - 1;
    size_t first = (piece - pipeline->first_pieces[block]) * pipeline->piece_rows;
    frame_load(frame, pipeline->table, blocks->items[block], first,
               SMALLER(pipeline->piece_rows, blocks->items[block].count - first));
    return true;
}

static bool open_frames(const VectorPipeline *pipeline, VectorWorker *worker) {
    TRY(ALLOCATE_ZEROED(pipeline->arena, worker->frames, pipeline->firsts.count));
    for (size_t level = 0; level < pipeline->firsts.count; level++) {
        worker->frames[level].parent = level ? &worker->frames[level - 1] : NULL;
        TRY(frame_open(pipeline->arena, &worker->frames[level], pipeline->expressions));
    }
    return true;
}

static bool work(void *job, size_t index, int thread) {
    (void)thread;
    VectorPipeline *pipeline = job;
    VectorWorker *worker = &pipeline->workers[index];
    TRY(worker->frames || open_frames(pipeline, worker));
    while (atomic_load_explicit(&pipeline->absorbed, memory_order_relaxed) < pipeline->wave_rows &&
           cancellation_poll(pipeline->context)) {
        while (worker->depth && worker->frames[worker->depth - 1].next_row >=
                                    worker->frames[worker->depth - 1].count) {
            worker->depth--;
        }
        if (worker->depth) {
            expand(pipeline, index);
        } else if (!take_piece(pipeline, worker->frames)) {
            worker->idle = true;
            break;
        }
        TRY(run_operators(pipeline, index, worker->depth));
    }
    return true;
}

static bool lay_out(VectorPipeline *pipeline, VectorState *first) {
    const RecordTable *table = pipeline->table;
    size_t threads = (size_t)pipeline->context->threads;
    pipeline->expressions = table->expressions | ONLY(table->constant_id);
    TRY(VECTOR_PUSH(pipeline->arena, &pipeline->firsts, first));
    for (pipeline->sink = first;; pipeline->sink++) {
        const VectorOperator *op = pipeline->sink->op;
        pipeline->expressions |= op->live_before;
        if (op->kind->absorb) {
            break;
        }
        pipeline->expressions |= op->writes;
        TRY(!op->kind->expand ||
            VECTOR_PUSH(pipeline->arena, &pipeline->firsts, pipeline->sink + 1));
    }

    size_t fine = record_blocks_count(&table->blocks) / threads / PIECES_PER_THREAD + 1;
    bool follows_edges = pipeline->firsts.count > 1 || pipeline->sink->op->column;
    pipeline->piece_rows =
        SMALLER(vector_rows(pipeline->context), follows_edges && threads > 1 ? fine : SIZE_MAX);
    pipeline->wave_rows = pipeline->sink->op->kind->drain
                              ? WAVE_BATCHES * threads * pipeline->context->chunk_sizes.batch_rows
                              : SIZE_MAX;
    TRY(ALLOCATE_ZEROED(pipeline->arena, pipeline->first_pieces, table->blocks.count + 1) &&
        ALLOCATE_ZEROED(pipeline->arena, pipeline->workers, threads));
    for (size_t i = 0; i < table->blocks.count; i++) {
        pipeline->first_pieces[i + 1] =
            pipeline->first_pieces[i] +
            divide_up(table->blocks.items[i].count, pipeline->piece_rows);
    }
    return true;
}

bool vector_push(VectorState *state, const RecordTable *table) {
    VectorPipeline pipeline = {state->context, arena_child(state->arena), table};
    TRY(pipeline.arena && lay_out(&pipeline, state));
    size_t workers =
        SMALLER((size_t)state->context->threads, pipeline.first_pieces[table->blocks.count]);
    /* Progress is measured by the outermost scan, and not by scans that run within it. */
    pipeline.shows_progress = table->step && !state->execution->is_scanning;
    if (pipeline.shows_progress) {
        state->execution->is_scanning = true;
        progress_begin_with_rate(
            state->context, "traversing", pipeline.first_pieces[table->blocks.count],
            record_blocks_count(&table->blocks) * (uint64_t)state->context->ranks, "vertices");
    }
    for (bool more = true; more;) {
        pipeline.absorbed = 0;
        TRY(threads_run(state->context, workers, work, &pipeline));
        Reducer any[] = {{REDUCE_OR}, {REDUCE_OR, .word = pipeline.absorbed}};
        for (size_t i = 0; i < workers; i++) {
            any[0].word |= !pipeline.workers[i].idle;
        }
        TRY(!pipeline.sink->op->kind->drain ||
            (cluster_reduce(state->context, any, LENGTH(any)) &&
             (!any[1].word || pipeline.sink->op->kind->drain(pipeline.sink))));
        more = any[0].word;
    }
    if (pipeline.shows_progress) {
        state->execution->is_scanning = false;
        progress_end(state->context);
    }
    arena_close(pipeline.arena);
    return true;
}

bool vector_emit(VectorState *state, const RecordTable *table) {
    count_rows(state, record_blocks_count(&table->blocks));
    return vector_push(state + 1, table);
}

bool physical_plan_run(Execution *execution, Arena *arena, const PhysicalPlan *plan,
                       const RecordTable *input, RecordTable *output) {
    VectorState *states;
    size_t count = 0;
    TRY(ALLOCATE(arena, states, plan->operators.count));
    VECTOR_EACH(op, &plan->operators) {
        if (!(*op)->dropped) {
            states[count] =
                (VectorState){*op, execution, execution->context, arena, .output = output};
            TRY(!(*op)->kind->open || (*op)->kind->open(&states[count]));
            count++;
        }
    }
    TRY(!input || vector_push(states, input));
    for (size_t i = 0; i < count; i++) {
        TRY(!states[i].op->kind->finish || states[i].op->kind->finish(&states[i]));
    }
    return true;
}
