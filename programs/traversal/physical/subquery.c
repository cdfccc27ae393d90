/* Subqueries, which run once for all vertices (FETCH with a child) or for each wave of rows
 * (APPLY). Either way the child ends with an aggregate by one key, whose results go into a
 * column. */
#include "base/cluster.h"
#include "programs/traversal/physical/operators.h"

/* Fills a column, whose range is set, with the table's values by `key`. If the table has only the
 * key, the column is of bits. */
static bool fill_column(Arena *arena, CodeColumn *column, const RecordTable *table,
                        ExpressionId key, Code most) {
    size_t width = expressions_count(table->expressions);
    size_t place = expressions_place(table->expressions, key);
    TRY(width == 1 ? code_column_open_bits(arena, column) : code_column_open(arena, column, most));
    const CodeColumn target = *column;
    VECTOR_EACH(block, &table->blocks) {
        for (const Code *record = block->words; record < block->words + block->count * width;
             record += width) {
            if (width == 1) {
                bitmap_set(target.items, code_column_place(&target, *record));
            } else {
                code_column_set(&target, code_column_place(&target, record[place]),
                                record[1 - place]);
            }
        }
    }
    return true;
}

bool subquery_fill_column(VectorState *state) {
    const VectorOperator *op = state->op;
    Execution *execution = state->execution;
    RecordTable table;
    Arena *scratch;
    if (!op->child || op->lookup->column.items) {
        return true;
    }
    CodeColumn *column = &op->lookup->column;
    TRY((scratch = arena_child(state->arena)) &&
        physical_plan_run(execution, scratch, op->child, NULL, &table));
    TRY(fill_column(execution->arena, column, &table, op->sought,
                    execution->plan->expressions[op->result].encoding.most));
    arena_close(scratch);
    return op->at_owner ||
           cluster_reduce_words(state->context, REDUCE_OR, column->items,
                                column->count / 64 * (column->width ? 8 * column->width : 1));
}

static bool absorb_rows(VectorState *state, Frame *frame, size_t worker) {
    const VectorOperator *op = state->op;
    ExpressionSet stored = op->live_before | ONLY(op->key);
    Code *records;
    TRY(records = record_buffer_extend(state->arena, (RecordBuffer *)state->data + worker,
                                       expressions_count(stored), frame->count));
    EXPRESSIONS_EACH(id, op->live_before) {
        frame_store(frame, ONLY(id), records + expressions_place(stored, id),
                    expressions_count(stored));
    }
    return true;
}

/* A row's number has the rank in its low bits, like a vertex's code, so that an exchange can send
 * its results back. */
static bool apply_wave(VectorState *state) {
    const VectorOperator *op = state->op;
    Execution *execution = state->execution;

    RecordTable rows;
    RecordTable results;
    Arena *scratch;
    Reducer last = {REDUCE_MAX};
    TRY((scratch = arena_child(state->arena)) && thread_buffers_list(state, scratch, &rows));
    rows.expressions |= ONLY(op->key);
    size_t width = expressions_count(rows.expressions);
    size_t place = expressions_place(rows.expressions, op->key);
    uint64_t count = 0;
    VECTOR_EACH(block, &rows.blocks) {
        for (size_t i = 0; i < block->count; i++) {
            ((Code *)block->words)[i * width + place] =
                numbering_code(execution->numbering, count++);
        }
    }
    last.word = numbering_code(execution->numbering, count);
    TRY(cluster_reduce(state->context, &last, 1));
    execution->last_row_numbers[op->key] = last.word;

    op->lookup->column = (CodeColumn){.shift = execution->numbering->rank_bits, .count = count};
    TRY(physical_plan_run(execution, scratch, op->child, &rows, &results) &&
        fill_column(scratch, &op->lookup->column, &results, op->key,
                    execution->plan->expressions[op->result].encoding.most) &&
        vector_emit(state, &rows));
    thread_buffers_clear(state);
    arena_close(scratch);
    return true;
}

const VectorKind APPLY = {"apply", .absorb = absorb_rows, .open = thread_buffers_open,
                          .drain = apply_wave};
