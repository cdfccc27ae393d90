/* An expansion fused with the merge after it, where one narrow column is all that is read of the
 * edges. Each thread counts the codes in the column's own width, and no row is made for an edge. */
#include "programs/traversal/physical/operators.h"

static Code greatest_code(const VectorState *state) {
    return state->execution->plan->expressions[state->op->sought].encoding.most;
}

/* `data` has an array of counts by code for each thread, which is allocated at its first row. */
static bool open_tally(VectorState *state) {
    return vector_allocate_by_thread(state, sizeof(uint64_t *));
}

ALWAYS_INLINE void count_items(const void *restrict items, uint32_t width, size_t begin, size_t end,
                               uint64_t *restrict counts) {
#pragma GCC unroll 8
    for (size_t i = begin; i < end; i++) {
        counts[code_items_get(items, width, i)]++;
    }
}

/* Counts the codes of some vertices' edges. Rows that are adjacent in the relation take one
 * pass. */
static void count_edges(const VectorOperator *op, const Code *vertices, size_t count,
                        uint64_t *counts) {
    const Relation relation = *op->relation;
    for (size_t i = 0; i < count;) {
        size_t begin = *relation_row(&relation, vertices[i]);
        size_t end = begin;
        for (; i < count && *relation_row(&relation, vertices[i]) == end; i++) {
            end = relation_row(&relation, vertices[i])[1];
        }
        if (op->column->width == 1) {
            count_items(op->column->items, 1, begin, end, counts);
        } else {
            count_items(op->column->items, 2, begin, end, counts);
        }
    }
}

static bool add_rows(VectorState *state, Frame *frame, size_t worker) {
    const VectorOperator *op = state->op;
    const Code *vertices = frame_read(frame, op->key);
    uint64_t **counts = (uint64_t **)state->data + worker;
    TRY(*counts || ALLOCATE_ZEROED(state->arena, *counts, greatest_code(state) + 1));
    if (!expressions_have(op->live_before, BULK_ID)) {
        count_edges(op, vertices, frame->count, *counts);
        return true;
    }

    const Code *bulks = frame_read(frame, BULK_ID);
    for (size_t i = 0; i < frame->count; i++) {
        const uint32_t *row = relation_row(op->relation, vertices[i]);
        for (uint32_t position = row[0]; position < row[1]; position++) {
            uint64_t *count = *counts + code_column_get(op->column, position);
            *count = add_saturating(*count, bulks[i]);
        }
    }
    return true;
}

static bool emit_codes(VectorState *state) {
    uint64_t *const *counts = (uint64_t *const *)state->data;
    Code *records;
    size_t count = 0;
    TRY(ALLOCATE(state->arena, records, 2 * (greatest_code(state) + 1)));
    for (Code code = 0; code <= greatest_code(state); code++) {
        uint64_t bulk = 0;
        for (int i = 0; i < state->context->threads; i++) {
            bulk = add_saturating(bulk, counts[i] ? counts[i][code] : 0);
        }
        records[2 * count] = bulk;
        records[2 * count + 1] = code;
        count += bulk > 0;
    }
    return vector_emit(state,
                       &(RecordTable){state->op->writes, {&(RecordBlock){records, count}, 1}});
}

const VectorKind TALLY_EDGES = {"tally edges", .absorb = add_rows, .open = open_tally,
                                .finish = emit_codes};
