#include "programs/traversal/operators/sort.h"

#include "base/cluster.h"
#include "compute/sorter.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/order_key.h"

enum {
    BATCHES_PER_THREAD = 8,
    BUDGET_PER_BATCH = 1 << 22, /* A small budget gets smaller waves. */
};

typedef struct Sort {
    Ordering ordering;
    Window window;
    bool scoped;
    bool local;
    bool in_turn; /* A rank emits only when those before it have done. */
    /* A lane that numbers the rows, so that of two with one key the earlier comes first; or 0. */
    Lane arrival;
    Ties *ties; /* Optional. */
} Sort;

typedef struct Sorting {
    Sorter *sorter;
    uint64_t arrived; /* The number of rows so far, on all ranks. */
    Value cutoff;     /* No row with this order key or a later one is needed. */

    uint64_t rows;
    uint64_t position;
    uint64_t tag;
    bool exhausted;
} Sorting;

static int order_tags(Value a, Value b) {
    return COMPARE(a.integer, b.integer);
}

static bool open_sort(OperatorState *run) {
    const Sort *sort = run->settings;
    SortPlan plan = {.local = sort->scoped || sort->local,
                     .spills = !run->op->stays_in_memory || sort->window.high != UINT64_MAX};
    TRY(!sort->scoped ||
        VECTOR_PUSH(run->arena, &plan.ordering, (SortKey){LANE_TAG, false, order_tags}));
    VECTOR_EACH(key, &sort->ordering) {
        TRY(VECTOR_PUSH(
            run->arena, &plan.ordering,
            (SortKey){key->lane, key->descending != sort->window.from_end, key->order}));
    }
    plan.lanes = run->op->live & ~run->op->writes;

    for (size_t i = 0; sort->ties && i < sort->ties->ordering.count; i++) {
        SortKey key = sort->ties->ordering.items[i];
        key.descending = sort->window.from_end;
        TRY(!(ties_lanes(sort->ties) & LANE(key.lane)) ||
            VECTOR_PUSH(run->arena, &plan.ordering, key));
    }
    VECTOR_EACH(key, &plan.ordering) {
        plan.lanes |= LANE(key->lane);
    }
    plan.keep = sort->scoped || sort->window.high == UINT64_MAX ? 0 : sort->window.high;

    /* A window that stops its input needs to know its first rows, whatever room they take. */
    plan.keep = sort->arrival || sorter_can_keep(run->context, plan) ? plan.keep : 0;

    Sorting *sorting;
    TRY(run->state = ALLOCATE_ZEROED(run->arena, sorting, 1));
    return (sorting->sorter = sorter_open(run->arena, plan));
}

static bool sort_batch(OperatorState *run, Batch *batch, int thread) {
    return sorter_add(((Sorting *)run->state)->sorter, thread, batch);
}

/* Cuts the batch to the window, and gives its rows their new keys. */
static bool place_rows(const OperatorState *run, Batch *batch) {
    const Sort *sort = run->settings;
    Sorting *sorting = run->state;
    bool whole = sort->window.low == 0 && sort->window.high == UINT64_MAX;
    uint32_t *rows;
    Value *keys;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, rows, batch->count) && (keys = batch_new_lane(batch, LANE_ORDER)));
    for (uint32_t row = 0; row < batch->count; row++) {
        if (sort->scoped && batch->lanes[LANE_TAG][row].word != sorting->tag) {
            sorting->tag = batch->lanes[LANE_TAG][row].word;
            sorting->position = 0;
        }
        uint64_t bulk = batch->bulks[row];
        batch->bulks[row] = whole ? bulk : window_overlap(sort->window, sorting->position, bulk);
        sorting->position = add_saturating(sorting->position, bulk);
        keys[row] = value_of_long(
            (int64_t)(sort->window.from_end ? INT64_MAX - sorting->rows : sorting->rows));
        sorting->rows++;
        rows[count] = row;
        count += batch->bulks[row] > 0;
    }
    sorting->exhausted = !sort->scoped && !whole && sorting->position >= sort->window.high;
    batch->filled &= run->op->live;
    return count == batch->count || batch_select(batch, rows, count);
}

