#include "programs/traversal/operators/merge.h"

#include "base/budget.h"
#include "base/cluster.h"
#include "programs/traversal/merge_table.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/sack.h"

enum {
    MOST_BATCHES = 256, /* The most batches of distinct rows that a partial merge holds. */
    TRIAL_BATCHES = 32, /* After so many batches, it must have merged a fifth of the rows. */
    /* A generous guess, for repeatable plans, which must not measure the memory in use. */
    BYTES_PER_ROW = 512,
    /* If the trial fails, this many times its rows pass unmerged before the next. */
    REST_FACTOR = 16,
};

typedef struct Merge {
    Operator *const *consumer;
    Sacks sacks;
    Operation operation;
    /* Rows merge even if their order keys or mergeable sacks differ. */
    bool ignores_order_and_sacks;
    bool by_object; /* Edges merge even if they were reached from different ends. */
} Merge;

typedef struct MergeState {
    MergeTable table;
    uint64_t taken;    /* Rows since the last flush. */
    uint64_t passing;  /* Rows that may still pass unmerged. */
    uint64_t capacity; /* In rows. */
} MergeState;

/* Joining collections one by one would take quadratic time, so they wait as the items of a multi,
 * whose array is full when its length is a power of two. */
static bool defer_sack(Arena *arena, Value *waiting, Value sack) {
    Value *items = waiting->type == VALUE_MULTI ? (Value *)waiting->items : NULL;
    size_t count = items ? waiting->length : 1;
    TRY((count & (count - 1)) || (items = arena_resize(arena, items, 2 * count, sizeof *items)));
    items[0] = count == 1 ? *waiting : items[0];
    items[count] = sack;
    *waiting = value_of_items(VALUE_MULTI, items, count + 1);
    return true;
}

static bool merge_sacks(const void *closure, Batch *kept, size_t kept_row, const Batch *batch,
                        size_t row) {
    const OperatorState *run = closure;
    const Merge *merge = run->settings;
    Value *into = &kept->lanes[LANE_SACK][kept_row];
    Value sack = sack_in(&merge->sacks, batch, row);
    *into = sack_in(&merge->sacks, kept, kept_row);
    TRY(value_keep(kept->arena, &sack));
    return merge->operation == OPERATION_ADD_ALL
               ? defer_sack(kept->arena, into, sack)
               : operation_apply(run->op->step, kept->arena, merge->operation, *into, sack, into);
}

static bool open_merge(OperatorState *run) {
    const Merge *merge = run->settings;
    LaneSet sack = merge->sacks.merger.type == VALUE_ABSENT ? 0 : LANE(LANE_SACK);
    LaneSet folded = merge->ignores_order_and_sacks ? run->op->live & (sack | LANE(LANE_ORDER)) : 0;
    MergeState *merging;
    TRY(run->state = ALLOCATE_ZEROED(run->arena, merging, 1));
    merging->table = (MergeTable){run->arena,
                                  (run->op->live | run->op->reads) & ~folded,
                                  folded,
                                  .exact = !merge->by_object,
                                  .fold = folded & sack ? merge_sacks : NULL,
                                  .closure = run};
    return true;
}

static bool finish_merged(const OperatorState *run, Batch *batch) {
    const Merge *merge = run->settings;
    bool deferred = merge->operation == OPERATION_ADD_ALL && (batch->filled & LANE(LANE_SACK));
    for (size_t row = 0; deferred && row < batch->count; row++) {
        Value *sack = &batch->lanes[LANE_SACK][row];
        const Value *parts;
        size_t count = value_each(sack, &parts);
        if (count > 1) {
            *sack = parts[0];
            TRY(operation_fold(run->op->step, batch->arena, OPERATION_ADD_ALL, sack, parts + 1,
                               count - 1));
        }
    }
    batch->filled &= run->op->live;
    return !merge->sacks.bulkless || batch_set_bulks(batch, 1);
}

static bool flush(OperatorState *run) {
    MergeState *merging = run->state;
    Arena *scratch;
    Batches wave = {0};
    TRY((scratch = arena_child(run->arena)) && merge_table_rows(&merging->table, scratch, &wave));
    merge_table_clear(&merging->table, scratch);
    merging->taken = 0;
    VECTOR_EACH(batch, &wave) {
        TRY(!((const Merge *)run->settings)->ignores_order_and_sacks || finish_merged(run, *batch));
    }
    TRY(run_emit(run, &wave));
    arena_close(scratch);
    return true;
}

static bool take_all(OperatorState *run, const Batches *wave) {
    return merge_table_add(&((MergeState *)run->state)->table, wave);
}

