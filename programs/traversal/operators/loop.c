#include "programs/traversal/operators/loop.h"

#include "base/budget.h"
#include "base/cluster.h"
#include "programs/traversal/operators/dedup.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/fork.h"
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
    bool gated;    /* Traversers may leave at different levels. */
    bool draws;    /* A level may come out differently when it is made again. */
    bool by_level; /* Order keys must tell the levels apart, as when the body sorts each anew. */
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

typedef struct Looping {
    Level *earliest;
    int depth;

    /* For iterative deepening. The counts are sums over all ranks. */
    /* The newest level. Earlier ones are only rerun to feed it, and no row leaves them. */
    int64_t target;
    uint64_t feeding; /* The number of rows that enter the target level. */
    uint64_t reached; /* The number that it has made for the next level. */
    bool dropped;     /* Those rows were too many to keep. */
} Looping;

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
    return (run->state = arena_zeroed(run->arena, 1, sizeof(Looping)));
}

static bool goes_level_by_level(const OperatorState *run) {
    return !run->op->passes || run->op->effects ||
           (((const Repeat *)run->settings)->gated && run_outlook(run).watched);
}

/* Whether the loop goes level by level only for the order in which traversers leave, and so may use
 * iterative deepening. */
static bool may_deepen(const OperatorState *run) {
    return run->op->passes && !run->op->effects && !((const Repeat *)run->settings)->draws &&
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
static const OperatorState *find_chooser(const OperatorState *loop) {
    const Repeat *repeat = loop->settings;
    bool apart = loop->op->passes || repeat->by_level || repeat->scoped;
    return apart && (repeat->gated || !loop->op->effects) ? run_outlook(loop).chooser : NULL;
}

static bool drop_unwanted(const Level *level, const OperatorState *chooser, Batch *batch) {
    const Repeat *repeat = level->subplan_state->owner->settings;
    Batch leaving = *batch;
    Indexes rows = {0};
    leaving.filled &= repeat->by_level ? ~LANE(LANE_ORDER) : ~(LaneSet)0;
    TRY(!repeat->by_level || key_by_level(&leaving, level->loop.level + 1));
    for (uint32_t row = 0; row < batch->count; row++) {
        TRY(!chooser->op->kind->wants(chooser, &leaving, row) ||
            VECTOR_PUSH(batch->arena, &rows, row));
    }
    return rows.count == batch->count || batch_select(batch, rows.items, rows.count);
}

/* Effects must not depend on how far a level has got when a limit is met. So the rows of a loop
 * that has any are dropped before their level begins, all at once. */
static bool drop_unwanted_waiting(Level *level) {
    const OperatorState *loop = level->subplan_state->owner;
    const OperatorState *chooser = loop->op->effects ? find_chooser(loop) : NULL;
    RowBuffer *all = level->waiting;
    if (!chooser) {
        return true;
    }
    TRY(level->waiting = row_buffer_open(level->subplan_state->arena));
    for (size_t i = 0; i < all->packed_batches.count; i++) {
        Batch *batch;
        TRY((batch = row_buffer_take(all, i, all->arena)) && drop_unwanted(level, chooser, batch));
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

static bool finish_level(Looping *looping) {
    Level *level = looping->earliest;
    TRY(drain(level) && subplan_finish(level->subplan_state, level->first));
    looping->earliest = level->next;
    arena_close(level->subplan_state->arena);
    return true;
}

/* Runs the earliest level. As long as the rows for the next are not kept, starts from the same rows
 * again and goes one level further. */
static bool deepen(OperatorState *run) {
    Looping *looping = run->state;
    int64_t base = looping->earliest->loop.level;
    RowBuffer *kept = looping->earliest->waiting;
    looping->earliest->waiting = NULL;
    arena_move(kept->arena, run->arena);
    kept->lasts = true;
    for (looping->target = base;; looping->target++) {
        looping->feeding = looping->reached;
        looping->reached = 0;
        looping->dropped = false;
        TRY(push_row_buffer(looping->earliest, kept));
        while (looping->earliest && looping->earliest->loop.level <= looping->target) {
            TRY(finish_level(looping));
        }
        if (!looping->dropped || !run_outlook(run).wanted) {
            break;
        }
        arena_close(looping->earliest->subplan_state->arena);
        TRY(looping->earliest = open_level(run, base));
    }
    arena_close(kept->arena);
    return true;
}

/* A loop that traversers leave level by level may be endless, so a satisfied limit ends it, even if
 * it or a later step has effects. The effects of the current level are complete. */
static bool needs_another_level(const OperatorState *run) {
    Outlook outlook = run_outlook(run);
    const Repeat *repeat = run->settings;
    /* A bounded loop in a child runs to its end. How far it has got when an outer limit is met
     * depends on the waves, and its effects must not. */
    if (repeat->scoped && repeat->bounded && run->op->effects) {
        return true;
    }
    return repeat->gated ? !outlook.satisfied : run->op->effects || outlook.wanted;
}

static bool finish_loop(OperatorState *run) {
    Looping *looping = run->state;
    bool deepens = may_deepen(run);
    while (looping->earliest && needs_another_level(run)) {
        TRY(deepens && looping->earliest->loop.level >= 0 ? deepen(run) : finish_level(looping));
    }
    return true;
}

static bool enter_loop(OperatorState *run, const Batches *wave) {
    Looping *looping = run->state;
    if (!looping->earliest) {
        *looping = (Looping){.target = -1};
        TRY(looping->earliest = open_level(run, -1));
    }
    return subplan_push(looping->earliest->subplan_state, looping->earliest->first,
                        batch_source_of_wave(wave));
}

/* Counts the rows that come of the target level, and decides whether they are kept. */
static bool weigh_level(OperatorState *run, uint64_t rows, const RowBuffer *waiting) {
    Context *context = run->context;
    Looping *looping = run->subplan_state->owner->state;
    size_t free = context->budget.limit - SMALLER(budget_used(context), context->budget.limit);
    Reducer totals[] = {{REDUCE_SUM, .word = rows},
                        {REDUCE_OR, .word = waiting && waiting->bytes > free / 2}};
    TRY(cluster_reduce(context, totals, LENGTH(totals)));
    looping->reached += totals[0].word;

    /* Only levels with paths are recomputed for their growth: other rows would merge less well the
     * second time. */
    bool steep = looping->target >= 0 && (run->op->live & LANE(LANE_PATH)) &&
                 looping->reached > SMALL_BATCHES * context->chunk_sizes.batch_rows &&
                 looping->reached / STEEP_GROWTH > looping->feeding;
    looping->dropped |= steep || totals[1].word;
    return true;
}

static bool go_round(OperatorState *run, const Batches *wave) {
    OperatorState *owner = run->subplan_state->owner;
    Looping *looping = owner->state;
    Level *level = run->subplan_state->closure;
    TRY(level->next || (level->next = open_level(owner, level->loop.level + 1)));
    Level *next = level->next;
    uint64_t rows = 0;
    const OperatorState *chooser = owner->op->effects ? NULL : find_chooser(owner);
    VECTOR_EACH(batch, wave) {
        TRY(!chooser || drop_unwanted(next, chooser, *batch));
        rows += (*batch)->count;
    }

    if (level->loop.level < looping->target || !goes_level_by_level(owner)) {
        Reducer most = {REDUCE_MAX, .word = rows + (next->waiting ? next->waiting->rows : 0)};
        TRY(cluster_reduce(run->context, &most, 1));
        if (looping->depth < DEEPEST && most.word >= run->context->chunk_sizes.batch_rows) {
            looping->depth++;
            TRY(drain(next) && subplan_push(next->subplan_state, 0, batch_source_of_wave(wave)));
            looping->depth--;
            return true;
        }
    } else if (may_deepen(owner)) {
        TRY(weigh_level(run, rows, next->waiting));
        /* What enters the loop cannot be made again, so it is always kept. */
        if (looping->dropped && level->loop.level >= 0) {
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

typedef struct Gate {
    Lane lane;     /* Rows that have a value in this lane leave the loop; -1 for all rows. */
    int64_t times; /* No row leaves before so many rounds. */
    bool stays;    /* Rows that leave also stay in the loop, as with emit(). */
} Gate;

typedef struct Parting {
    const OperatorState *run;
    const Batches *wave;
    bool leaving;
} Parting;

static bool make_parted(const void *source, size_t piece, Arena *parent, Batch **output) {
    const Parting *parting = source;
    const Gate *gate = parting->run->settings;
    const SubplanState *subplan_state = parting->run->subplan_state;
    const Repeat *repeat = subplan_state->owner->settings;
    const Batch *whole = parting->wave->items[piece];
    uint32_t *rows;
    size_t count = 0;
    TRY((*output = batch_slice(parent, whole, 0, whole->count)) &&
        ALLOCATE((*output)->arena, rows, whole->count));
    for (uint32_t row = 0; row < whole->count; row++) {
        rows[count] = row;
        count += (gate->lane < 0 || batch_get(whole, gate->lane, row).type != VALUE_ABSENT) ==
                 parting->leaving;
    }
    LaneSet live = parting->leaving ? subplan_state->owner->op->live : parting->run->op->live;
    (*output)->filled &= live;
    TRY(count == whole->count || batch_select(*output, rows, count));
    return !parting->leaving || !repeat->by_level || !(live & LANE(LANE_ORDER)) ||
           key_by_level(*output, subplan_state->loop->level + 1);
}

static bool pass_gate(OperatorState *run, const Batches *wave) {
    const Gate *gate = run->settings;
    if (run->subplan_state->loop->level + 1 < gate->times) {
        return run_emit(run, wave);
    }
    OperatorState *owner = run->subplan_state->owner;
    TRY(run->subplan_state->loop->level < ((const Looping *)owner->state)->target ||
        run_emit_source(owner,
                        (BatchSource){wave->count, make_parted, &(Parting){run, wave, true}}));
    return gate->stays ? run_emit(run, wave)
                       : gate->lane < 0 ||
                             run_emit_source(run, (BatchSource){wave->count, make_parted,
                                                                &(Parting){run, wave, false}});
}

static const OperatorKind GATE = {"leave the loop", OPERATOR_PASSES, .take = pass_gate};
static const OperatorKind ENTRY = {"enter the loop", OPERATOR_PASSES, .transform = run_ignore};
static const OperatorKind ROUND = {"go round", OPERATOR_PASSES, .take = go_round};

static LaneSet analyse_loop(Plan *plan, Operator *op) {
    Subplan *subplan = op->children.items[0];
    VECTOR_EACH(inner, &subplan->operators) {
        (*inner)->reads |= (*inner)->kind == &GATE ? op->live : 0;
    }
    subplan_analyse(plan, subplan, subplan->needs);
    return ((const Repeat *)op->settings)->entry->live;
}

static bool lower_gate(Lowering *inner, const Modulator *modulator) {
    const Operand *operand = modulator->operands.count ? modulator->operands.items : NULL;
    Gate gate = {-1, .stays = strcmp(modulator->name, "emit") == 0};
    LaneSet temporaries = inner->temporaries;
    if (operand && !operand->traversal && !operand->predicate) {
        gate.times = operand->value.integer;
    } else if (operand) {
        TRY(lower_holds(inner, operand, LANE_OBJECT, &gate.lane));
    }
    inner->temporaries = temporaries;
    return lowering_add(inner, (Operator){&GATE, .reads = gate.lane < 0 ? 0 : LANE(gate.lane)},
                        &gate, sizeof gate);
}

/* Adds the exits on one side of the body, and widens `leaving` to describe their rows. */
static bool lower_gates(Lowering *inner, const Step *step, bool leading,
                        PhysicalProperties *leaving) {
    static const char *const NAMES[] = {"times", "until", "emit"};
    for (size_t i = 0; i < LENGTH(NAMES); i++) {
        const Modulator *modulator = step_modulator(step, NAMES[i], 0);
        if (modulator && modulator->leads == leading) {
            TRY(lower_gate(inner, modulator));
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
    lowering->plan->unsettled |= stream_join(step->memo, stream);
    return true;
}

bool lower_search(Lowering *lowering, Step *step, LaneSet keys, SearchTree *tree) {
    static const OperatorKind LOOP = {"loop",
                                      OPERATOR_PASSES | OPERATOR_EXPANDS,
                                      .take = enter_loop,
                                      .finish = finish_loop,
                                      .open = open_loop,
                                      .analyse = analyse_loop};
    Operator op = {&LOOP, .writes = ~(LaneSet)0};
    LoopFrame frame = {step, 0, lowering->loops};
    Repeat repeat = {.gated = step_modulator(step, "until", 0) || step_modulator(step, "emit", 0),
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
    TRY(lower_enlist(&inner) && lower_steps(&inner, loop_body(step)));
    TRY(!keys || (lower_dedup(&inner, keys) && lower_search_tree_grow(&inner, tree)));

    bool keyed = stream_is_keyed(&inner.stream);
    repeat.by_level = repeat.gated && keyed && subplan_has_barrier(inner.subplan);
    frame.ahead = 1;
    TRY(lower_gates(&inner, step, false, &leaving));
    stream_join(&inner.stream, &lowering->stream);
    TRY(repeat.entry = lowering_add(&inner, (Operator){&ENTRY}, NULL, 0));
    TRY(lower_gates(&inner, step, true, &leaving));
    TRY(lowering_add(&inner, (Operator){&ROUND}, NULL, 0) &&
        widen_head(lowering, step, &inner.stream));

    /* If the body loses the order, the keys of the rows that leave before it mean nothing beside
     * the others. */
    if (repeat.gated && !keyed) {
        leaving.order = SMALLER(leaving.order, ORDER_NONE);
    }
    lowering->stream = leaving;
    return lowering_add(lowering, op, &repeat, sizeof repeat);
}

bool lower_loop(Lowering *lowering, Step *step) {
    return lower_search(lowering, step, 0, NULL);
}
