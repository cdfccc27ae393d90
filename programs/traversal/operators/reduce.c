#include "programs/traversal/operators/reduce.h"

#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/table.h"

typedef struct Reduce {
    Reduction reduction;
    LaneSet keys;
    Lane key; /* -1 for none. */
} Reduce;

static Table *open_table(const OperatorState *run) {
    const Reduce *reduce = run->settings;
    return table_open(run->arena, reduce->keys, reduce->reduction.combine ? LANE(LANE_OBJECT) : 0);
}

static bool fold_by_key(const OperatorState *run, Table *table, const Batch *batch) {
    const Reduction *reduction = &((const Reduce *)run->settings)->reduction;
    size_t known = table->rows.count;
    const uint32_t *ordinals;
    TRY(ordinals = table_intern_all(table, batch));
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

static bool fold_batch(const OperatorState *run, Table *table, const Batch *batch) {
    const Reduce *reduce = run->settings;
    if (reduce->keys || reduce->reduction.combine || batch->count == 0) {
        return fold_by_key(run, table, batch);
    }
    uint32_t ordinal;
    bool added;
    TRY(table_intern(table, batch, 0, &ordinal, &added));
    table->rows.bulks[0] = add_saturating(table->rows.bulks[0], batch_bulk(batch));
    return true;
}

/* Each stretch of rows that go to one result is added in one call. */
static bool add_batch(const OperatorState *run, Table *table, const Batch *batch) {
    const Reduce *reduce = run->settings;
    const Value *tags = reduce->keys == LANE(LANE_TAG) ? batch->lanes[LANE_TAG] : NULL;
    for (size_t row = 0, end; row < batch->count; row = end) {
        uint32_t ordinal;
        bool added;
        end = reduce->keys ? row + 1 : batch->count;
        while (tags && end < batch->count && tags[end].word == tags[row].word) {
            end++;
        }
        TRY(table_intern(table, batch, row, &ordinal, &added));
        Value *partial = &table->rows.lanes[LANE_OBJECT][ordinal];
        *partial = added ? ABSENT_VALUE : *partial;
        table->rows.bulks[ordinal] = 1;
        TRY(reduce->reduction.add(run->op->step, table->rows.arena, partial,
                                  &batch->lanes[LANE_OBJECT][row], &batch->bulks[row], end - row));
    }
    return true;
}

static bool open_partials(OperatorState *run) {
    return (run->state = arena_zeroed(run->arena, (size_t)run->context->threads, sizeof(Table *)));
}

static bool fold_partially(OperatorState *run, Batch *batch, int thread) {
    Table **table = &((Table **)run->state)[thread];
    TRY(*table || (*table = open_table(run)));
    return ((const Reduce *)run->settings)->reduction.add ? add_batch(run, *table, batch)
                                                          : fold_batch(run, *table, batch);
}

static bool emit_partials(OperatorState *run) {
    Table **tables = run->state;
    Batches wave = {0};
    for (int thread = 0; thread < run->context->threads; thread++) {
        TRY(!tables[thread] ||
            batch_cut(tables[thread]->rows.arena, &tables[thread]->rows, run->arena, &wave));
    }
    TRY(run_emit(run, &wave));
    for (int thread = 0; thread < run->context->threads; thread++) {
        arena_close(tables[thread] ? tables[thread]->rows.arena : NULL);
    }
    return true;
}

static bool open_final(OperatorState *run) {
    return (run->state = open_table(run));
}

static bool fold_finally(OperatorState *run, const Batches *wave) {
    VECTOR_EACH(batch, wave) {
        TRY(fold_batch(run, run->state, *batch));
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

static bool emit_results(OperatorState *run) {
    const Reduce *reduce = run->settings;
    const Batch *rows = &((const Table *)run->state)->rows;
    Indexes parents = {0};
    uint64_t *reached;
    Batch *results;
    TRY(reduce->key >= 0 || reduce->reduction.empty.type == VALUE_ABSENT ||
        run_parents(run, rows->arena, &parents));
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

static bool lower_stages(Lowering *lowering, Lane key, Reduction reduction) {
    static const OperatorKind PARTIAL = {"reduce in threads", .absorb = fold_partially,
                                         .finish = emit_partials, .open = open_partials};
    static const OperatorKind FINAL = {"reduce", OPERATOR_SEEDS, .take = fold_finally,
                                       .finish = emit_results, .open = open_final};
    Reduce reduce = {reduction, (lowering->scoped ? LANE(LANE_TAG) : 0) | (key < 0 ? 0 : LANE(key)),
                     key};
    Operator op = {&PARTIAL, .reads = reduce.keys | (reduction.combine ? LANE(LANE_OBJECT) : 0),
                   .writes = ~(LaneSet)0};
    TRY(lowering_add(lowering, op, &reduce, sizeof reduce));
    TRY(key < 0 ? lower_to_parent(lowering) : lower_to_hash(lowering, reduce.keys));
    op.kind = &FINAL;
    TRY(lowering_add(lowering, op, &reduce, sizeof reduce));
    lowering_restart(lowering, key < 0 ? reduction.shape : TYPE_BIT(ENTRY),
                     key < 0 ? ORDER_SINGLE : ORDER_NONE);
    lowering->stream.owned = key < 0 ? LANE(LANE_TAG) : 0;
    return true;
}

bool lower_reduce(Lowering *lowering, Reduction reduction) {
    return lower_stages(lowering, -1, reduction);
}

bool lower_reduce_by(Lowering *lowering, Lane key, Reduction reduction) {
    return lower_stages(lowering, key, reduction);
}

static bool conclude_count(const Step *step, Arena *arena, Value object, uint64_t bulk,
                           Value *result) {
    (void)step;
    (void)object;
    *result = value_of_long((int64_t)bulk);
    return bulk_check(arena_context(arena), bulk);
}

const Reduction COUNTING = {NULL, conclude_count, {VALUE_LONG}, TYPE_BIT(LONG)};