static bool is_short_of_memory(const OperatorState *run) {
    const Budget *budget = &run->context->budget;
    return run->subplan_state->executor->plan->repeatable
               ? merge_table_count(&((const MergeState *)run->state)->table) >
                     budget->limit / 2 / BYTES_PER_ROW
               : budget_used(run->context) > budget->limit / 2;
}

static bool take_some(OperatorState *run, const Batches *wave) {
    MergeState *merging = run->state;
    Context *context = run->context;
    TRY(merging->passing || take_all(run, wave));
    Reducer sums[] = {{REDUCE_SUM},
                      {REDUCE_SUM, .word = merge_table_count(&merging->table)},
                      {REDUCE_OR, .word = is_short_of_memory(run)}};
    VECTOR_EACH(batch, wave) {
        sums[0].word += (*batch)->count;
    }
    TRY(cluster_reduce(context, sums, LENGTH(sums)));
    if (merging->passing) {
        merging->passing -= SMALLER(merging->passing, sums[0].word);
        return run_emit(run, wave);
    }

    uint64_t batch = context->chunk_sizes.batch_rows * (uint64_t)context->ranks;
    merging->taken += sums[0].word;
    merging->capacity = merging->capacity                    ? merging->capacity
                        : run_downstream(run).may_stop_early ? 1
                                                             : MOST_BATCHES * batch;
    bool futile = merging->taken >= TRIAL_BATCHES * batch && sums[1].word * 5 > merging->taken * 4;
    if (!futile && !sums[2].word && sums[1].word < merging->capacity) {
        return true;
    }
    merging->passing = futile ? merging->taken * REST_FACTOR : 0;
    merging->capacity = SMALLER(2 * sums[1].word, MOST_BATCHES * batch);
    return flush(run);
}

/* Drops a partial merge that cannot help. Rows with paths are never equal. Sacks that have a merge
 * operator must merge only at a barrier. A consumer that does not expand gains nothing. */
static void refine_merge(Operator *op) {
    const Merge *merge = op->settings;
    LaneSet apart = LANE(LANE_PATH) | (merge->sacks.merger.type ? LANE(LANE_SACK) : 0);
    op->dropped = (op->live & apart) || !(*merge->consumer)->kind->expand;
}

static const OperatorKind MERGE_ALL = {"merge all", .take = take_all, .finish = flush,
                                       .open = open_merge};

static bool lower_to_equals(Lowering *lowering) {
    return lowering_types(lowering) & ~TYPES_ELEMENT
               ? lower_to_hash(lowering, LANE(lowering->object))
               : lower_to_owner(lowering, lowering->object);
}

bool lower_merge(Lowering *lowering, bool full, Operator *const *consumer) {
    static const OperatorKind MERGE_SOME = {
        "merge",         OPERATOR_STREAMING, .take = take_some,
        .finish = flush, .open = open_merge, .refine = refine_merge};
    TRY(!full || lower_to_equals(lowering));
    lowering->stream.repeats = false;
    return lowering_add(lowering, (Operator){full ? &MERGE_ALL : &MERGE_SOME},
                        &(Merge){consumer, sacks_of(lowering->plan)}, sizeof(Merge));
}

static bool add_barrier(Lowering *lowering, Merge merge, LaneSet keys) {
    keys |= LANE(LANE_OBJECT) | (lowering->scoped ? LANE(LANE_TAG) : 0);
    lowering->stream.repeats = false;
    return lowering_add(lowering, (Operator){&MERGE_ALL, .reads = keys}, &merge, sizeof merge);
}

bool lower_merge_by_object(Lowering *lowering, bool once) {
    Merge merge = {.sacks.bulkless = once, .ignores_order_and_sacks = true, .by_object = true};
    return lower_to_equals(lowering) && add_barrier(lowering, merge, 0);
}

/* Labels keep traversers apart whether or not a later step reads them. */
bool lower_barrier(Lowering *lowering) {
    Merge merge = {
        .sacks = sacks_of(lowering->plan), OPERATION_ASSIGN, .ignores_order_and_sacks = true};
    if (!merge.sacks.merges_show) {
        return lower_merge(lowering, true, NULL);
    }
    TRY(lower_to_equals(lowering));
    if (merge.sacks.merger.type != VALUE_ABSENT) {
        merge.operation = operation_of_token(merge.sacks.merger);
        lowering->stream.types[LANE_SACK] |= sack_types(merge.operation);
        TRY(operation_commutes(merge.operation) || lower_in_local_order(lowering, LANE(LANE_SACK)));
    }
    return add_barrier(lowering, merge, plan_label_lanes(lowering->plan));
}
