#include "programs/traversal/operators/loop.h"

#include "base/budget.h"
#include "base/cluster.h"
#include "programs/traversal/operators/dedup.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/fork.h"
#include "programs/traversal/operators/hold.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/order_key.h"

enum {
    DEEPEST = 64,       /* Levels that may be under way at once. */
    SMALL_BATCHES = 64, /* A level of at most so many batches is always worth keeping. */
    /* A level that has grown by this factor is as cheap to recompute as to keep. */
    STEEP_GROWTH = 8,
};

typedef struct Repeat {
    const Operator *entry;
    bool exits_early; /* Traversers may leave at different levels. */
    bool draws;       /* A level may come out differently when it is made again. */
    bool by_level;    /* Order keys must tell the levels apart, as when the body sorts each anew. */
    bool scoped;
    bool bounded; /* It has times(). */
} Repeat;

typedef struct Level {
    Loop loop;
    SubplanState *subplan_state;
    size_t first; /* The index of the operator at which rows enter the level. */
    RowBuffer *waiting;
    struct Level *next;
} Level;

typedef struct LoopState {
    Level *earliest;
    int depth;

    /* For iterative deepening. The counts are sums over all ranks. */
    /* The newest level. Earlier ones are only rerun to feed it, and no row leaves them. */
    int64_t target;
    uint64_t input_rows;  /* The number of rows that enter the target level. */
    uint64_t output_rows; /* The number that it has made for the next level. */
    bool dropped;         /* Those rows were too many to keep. */
} LoopState;

static Level *open_level(OperatorState *run, int64_t number) {
    SubplanState *subplan_state = subplan_open_level(run, run->op->children.items[0], number);
    Level *level;
    if (!subplan_state || !ALLOCATE(subplan_state->arena, level, 1)) {
        return NULL;
    }
    *level = (Level){*subplan_state->loop, subplan_state};
    subplan_state->closure = level;
    while (number < 0 &&
           subplan_state->runs[level->first].op != ((const Repeat *)run->settings)->entry) {
        level->first++;
    }
    return level;
}

static bool open_loop(OperatorState *run) {
    return (run->state = arena_zeroed(run->arena, 1, sizeof(LoopState)));
}

static bool goes_level_by_level(const OperatorState *run) {
    return !run->op->streams || run->op->effects ||
           (((const Repeat *)run->settings)->exits_early && run_downstream(run).order_matters);
}

/* Whether the loop goes level by level only for the order in which traversers leave, and so may use
 * iterative deepening. */
static bool may_deepen(const OperatorState *run) {
    return run->op->streams && !run->op->effects && !((const Repeat *)run->settings)->draws &&
           goes_level_by_level(run);
}

static bool key_by_level(Batch *batch, int64_t level) {
    const Batch before = *batch;
    Value *keys;
    TRY(keys = batch_new_lane(batch, LANE_ORDER));
    for (size_t row = 0; row < batch->count; row++) {
        TRY(order_key_join(batch->arena, value_of_long(level), batch_get(&before, LANE_ORDER, row),
                           &keys[row]));
    }
    return true;
}

/* The later run that can tell which rows are not worth another round, or NULL. Dropping those rows
 * is what ends an endless loop once an ordered limit, or one for each parent, is met. */
static const OperatorState *find_pruner(const OperatorState *loop) {
    const Repeat *repeat = loop->settings;
    bool apart = loop->op->streams || repeat->by_level || repeat->scoped;
    return apart && (repeat->exits_early || !loop->op->effects) ? run_downstream(loop).pruner
                                                                : NULL;
}

static bool drop_unwanted(const Level *level, const OperatorState *pruner, Batch *batch) {
    const Repeat *repeat = level->subplan_state->owner->settings;
    Batch leaving = *batch;
    Indexes rows = {0};
    leaving.filled &= repeat->by_level ? ~LANE(LANE_ORDER) : ~(LaneSet)0;
    TRY(!repeat->by_level || key_by_level(&leaving, level->loop.level + 1));
    for (uint32_t row = 0; row < batch->count; row++) {
        TRY(!pruner->op->kind->wants(pruner, &leaving, row) ||
            VECTOR_PUSH(batch->arena, &rows, row));
    }
    return rows.count == batch->count || batch_select(batch, rows.items, rows.count);
}

/* Effects must not depend on how far a level has got when a limit is met. So the rows of a loop
 * that has any are dropped before their level begins, all at once. */
