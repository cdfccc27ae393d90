#include "programs/traversal/operators/reduce.h"

#include "base/cluster.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/hold.h"
#include "programs/traversal/operators/overflow.h"
#include "programs/traversal/row_table.h"

typedef struct Reduce {
    StepReduction reduction;
    LaneSet keys;
    Lane key; /* -1 for none. */
} Reduce;

static RowTable *open_table(const OperatorState *run) {
    const Reduce *reduce = run->settings;
    return row_table_open(run->arena, reduce->keys,
                          reduce->reduction.combine ? LANE(LANE_OBJECT) : 0);
}

static bool fold_by_key(const OperatorState *run, RowTable *table, const Batch *batch) {
    const StepReduction *reduction = &((const Reduce *)run->settings)->reduction;
    size_t known = table->rows.count;
    const uint32_t *ordinals;
    TRY(ordinals = row_table_intern_all(table, batch));
    uint64_t *bulks = table->rows.bulks;
    for (size_t row = 0, count = batch->count; row < count; row++) {
        bulks[ordinals[row]] = add_saturating(bulks[ordinals[row]], batch->bulks[row]);
    }
    for (size_t row = 0; reduction->combine && row < batch->count; row++) {
        bool added = ordinals[row] == known;
        known += added;
        TRY(added || reduction->combine(run->op->step, table->rows.arena,
                                        &table->rows.lanes[LANE_OBJECT][ordinals[row]],
                                        batch->lanes[LANE_OBJECT][row]));
    }
    return true;
}

static bool fold_batch(const OperatorState *run, RowTable *table, const Batch *batch) {
    const Reduce *reduce = run->settings;
    if (reduce->keys || reduce->reduction.combine || batch->count == 0) {
        return fold_by_key(run, table, batch);
    }
    uint32_t ordinal;
    bool added;
    TRY(row_table_intern(table, batch, 0, &ordinal, &added));
    table->rows.bulks[0] = add_saturating(table->rows.bulks[0], batch_bulk(batch));
    return true;
}

/* Each stretch of rows that go to one result is added in one call. */
static bool add_batch(const OperatorState *run, RowTable *table, const Batch *batch) {
    const Reduce *reduce = run->settings;
    const Value *tags = reduce->keys == LANE(LANE_TAG) ? batch->lanes[LANE_TAG] : NULL;
    for (size_t row = 0, end; row < batch->count; row = end) {
        uint32_t ordinal;
        bool added;
        end = reduce->keys ? row + 1 : batch->count;
        while (tags && end < batch->count && tags[end].word == tags[row].word) {
            end++;
        }
        TRY(row_table_intern(table, batch, row, &ordinal, &added));
        Value *partial = &table->rows.lanes[LANE_OBJECT][ordinal];
        *partial = added ? ABSENT_VALUE : *partial;
        table->rows.bulks[ordinal] = 1;
        TRY(reduce->reduction.add(run->op->step, table->rows.arena, partial,
                                  &batch->lanes[LANE_OBJECT][row], &batch->bulks[row], end - row));
    }
    return true;
}

/* What one thread has folded. */
typedef struct Partials {
    RowTable *table;
    RowBuffer *earlier; /* The rows of tables that grew too large; or NULL. */
} Partials;

static bool open_partials(OperatorState *run) {
    return (run->state = arena_zeroed(run->arena, (size_t)run->context->threads, sizeof(Partials)));
}

static bool flush_partials(const OperatorState *run, Partials *partials) {
    const Batch *rows = &partials->table->rows;
    Batches slices = {0};
    TRY((partials->earlier || (partials->earlier = row_buffer_open_spilling(run->arena))) &&
        batch_cut(rows->arena, rows, rows->arena, &slices));
    VECTOR_EACH(slice, &slices) {
        TRY(row_buffer_add(partials->earlier, *slice, rows->filled));
    }
    arena_close(rows->arena);
    partials->table = NULL;
    return true;
}

static bool fold_partially(OperatorState *run, Batch *batch, int thread) {
    const Reduce *reduce = run->settings;
    Partials *partials = (Partials *)run->state + thread;
    TRY(partials->table || (partials->table = open_table(run)));
    TRY((reduce->reduction.add ? add_batch : fold_batch)(run, partials->table, batch));
    return reduce->key < 0 ||
           arena_usage(partials->table->rows.arena).bytes <=
               overflow_allowance(run) / (size_t)run->context->threads ||
           flush_partials(run, partials);
}

