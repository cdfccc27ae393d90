#include "programs/traversal/operators/write.h"

#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/hold.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/operators/sort.h"

static bool give_constant(const Row *row, Value *result) {
    *result = *(const Value *)row->settings;
    return true;
}

bool lower_operand(Lowering *lowering, const Operand *operand, Lane from, Lane *to) {
    if (operand->value.type == VALUE_ABSENT) {
        return lower_first(lowering, operand->traversal, from, to);
    }
    return lowering_temporary(lowering, to) &&
           lower_compute(lowering, give_constant, &operand->value, 0, from, *to,
                         (TypeSet)1 << operand->value.type);
}

bool write_arguments_add(Lowering *lowering, WriteArguments *arguments, WriteArgument argument) {
    arguments->lanes |= argument.value.type == VALUE_ABSENT ? LANE(argument.lane) : 0;
    return VECTOR_PUSH(lowering->arena, &arguments->each, argument);
}

bool write_arguments_lower(Lowering *lowering, WriteArguments *arguments, const Operand *operand) {
    WriteArgument argument = {operand->traversal ? ABSENT_VALUE : operand->value};
    return (!operand->traversal ||
            lower_first(lowering, operand->traversal, lowering->object, &argument.lane)) &&
           write_arguments_add(lowering, arguments, argument);
}

bool write_arguments_get(const GraphEditor *editor, const WriteArguments *arguments,
                         const Batch *batch, size_t row, Value *values) {
    VECTOR_EACH(argument, &arguments->each) {
        *values = argument->value.type ? argument->value : batch_get(batch, argument->lane, row);
        if (values++->type == VALUE_ABSENT) {
            return editor_fail(editor,
                               "a child of %s() has no result for some traverser; filter those "
                               "out, or give them one by coalesce(…, constant(…))",
                               editor->run->op->step->kind->name);
        }
    }
    return true;
}

static bool write_wave(OperatorState *run, const Batches *wave) {
    const Write *write = run->settings;
    GraphEditor editor = {run};
    Batch *rows;
    TRY((editor.scratch = arena_child(run->arena)) &&
        (rows = batch_join(editor.scratch, wave, run->op->reads | run->op->live)));
    TRY(write->writer(&editor, write->settings, &rows));
    rows->filled &= run->op->live;
    TRY(run_emit_rows(run, rows));
    arena_close(editor.scratch);
    return true;
}

bool lower_write(Lowering *lowering, Write write) {
    static const OperatorKind WRITE = {"write", .take = write_wave};
    TRY(write.at < 0 || lower_to_owner(lowering, write.at));
    TRY(lower_hold(lowering));
    TRY(lower_in_writing_order(lowering, write.at));
    TRY(lowering_add(lowering,
                     (Operator){&WRITE, .reads = write.reads | (write.at < 0 ? 0 : LANE(write.at)),
                                .writes = write.writes, .effects = true},
                     &write, sizeof write));
    return lower_hold(lowering);
}