static bool next_wave(const OperatorState *run, Arena *arena, Batches *wave) {
    Sorting *sorting = run->state;
    size_t most = (size_t)run->context->threads * BATCHES_PER_THREAD;
    most = SMALLER(most, run->context->budget.limit / BUDGET_PER_BATCH + 1);
    for (size_t i = 0; i < most && !sorting->exhausted; i++) {
        Batch *batch;
        TRY(sorter_next(sorting->sorter, arena, &batch));
        sorting->exhausted = !batch;
        TRY(!batch || ((const Sort *)run->settings)->local || place_rows(run, batch));
        TRY(!batch || VECTOR_PUSH(arena, wave, batch));
    }
    return true;
}

static bool emit_sorted(OperatorState *run) {
    const Sort *sort = run->settings;
    Sorting *sorting = run->state;
    uint64_t rank = (uint64_t)run->context->rank;
    SortTotals totals;
    Arena *scratch;
    TRY(sorter_finish(sorting->sorter, &totals) && (scratch = arena_child(run->arena)));
    sorting->rows = totals.rows_before;
    sorting->position = sort->scoped ? 0 : totals.bulk_before;
    for (uint64_t turn = totals.bulk ? 0 : UINT64_MAX;
         turn != UINT64_MAX && run_downstream(run).wanted;) {
        Batches wave = {0};
        TRY((sort->in_turn && turn != rank) || next_wave(run, scratch, &wave));
        Reducer next = {REDUCE_MIN, .word = sorting->exhausted ? UINT64_MAX : rank};
        TRY(cluster_reduce(run->context, &next, 1) && run_emit(run, &wave));
        turn = next.word;
        arena_clear(scratch);
    }
    return true;
}

static bool share_cutoff(OperatorState *run, Value mine) {
    Sorting *sorting = run->state;
    Buffer encoded = {0};
    Text *all;
    TRY((encoded.arena = arena_child(run->arena)) && value_encode(&encoded, mine));
    TRY(cluster_gather_all(encoded.arena,
                           mine.type == VALUE_NULL ? text_of("") : buffer_text(&encoded), &all));
    for (int rank = 0; rank < run->context->ranks; rank++) {
        Value key;
        if (all[rank].length) {
            TRY(value_decode(&(Cursor){encoded.arena, all[rank]}, &key));
            if (!run->prunes || order_key_compare(key, sorting->cutoff) < 0) {
                TRY(value_keep(run->arena, &key));
                sorting->cutoff = key;
                run->prunes = true;
            }
        }
    }
    arena_close(encoded.arena);
    return true;
}

/* Once one rank has enough rows, no result of a row with a later key can be among the first. The
 * operators before this one then drop such rows, which is how an ordered limit stops. */
static bool take_first_rows(OperatorState *run, const Batches *wave) {
    const Sort *sort = run->settings;
    Sorting *sorting = run->state;
    uint64_t mine = 0;
    uint64_t before;
    uint64_t total;
    VECTOR_EACH(batch, wave) {
        mine += (*batch)->count;
    }
    TRY(cluster_prefix(run->context, mine, &before, &total));
    before += sorting->arrived;
    sorting->arrived += total;
    VECTOR_EACH(batch, wave) {
        Value *arrivals;
        TRY(arrivals = batch_new_lane(*batch, sort->arrival));
        for (size_t row = 0; row < (*batch)->count; row++) {
            arrivals[row] = value_of_long((int64_t)before++);
        }
        TRY(sorter_add(sorting->sorter, 0, *batch));
    }
    if (sort->scoped || sort->window.from_end || sort->window.high > SORTER_MOST_KEPT) {
        return true;
    }
    const Batch *leaders;
    TRY(sorter_top_rows(sorting->sorter, 0, &leaders));
    return share_cutoff(run,
                        leaders ? batch_get(leaders, LANE_ORDER, leaders->count - 1) : NULL_VALUE);
}

static bool precedes_cutoff(const OperatorState *run, const Batch *batch, size_t row) {
    return order_key_compare(batch_get(batch, LANE_ORDER, row),
                             ((const Sorting *)run->state)->cutoff) < 0;
}

static LaneSet analyse_sort(Plan *plan, Operator *op) {
    Ties *ties = ((const Sort *)op->settings)->ties;
    return ties ? ties_analyse(plan, ties, op->live) : 0;
}

static const OperatorKind SORT = {"sort",
                                  OPERATOR_RACES,
                                  .absorb = sort_batch,
                                  .finish = emit_sorted,
                                  .open = open_sort,
                                  .analyse = analyse_sort};
static const OperatorKind FIRST = {"range by order",        OPERATOR_STOPS,
                                   .take = take_first_rows, .finish = emit_sorted,
                                   .open = open_sort,       .wants = precedes_cutoff};