static bool drop_unwanted_waiting(Level *level) {
    const OperatorState *loop = level->subplan_state->owner;
    const OperatorState *pruner = loop->op->effects ? find_pruner(loop) : NULL;
    RowBuffer *all = level->waiting;
    if (!pruner) {
        return true;
    }
    TRY(level->waiting = row_buffer_open(level->subplan_state->arena));
    for (size_t i = 0; i < all->packed_batches.count; i++) {
        Batch *batch;
        TRY((batch = row_buffer_take(all, i, all->arena)) && drop_unwanted(level, pruner, batch));
        TRY(row_buffer_add(level->waiting, batch, batch->filled));
        batch_release(batch);
    }
    arena_close(all->arena);
    return true;
}

static bool push_row_buffer(Level *level, RowBuffer *row_buffer) {
    BatchSource batch_source;
    return batch_source_of_row_buffer(row_buffer, &batch_source) &&
           subplan_push(level->subplan_state, 0, batch_source);
}

static void drop_waiting(Level *level) {
    arena_close(level->waiting ? level->waiting->arena : NULL);
    level->waiting = NULL;
}

static bool drain(Level *level) {
    TRY(!level->waiting ||
        (drop_unwanted_waiting(level) && push_row_buffer(level, level->waiting)));
    drop_waiting(level);
    return true;
}

static bool finish_level(LoopState *progress) {
    Level *level = progress->earliest;
    TRY(drain(level) && subplan_finish(level->subplan_state, level->first));
    progress->earliest = level->next;
    arena_close(level->subplan_state->arena);
    return true;
}

/* Runs the earliest level. As long as the rows for the next are not kept, starts from the same rows
 * again and goes one level further. */
static bool deepen(OperatorState *run) {
    LoopState *progress = run->state;
    int64_t base = progress->earliest->loop.level;
    RowBuffer *kept = progress->earliest->waiting;
    progress->earliest->waiting = NULL;
    arena_move(kept->arena, run->arena);
    kept->lasts = true;
    for (progress->target = base;; progress->target++) {
        progress->input_rows = progress->output_rows;
        progress->output_rows = 0;
        progress->dropped = false;
        TRY(push_row_buffer(progress->earliest, kept));
        while (progress->earliest && progress->earliest->loop.level <= progress->target) {
            TRY(finish_level(progress));
        }
        if (!progress->dropped || !run_downstream(run).wanted) {
            break;
        }
        arena_close(progress->earliest->subplan_state->arena);
        TRY(progress->earliest = open_level(run, base));
    }
    arena_close(kept->arena);
    return true;
}

/* A loop that traversers leave level by level may be endless, so a satisfied limit ends it, even if
 * it or a later step has effects. The effects of the current level are complete. */
static bool needs_another_level(const OperatorState *run) {
    Downstream downstream = run_downstream(run);
    const Repeat *repeat = run->settings;
    /* A bounded loop in a child runs to its end. How far it has got when an outer limit is met
     * depends on the waves, and its effects must not. */
    if (repeat->scoped && repeat->bounded && run->op->effects) {
        return true;
    }
    return repeat->exits_early ? !downstream.satisfied : run->op->effects || downstream.wanted;
}

static bool finish_loop(OperatorState *run) {
    LoopState *progress = run->state;
    bool deepens = may_deepen(run);
    while (progress->earliest && needs_another_level(run)) {
        TRY(deepens && progress->earliest->loop.level >= 0 ? deepen(run) : finish_level(progress));
    }
    return true;
}

static bool enter_loop(OperatorState *run, const Batches *wave) {
    LoopState *progress = run->state;
    if (!progress->earliest) {
        *progress = (LoopState){.target = -1};
        TRY(progress->earliest = open_level(run, -1));
    }
    return subplan_push(progress->earliest->subplan_state, progress->earliest->first,
                        batch_source_of_wave(wave));
}

/* Counts the rows that the target level makes, and decides whether they are kept. */
static bool measure_level(OperatorState *run, uint64_t rows, const RowBuffer *waiting) {
    Context *context = run->context;
    LoopState *progress = run->subplan_state->owner->state;
    size_t free = context->budget.limit - SMALLER(budget_used(context), context->budget.limit);
    Reducer totals[] = {{REDUCE_SUM, .word = rows},
                        {REDUCE_OR, .word = waiting && waiting->bytes > free / 2}};
    TRY(cluster_reduce(context, totals, LENGTH(totals)));
    progress->output_rows += totals[0].word;

    /* Only levels with paths are recomputed for their growth: other rows would merge less well the
     * second time. */
    bool steep = progress->target >= 0 && (run->op->live & LANE(LANE_PATH)) &&
                 progress->output_rows > SMALL_BATCHES * context->chunk_sizes.batch_rows &&
                 progress->output_rows / STEEP_GROWTH > progress->input_rows;
    progress->dropped |= steep || totals[1].word;
    return true;
}

