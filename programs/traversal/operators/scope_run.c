/* The scope operator: sends parents into its children a batch at a time, and emits the results. */
#include "base/cluster.h"
#include "programs/traversal/operators/scope_operator.h"

/* A heavy child gets as many parents at once as make about this many batches of work. */
enum {
    PARENT_BATCHES = 256,
    FIRST_PARENTS = 16,
    FASTEST_GROWTH = 4,
    MOST_CUT_PARENTS = 1 << 12,
    PIECES_PER_THREAD = 4,
};

/* The parents of a parent batch as rows of a child. */
typedef struct ChildInput {
    const ParentBatch *parent_batch;
    const Subplan *subplan;
    const uint64_t *entered;
    size_t stride;
} ChildInput;

static bool make_children(const void *source, size_t piece, Arena *parent, Batch **output) {
    const ChildInput *input = source;
    const Batch *parents = input->parent_batch->parents;
    const OperatorState *owner = input->parent_batch->owner;
    size_t first = piece * input->stride;
    Batch *batch;
    Value *tags;
    uint32_t *rows;
    size_t count = 0;
    TRY(*output = batch =
            batch_slice(parent, parents, first, SMALLER(input->stride, parents->count - first)));
    batch_copy_lane(batch, LANE_OBJECT, ((const ScopeSettings *)owner->settings)->from);
    batch->filled &= input->subplan->needs & ~LANE(LANE_ORDER);
    TRY(batch_set_bulks(batch, 1) && (tags = batch_new_lane(batch, LANE_TAG)) &&
        ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        tags[row] = tag_of(owner->context->rank, (uint32_t)first + row);
        rows[count] = row;
        count += bitmap_has(input->entered, first + row);
    }
    return count == batch->count || batch_select(batch, rows, count);
}

static bool run_child(ParentBatch *parent_batch, const Subplan *subplan) {
    OperatorState *run = parent_batch->owner;
    const ScopeSettings *settings = run->settings;
    const Batch *parents = parent_batch->parents;
    Scope scope = {(uint32_t)parents->count};
    SubplanState *subplan_state;
    uint64_t *entered;
    TRY(subplan_state = subplan_open(run, subplan, &scope, parent_batch));
    TRY(subplan_state->entered =
            ALLOCATE_ZEROED(subplan_state->arena, entered, bitmap_words(parents->count)));
    for (size_t row = 0; row < parents->count; row++) {
        bool done = settings->result == SCOPE_RESULT_ALL &&
                    parent_batch->firsts.values.items[row].type != VALUE_ABSENT;
        bool idle = settings->result != SCOPE_RESULT_ALL &&
                    batch_get(parents, settings->from, row).type == VALUE_ABSENT;
        if (!done && !idle && run_wants(run, parents, row)) {
            bitmap_set(entered, row);
        } else {
            scope.idle++;
        }
    }

    size_t share = divide_up(parents->count + 1, (size_t)run->context->threads * PIECES_PER_THREAD);
    ChildInput input = {
        parent_batch, subplan, entered,
        SMALLER(run->context->chunk_sizes.batch_rows, settings->heavy ? share : SIZE_MAX)};
    TRY(subplan_push(
        subplan_state, 0,
        (BatchSource){divide_up(parents->count, input.stride), make_children, &input}));
    TRY(subplan_finish(subplan_state, 0));
    arena_close(subplan_state->arena);
    return true;
}

static bool open_slots(ParentBatch *parent_batch, Lane from) {
    for (size_t row = 0; row < parent_batch->parents->count; row++) {
        Value list = batch_get(parent_batch->parents, from, row);
        if (list.type != VALUE_ABSENT) {
            TRY(ALLOCATE_ZEROED(parent_batch->firsts.arena, list.items, list.length));
            parent_batch->firsts.values.items[row] = list;
        }
    }
    return true;
}

static bool emit_parents(ParentBatch *parent_batch) {
    const ScopeSettings *settings = parent_batch->owner->settings;
    Batch *parents = parent_batch->parents;
    if (settings->result != SCOPE_RESULT_ALL) {
        parents->lanes[settings->to] = parent_batch->firsts.values.items;
        parents->filled |= LANE(settings->to);
    } else if (settings->flat_map.keeps_rest) {
        Indexes rest = {0};
        for (uint32_t row = 0; row < parents->count; row++) {
            TRY(parent_batch->firsts.values.items[row].type != VALUE_ABSENT ||
                VECTOR_PUSH(parents->arena, &rest, row));
        }
        TRY(batch_select(parents, rest.items, rest.count));
    } else if (!settings->flat_map.discards) {
        return true;
    }
    parents->filled &= parent_batch->owner->op->live;
    return run_emit_rows(parent_batch->owner, parents);
}