static Operator *add_sort(Lowering *lowering, Sort sort) {
    Operator op = {&SORT, .writes = LANE(LANE_ORDER), .needed_for = LANE(LANE_ORDER)};
    sort.scoped = lowering->scoped && !sort.local;

    /* An order that depends on how rows came must not settle ties. */
    bool is_stable =
        stream_is_keyed(&lowering->stream) && !(sort.ties && lowering->stream.order_is_partial);
    lowering->stream.order_is_partial &= !sort.ties;
    if ((is_stable && !VECTOR_PUSH(lowering->arena, &sort.ordering,
                                   (SortKey){LANE_ORDER, false, order_key_compare})) ||
        (sort.scoped && !lower_to_parent(lowering))) {
        return NULL;
    }
    VECTOR_EACH(key, &sort.ordering) {
        op.reads |= LANE(key->lane);
    }
    op.reads |= sort.scoped ? LANE(LANE_TAG) : 0;
    lowering->stream.owned &= sort.scoped || sort.local ? ~(LaneSet)0 : 0;
    lowering->stream.order = ORDER_KEYED;
    return lowering_add(lowering, op, &sort, sizeof sort);
}

bool lower_sort(Lowering *lowering, Ordering ordering, Ties *ties) {
    return lowering->stream.order == ORDER_SINGLE ||
           add_sort(lowering, (Sort){ordering, WHOLE_WINDOW, .ties = ties});
}

/* The sort that the rows come from, if they have not moved since; otherwise NULL. With `all`, no
 * row may have been dropped since either. */
static Operator *latest_sort(const Lowering *lowering, bool all) {
    for (size_t i = lowering->subplan->operators.count; i-- > 0;) {
        Operator *op = lowering->subplan->operators.items[i];
        if (op->kind == &SORT || op->kind == &FIRST) {
            const Sort *sort = op->settings;
            return sort->local || sort->window.from_end ? NULL : op;
        }
        if (!op->kind->transform || (all && !op->needed_for) ||
            ((op->needed_for | op->writes) & LANE(LANE_ORDER))) {
            break;
        }
    }
    return NULL;
}

bool lower_in_order(Lowering *lowering) {
    if (!stream_is_keyed(&lowering->stream)) {
        return true;
    }
    Operator *op = latest_sort(lowering, false);
    TRY(op || (op = add_sort(lowering, (Sort){.window = WHOLE_WINDOW})));
    op->needed_for = 0;
    ((Sort *)op->settings)->in_turn = !lowering->scoped;
    return true;
}

static bool add_local_sort(Lowering *lowering, Ordering ordering, LaneSet needed_for) {
    Order order = lowering->stream.order;
    Operator *op;
    TRY(op = add_sort(lowering, (Sort){ordering, WHOLE_WINDOW, .local = true}));
    op->writes = 0;
    op->needed_for = needed_for;
    lowering->stream.order = order;
    return true;
}

bool lower_in_local_order(Lowering *lowering, LaneSet needed_for) {
    return !stream_is_keyed(&lowering->stream) ||
           add_local_sort(lowering, (Ordering){0}, needed_for);
}

/* Parents that have an order come one rank at a time, so their tags ascend. */
bool lower_in_writing_order(Lowering *lowering, Lane at) {
    if (!lowering->ordered) {
        return at < 0 ? lower_in_order(lowering) : lower_in_local_order(lowering, LANE(at));
    }
    Ordering by_parent = {0};
    return (at >= 0 || lower_to_parent(lowering)) &&
           VECTOR_PUSH(lowering->arena, &by_parent, (SortKey){LANE_TAG, false, order_tags}) &&
           add_local_sort(lowering, by_parent, 0);
}

bool lower_sorted_window(Lowering *lowering, Window window) {
    Operator *op = latest_sort(lowering, true);
    if (!op || ((const Sort *)op->settings)->window.low ||
        ((const Sort *)op->settings)->window.high != UINT64_MAX ||
        !rewrite_fires(lowering->plan, REWRITE_TOP_K)) {
        TRY(op = add_sort(lowering, (Sort){0}));
        Sort *sort = (Sort *)op->settings;
        op->kind = &FIRST;
        lowering->plan->repeatable = true;
        TRY(lowering_temporary(lowering, &sort->arrival));
        TRY(VECTOR_PUSH(lowering->arena, &sort->ordering,
                        (SortKey){sort->arrival, false, order_tags}));
    }
    op->needed_for = 0;
    ((Sort *)op->settings)->window = window;
    return true;
}