static bool emit_earlier(OperatorState *run) {
    Partials *partials = run->state;
    Reducer threads = {REDUCE_MAX};
    for (int thread = 0; thread < run->context->threads; thread++) {
        threads.word = partials[thread].earlier ? (uint64_t)thread + 1 : threads.word;
    }
    TRY(cluster_reduce(run->context, &threads, 1));
    for (uint64_t thread = 0; thread < threads.word; thread++) {
        RowBuffer *rows =
            thread < (uint64_t)run->context->threads ? partials[thread].earlier : NULL;
        BatchSource source = {0};
        TRY((!rows || batch_source_of_row_buffer(rows, &source)) && run_emit_source(run, source));
        arena_close(rows ? rows->arena : NULL);
    }
    return true;
}

static bool emit_partials(OperatorState *run) {
    Partials *partials = run->state;
    Batches wave = {0};
    for (int thread = 0; thread < run->context->threads; thread++) {
        RowTable *table = partials[thread].table;
        TRY(!table || batch_cut(table->rows.arena, &table->rows, run->arena, &wave));
    }
    TRY(run_emit(run, &wave));
    for (int thread = 0; thread < run->context->threads; thread++) {
        arena_close(partials[thread].table ? partials[thread].table->rows.arena : NULL);
    }
    return ((const Reduce *)run->settings)->key < 0 || emit_earlier(run);
}

/* What all threads and ranks have folded. */
typedef struct Totals {
    RowTable *table;
    Overflow *overflow;
} Totals;

static bool open_final(OperatorState *run) {
    Totals *totals;
    return (run->state = ALLOCATE_ZEROED(run->arena, totals, 1)) &&
           (totals->table = open_table(run));
}

/* Folds the rows whose keys the full table has, and puts the others aside. */
static bool fold_known(const OperatorState *run, Batch *batch) {
    const Totals *totals = run->state;
    uint32_t *ordinals;
    TRY(ALLOCATE(batch->arena, ordinals, batch->count));
    for (size_t row = 0; row < batch->count; row++) {
        ordinals[row] =
            row_table_find(totals->table, batch, row, row_hash(batch, row, totals->table->keys));
    }
    return overflow_take_unknown(totals->overflow, batch, ordinals) &&
           fold_batch(run, totals->table, batch);
}

static bool fold_finally(OperatorState *run, const Batches *wave) {
    const Reduce *reduce = run->settings;
    Totals *totals = run->state;
    VECTOR_EACH(batch, wave) {
        if (overflow_is_on(totals->overflow)) {
            TRY(fold_known(run, *batch));
            continue;
        }
        TRY(fold_batch(run, totals->table, *batch));
        if (reduce->key >= 0 &&
            arena_usage(totals->table->rows.arena).bytes > overflow_allowance(run)) {
            TRY((totals->overflow ||
                 (totals->overflow = overflow_open(run, reduce->keys, run->op->reads, false))) &&
                overflow_begin(totals->overflow));
        }
    }
    return true;
}

static bool conclude_row(const OperatorState *run, const Batch *rows, size_t row, Arena *arena,
                         Value *result) {
    const Reduce *reduce = run->settings;
    *result = batch_get(rows, LANE_OBJECT, row);
    TRY(!reduce->reduction.conclude ||
        reduce->reduction.conclude(run->op->step, arena, *result, rows->bulks[row], result));
    if (reduce->key < 0 || result->type == VALUE_ABSENT) {
        return true;
    }
    return value_collect(arena, VALUE_ENTRY, (Value[]){rows->lanes[reduce->key][row], *result}, 2,
                         result);
}

static bool add_result(Batch *results, Value tag, Value object) {
    results->lanes[LANE_TAG][results->count] = tag;
    results->lanes[LANE_OBJECT][results->count] = object;
    results->count += object.type != VALUE_ABSENT;
    return true;
}