static bool run_parent_batch(OperatorState *run, const Batch *all, size_t first, size_t count) {
    const ScopeSettings *settings = run->settings;
    StepExecutor *executor = run->subplan_state->executor;
    ParentBatch parent_batch = {.owner = run};
    TRY(parent_batch.parents = batch_slice(run->arena, all, first, count));
    parent_batch.firsts = (FirstResults){parent_batch.parents->arena, {NULL, count, count}};
    TRY(ALLOCATE_ZEROED(parent_batch.firsts.arena, parent_batch.firsts.values.items, count));
    TRY(settings->result != SCOPE_RESULT_SLOTS || open_slots(&parent_batch, settings->from));

    uint64_t before = executor->rows;
    run->pruner = run->op->effects ? NULL : run_downstream(run).pruner;
    VECTOR_EACH(subplan, &run->op->children) {
        TRY(run_child(&parent_batch, *subplan));
    }
    Reducer work[] = {{REDUCE_SUM, .word = executor->rows - before}, {REDUCE_SUM, .word = count}};
    TRY(cluster_reduce(run->context, work, LENGTH(work)));
    size_t *size = run->state;
    double fitting = (double)(PARENT_BATCHES * run->context->chunk_sizes.batch_rows) *
                     (double)work[1].word / (double)(work[0].word + 1);
    /* The work that a window saves must not change which parents are batched together. */
    fitting = settings->cuts ? (double)MOST_CUT_PARENTS : fitting;
    *size = !settings->heavy
                ? *size
                : (size_t)SMALLER(fitting + 1, (double)SMALLER(*size * FASTEST_GROWTH, UINT32_MAX));

    TRY(emit_parents(&parent_batch));
    batch_release(parent_batch.parents);
    return true;
}

static bool open_scope(OperatorState *run) {
    const ScopeSettings *settings = run->settings;
    size_t *size;
    TRY(run->state = ALLOCATE(run->arena, size, 1));
    *size = settings->heavy ? FIRST_PARENTS : UINT32_MAX;
    return true;
}

static bool take_parents(OperatorState *run, const Batches *wave) {
    const ScopeSettings *settings = run->settings;
    uint64_t rank = (uint64_t)run->context->rank;
    Batch *all;
    TRY(all = batch_join(run->arena, wave, ~(LaneSet)0));
    for (size_t done = 0; run->op->effects || run_downstream(run).wanted;) {
        Reducer turn = {REDUCE_MIN, .word = done < all->count ? rank : UINT64_MAX};
        TRY(cluster_reduce(run->context, &turn, 1));
        if (turn.word == UINT64_MAX) {
            break;
        }
        size_t count = settings->serial ? turn.word == rank
                                        : SMALLER(*(size_t *)run->state, all->count - done);
        TRY(run_parent_batch(run, all, done, count));
        done += count;
    }
    batch_release(all);
    return true;
}

LaneSet scope_analyse(Plan *plan, Operator *op) {
    LaneSet needs = 0;
    VECTOR_EACH(subplan, &op->children) {
        needs |= subplan_analyse(plan, *subplan, 0);
    }
    return needs & ~(LANE(LANE_OBJECT) | LANE(LANE_TAG) | LANE(LANE_ORDER));
}

static LaneSet analyse_scope(Plan *plan, Operator *op) {
    const ScopeSettings *settings = op->settings;
    if (settings->result == SCOPE_RESULT_ALL && !settings->flat_map.discards) {
        LaneSet returned =
            LANE(LANE_OBJECT) | (settings->keyed ? LANE(LANE_ORDER) : 0) |
            (settings->flat_map.carries ? LANE(LANE_PATH) | LANE(LANE_SACK) | plan_label_lanes(plan)
                                        : 0);
        VECTOR_EACH(subplan, &op->children) {
            (*subplan)->operators.items[(*subplan)->operators.count - 1]->reads =
                LANE(LANE_TAG) | (returned & op->live);
        }
    }
    return scope_analyse(plan, op);
}

const OperatorKind SCOPE_OPERATOR = {"scope", OPERATOR_STREAMING | OPERATOR_SCOPES,
                                     .take = take_parents, .open = open_scope,
                                     .analyse = analyse_scope};
