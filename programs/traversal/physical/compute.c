/* Operators that give each row a value, or drop it. */
#include "programs/traversal/physical/operators.h"

static bool compute(VectorState *state, Frame *frame, size_t worker) {
    (void)worker;
    const VectorOperator *op = state->op;
    const LogicalPlan *plan = state->execution->plan;
    const Expression *expression = &plan->expressions[op->result];
    const Code *operands[MOST_OPERANDS];
    if (op->key) {
        const Code *codes = frame_read(frame, op->key);
        memmove(frame_write(frame, op->result), codes, frame->count * sizeof *codes);
        return true;
    }
    for (int i = 0; i < expression->count; i++) {
        operands[i] = frame_read(frame, expression->operands[i]);
    }
    return expression_compute(plan, expression, operands, frame->count,
                              frame_write(frame, op->result)) ||
           vector_give_up(state, "an expression has no value");
}

const VectorKind COMPUTE = {"compute", compute};

static bool fetch(VectorState *state, Frame *frame, size_t worker) {
    (void)worker;
    const CodeColumn *column = state->op->column;
    const Code *keys = frame_read(frame, state->op->key);
    size_t count = frame->count;
    uint64_t first = code_column_place(column, keys[0]);
    uint64_t last = code_column_place(column, keys[count - 1]);
    if (expressions_have(frame->ascending, state->op->key) && last < column->count &&
        last - first == count - 1) {
        code_column_read(column, first, count, frame_write(frame, state->op->result));
    } else {
        code_column_gather(column, keys, count, frame_write(frame, state->op->result));
    }
    return true;
}

const VectorKind FETCH = {"fetch", fetch, .open = subquery_fill_column};

static bool filter(VectorState *state, Frame *frame, size_t worker) {
    (void)worker;
    frame_filter(frame, frame_read(frame, state->op->key), state->op->live);
    return true;
}

const VectorKind FILTER = {"filter", filter};

static bool restrict_to_domain(VectorState *state, Frame *frame, size_t worker) {
    (void)worker;
    code_set_test(&state->op->domain, frame_read(frame, state->op->key), frame->count,
                  frame->scratch);
    frame_filter(frame, frame->scratch, state->op->live);
    return true;
}

const VectorKind RESTRICT = {"filter labels", restrict_to_domain};

static bool visit_once(VectorState *state, Frame *frame, size_t worker) {
    (void)worker;
    const CodeColumn *visited = &state->op->lookup->column;
    const Code *vertices = frame_read(frame, state->op->key);
    for (size_t i = 0; i < frame->count; i++) {
        frame->scratch[i] = bitmap_claim(visited->items, code_column_place(visited, vertices[i]));
    }
    frame_filter(frame, frame->scratch, state->op->live);
    return true;
}

const VectorKind VISIT_ONCE = {"visit once", visit_once};