/* Emits a result for each parent, for a reduction without a key. */
static bool emit_results(OperatorState *run) {
    const Reduce *reduce = run->settings;
    const Batch *rows = &((const Totals *)run->state)->table->rows;
    Indexes parents = {0};
    uint64_t *reached;
    Batch *results;
    TRY(reduce->reduction.empty.type == VALUE_ABSENT || run_parents(run, rows->arena, &parents));
    TRY(ALLOCATE_ZEROED(rows->arena, reached,
                        parents.count ? bitmap_words(run->subplan_state->scope->count) : 0));
    TRY((results = batch_open(rows->arena, NULL, rows->count + parents.count)) &&
        batch_set_bulks(results, 1));
    TRY(batch_new_lane(results, LANE_TAG) && batch_new_lane(results, LANE_OBJECT));

    results->count = 0;
    for (size_t row = 0; row < rows->count; row++) {
        Value tag = batch_get(rows, LANE_TAG, row);
        Value result;
        TRY(conclude_row(run, rows, row, results->arena, &result) &&
            add_result(results, tag, result));
        if (parents.count) {
            bitmap_set(reached, handle_index(tag.word));
        }
    }
    VECTOR_EACH(number, &parents) {
        TRY(bitmap_has(reached, *number) ||
            add_result(results, tag_of(run->context->rank, *number), reduce->reduction.empty));
    }
    results->filled &= run->op->live;
    TRY(run_emit_rows(run, results));
    arena_close(rows->arena);
    return true;
}

static bool make_entries(const void *source, size_t piece, Arena *parent, Batch **output) {
    const OperatorState *run = source;
    const Batch *rows = &((const Totals *)run->state)->table->rows;
    size_t first = piece * run->context->chunk_sizes.batch_rows;
    size_t count = SMALLER(run->context->chunk_sizes.batch_rows, rows->count - first);
    Batch *entries;
    TRY((*output = entries = batch_open(parent, NULL, count)) && batch_set_bulks(entries, 1) &&
        batch_new_lanes(entries, LANE(LANE_TAG) | LANE(LANE_OBJECT)));
    entries->count = 0;
    for (size_t row = first; row < first + count; row++) {
        Value entry;
        TRY(conclude_row(run, rows, row, entries->arena, &entry) &&
            add_result(entries, batch_get(rows, LANE_TAG, row), entry));
    }
    entries->filled &= run->op->live;
    return true;
}

/* Emits an entry for each key in the table, and empties it. */
static bool emit_entries(OperatorState *run) {
    Totals *totals = run->state;
    size_t pieces = divide_up(totals->table->rows.count, run->context->chunk_sizes.batch_rows);
    TRY(run_emit_source(run, (BatchSource){pieces, make_entries, run}));
    arena_close(totals->table->rows.arena);
    return (totals->table = open_table(run));
}

static bool finish_final(OperatorState *run) {
    return ((const Reduce *)run->settings)->key < 0
               ? emit_results(run)
               : overflow_finish(((Totals *)run->state)->overflow, run, fold_finally, emit_entries);
}

static bool lower_stages(Lowering *lowering, Lane key, StepReduction reduction) {
    static const OperatorKind PARTIAL = {"reduce in threads", .absorb = fold_partially,
                                         .finish = emit_partials, .open = open_partials};
    static const OperatorKind FINAL = {"reduce", OPERATOR_EMITS_ON_EMPTY, .take = fold_finally,
                                       .finish = finish_final, .open = open_final};
    Reduce reduce = {reduction, (lowering->scoped ? LANE(LANE_TAG) : 0) | (key < 0 ? 0 : LANE(key)),
                     key};
    Operator op = {&PARTIAL, .reads = reduce.keys | (reduction.combine ? LANE(LANE_OBJECT) : 0),
                   .writes = ~(LaneSet)0};
    TRY(lowering_add(lowering, op, &reduce, sizeof reduce));
    TRY(key < 0 ? lower_to_parent(lowering) : lower_to_hash(lowering, reduce.keys));
    op.kind = &FINAL;
    TRY(lowering_add(lowering, op, &reduce, sizeof reduce));
    lowering_restart(lowering, key < 0 ? reduction.types : TYPE_BIT(ENTRY),
                     key < 0 ? ORDER_SINGLE : ORDER_NONE);
    lowering->stream.owned = key < 0 ? LANE(LANE_TAG) : 0;
    return true;
}

bool lower_reduce(Lowering *lowering, StepReduction reduction) {
    return lower_stages(lowering, -1, reduction);
}

bool lower_reduce_by(Lowering *lowering, Lane key, StepReduction reduction) {
    return lower_stages(lowering, key, reduction);
}

static bool conclude_count(const Step *step, Arena *arena, Value object, uint64_t bulk,
                           Value *result) {
    (void)step;
    (void)object;
    *result = value_of_long((int64_t)bulk);
    return bulk_check(arena_context(arena), bulk);
}

const StepReduction COUNTING = {NULL, conclude_count, {VALUE_LONG}, TYPE_BIT(LONG)};