static bool feed_next_level(OperatorState *run, const Batches *wave) {
    OperatorState *owner = run->subplan_state->owner;
    LoopState *progress = owner->state;
    Level *level = run->subplan_state->closure;
    TRY(level->next || (level->next = open_level(owner, level->loop.level + 1)));
    Level *next = level->next;
    uint64_t rows = 0;
    const OperatorState *pruner = owner->op->effects ? NULL : find_pruner(owner);
    VECTOR_EACH(batch, wave) {
        TRY(!pruner || drop_unwanted(next, pruner, *batch));
        rows += (*batch)->count;
    }

    if (level->loop.level < progress->target || !goes_level_by_level(owner)) {
        Reducer most = {REDUCE_MAX, .word = rows + (next->waiting ? next->waiting->rows : 0)};
        TRY(cluster_reduce(run->context, &most, 1));
        if (progress->depth < DEEPEST && most.word >= run->context->chunk_sizes.batch_rows) {
            progress->depth++;
            TRY(drain(next) && subplan_push(next->subplan_state, 0, batch_source_of_wave(wave)));
            progress->depth--;
            return true;
        }
    } else if (may_deepen(owner)) {
        TRY(measure_level(run, rows, next->waiting));
        /* What enters the loop cannot be made again, so it is always kept. */
        if (progress->dropped && level->loop.level >= 0) {
            drop_waiting(next);
            return true;
        }
    }
    TRY(next->waiting || (next->waiting = row_buffer_open(next->subplan_state->arena)));
    VECTOR_EACH(batch, wave) {
        TRY(row_buffer_add(next->waiting, *batch, run->op->live));
    }
    return true;
}

typedef struct ExitSettings {
    Lane lane;     /* Rows that have a value in this lane leave the loop; -1 for all rows. */
    int64_t times; /* No row leaves before so many rounds. */
    bool stays;    /* Rows that leave also stay in the loop, as with emit(). */
} ExitSettings;

typedef struct ExitSplit {
    const OperatorState *run;
    const Batches *wave;
    bool leaving;
} ExitSplit;

static bool make_split(const void *source, size_t piece, Arena *parent, Batch **output) {
    const ExitSplit *split = source;
    const ExitSettings *way_out = split->run->settings;
    const SubplanState *subplan_state = split->run->subplan_state;
    const Repeat *repeat = subplan_state->owner->settings;
    const Batch *whole = split->wave->items[piece];
    uint32_t *rows;
    size_t count = 0;
    TRY((*output = batch_slice(parent, whole, 0, whole->count)) &&
        ALLOCATE((*output)->arena, rows, whole->count));
    for (uint32_t row = 0; row < whole->count; row++) {
        rows[count] = row;
        count += (way_out->lane < 0 || batch_get(whole, way_out->lane, row).type != VALUE_ABSENT) ==
                 split->leaving;
    }
    LaneSet live = split->leaving ? subplan_state->owner->op->live : split->run->op->live;
    (*output)->filled &= live;
    TRY(count == whole->count || batch_select(*output, rows, count));
    return !split->leaving || !repeat->by_level || !(live & LANE(LANE_ORDER)) ||
           key_by_level(*output, subplan_state->loop->level + 1);
}

static bool take_exit(OperatorState *run, const Batches *wave) {
    const ExitSettings *way_out = run->settings;
    if (run->subplan_state->loop->level + 1 < way_out->times) {
        return run_emit(run, wave);
    }
    OperatorState *owner = run->subplan_state->owner;
    TRY(run->subplan_state->loop->level < ((const LoopState *)owner->state)->target ||
        run_emit_source(owner,
                        (BatchSource){wave->count, make_split, &(ExitSplit){run, wave, true}}));
    return way_out->stays ? run_emit(run, wave)
                          : way_out->lane < 0 ||
                                run_emit_source(run, (BatchSource){wave->count, make_split,
                                                                   &(ExitSplit){run, wave, false}});
}

static const OperatorKind EXIT = {"leave the loop", OPERATOR_STREAMING, .take = take_exit};
static const OperatorKind ENTRY = {"enter the loop", OPERATOR_STREAMING, .transform = run_ignore};
static const OperatorKind ROUND = {"go round", OPERATOR_STREAMING, .take = feed_next_level};

static LaneSet analyse_loop(Plan *plan, Operator *op) {
    Subplan *subplan = op->children.items[0];
    VECTOR_EACH(inner, &subplan->operators) {
        (*inner)->reads |= (*inner)->kind == &EXIT ? op->live : 0;
    }
    subplan_analyse(plan, subplan, subplan->needs);
    return ((const Repeat *)op->settings)->entry->live;
}

static bool lower_exit(Lowering *inner, const Modulator *modulator) {
    const Operand *operand = modulator->operands.count ? modulator->operands.items : NULL;
    ExitSettings way_out = {-1, .stays = strcmp(modulator->name, "emit") == 0};
    LaneSet temporaries = inner->temporaries;
    if (operand && !operand->traversal && !operand->predicate) {
        way_out.times = operand->value.integer;
    } else if (operand) {
        TRY(lower_holds(inner, operand, LANE_OBJECT, &way_out.lane));
    }
    inner->temporaries = temporaries;
    return lowering_add(inner,
                        (Operator){&EXIT, .reads = way_out.lane < 0 ? 0 : LANE(way_out.lane)},
                        &way_out, sizeof way_out);
}

/* Adds the exits on one side of the body, and widens `leaving` to describe their rows. */
static bool lower_exits(Lowering *inner, const Step *step, bool leading,
                        PhysicalProperties *leaving) {
    static const char *const NAMES[] = {"times", "until", "emit"};
    for (size_t i = 0; i < LENGTH(NAMES); i++) {
        const Modulator *modulator = step_modulator(step, NAMES[i], 0);
        if (modulator && modulator->leads == leading) {
            TRY(lower_exit(inner, modulator));
            stream_join(leaving, &inner->stream);
        }
    }
    return true;
}

/* Widens the properties that the body may assume of its input. The step's memo keeps them from pass
 * to pass. */
static bool widen_head(Lowering *lowering, Step *step, const PhysicalProperties *stream) {
    if (!step->memo) {
        return (step->memo =
                    arena_copy(lowering->arena, (Text){(const char *)stream, sizeof *stream}));
    }
    lowering->plan->needs_another_pass |= stream_join(step->memo, stream);
    return true;
}

bool lower_search(Lowering *lowering, Step *step, LaneSet keys, SearchTree *tree) {
    static const OperatorKind LOOP = {"loop",
                                      OPERATOR_STREAMING | OPERATOR_EXPANDS,
                                      .take = enter_loop,
                                      .finish = finish_loop,
                                      .open = open_loop,
                                      .analyse = analyse_loop};
    Operator op = {&LOOP, .writes = ~(LaneSet)0};
    LoopFrame frame = {step, 0, lowering->loops};
    Repeat repeat = {.exits_early =
                         step_modulator(step, "until", 0) || step_modulator(step, "emit", 0),
                     .draws = traversal_has(&(Traversal){{&step, 1}}, STEP_AFFECTS),
                     .bounded = step_modulator(step, "times", 0),
                     .scoped = lowering->scoped};
    PhysicalProperties leaving = {
        .owned = ~(LaneSet)0, .order = step_modulator(step, "emit", 0) ? ORDER_NONE : ORDER_SINGLE};
    Lowering inner;
    TRY(stream_is_keyed(&lowering->stream) || lower_forget(lowering, ~LANE(LANE_ORDER)));
    TRY(widen_head(lowering, step, &lowering->stream) && lowering_branch(lowering, &op, &inner));
    inner.loops = &frame;
    inner.stream = *(const PhysicalProperties *)step->memo;
    TRY(lower_note_parents(&inner) && lower_steps(&inner, loop_body(step)));
    TRY(!keys || (lower_dedup(&inner, keys) && lower_search_tree_grow(&inner, tree)));

    bool keyed = stream_is_keyed(&inner.stream);
    repeat.by_level = repeat.exits_early && keyed && subplan_has_barrier(inner.subplan);
    frame.ahead = 1;
    TRY(lower_exits(&inner, step, false, &leaving));
    stream_join(&inner.stream, &lowering->stream);
    TRY(repeat.entry = lowering_add(&inner, (Operator){&ENTRY}, NULL, 0));
    TRY(lower_exits(&inner, step, true, &leaving));
    TRY(lowering_add(&inner, (Operator){&ROUND}, NULL, 0) &&
        widen_head(lowering, step, &inner.stream));

    /* If the body loses the order, the keys of the rows that leave before it mean nothing beside
     * the others. */
    if (repeat.exits_early && !keyed) {
        leaving.order = SMALLER(leaving.order, ORDER_NONE);
    }
    lowering->stream = leaving;
    return lowering_add(lowering, op, &repeat, sizeof repeat);
}

bool lower_loop(Lowering *lowering, Step *step) {
    return lower_search(lowering, step, 0, NULL);
}
