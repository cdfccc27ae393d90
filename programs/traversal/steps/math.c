/* math(). Each variable of the formula has a lane. */
#include "base/number.h"
#include "programs/traversal/functions/formula.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/families.h"
#include "programs/traversal/variable.h"

typedef struct Calculation {
    Formula formula;
    Lane *lanes;
    Lane object;
} Calculation;

static bool read_variable(const OperatorState *run, const Batch *batch, size_t variable,
                          const Indexes *rows, double *column) {
    const Calculation *calculation = run->settings;
    for (size_t i = 0; i < rows->count; i++) {
        Value value = batch_get(batch, calculation->lanes[variable], rows->items[i]);
        if (!value_is_number(value)) {
            return step_fail(run->context, run->op->step,
                             "\"%s\" must be a number in math(), but is of type %s; pick one with "
                             "by(), or convert it with asNumber()",
                             calculation->formula.variables.keys.items[variable].data,
                             value_type_name(value.type));
        }
        column[i] = value_is_integer(value) ? (double)value.integer
                    : value_is_real(value)  ? value.real
                                            : number_to_real(value);
    }
    return true;
}

/* In an inlined child some rows have no object, and get no result. */
static bool calculate_batch(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Calculation *calculation = run->settings;
    const Formula *formula = &calculation->formula;
    size_t variables = formula->variables.keys.count;
    Indexes rows = {0};
    TRY(ALLOCATE(batch->arena, rows.items, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        rows.items[rows.count] = row;
        rows.count += batch_get(batch, calculation->object, row).type != VALUE_ABSENT;
    }

    double *stack;
    TRY(ALLOCATE(batch->arena, stack, (formula->height + variables) * rows.count));
    double *columns = stack + formula->height * rows.count;
    for (size_t i = 0; i < variables; i++) {
        TRY(read_variable(run, batch, i, &rows, columns + i * rows.count));
    }
    TRY(formula_evaluate(formula, columns, rows.count, stack) ||
        step_fail(run->context, run->op->step,
                  "division by zero; filter such traversers out first"));

    Value *results;
    TRY(ALLOCATE_ZEROED(batch->arena, results, batch->count));
    for (size_t i = 0; i < rows.count; i++) {
        results[rows.items[i]] = value_of_double(stack[i]);
    }
    arena_release(stack);
    batch->lanes[calculation->object] = results;
    batch->filled |= LANE(calculation->object);
    return true;
}

static bool lower_term(Lowering *lowering, Text name, const Modulator *by, Lane *lane) {
    LaneSet before = lowering->temporaries;
    *lane = lowering->object;
    TRY(text_is(name, "_") || lower_needed_variable(lowering, name, lane));
    TRY(!by || !by->traversal ||
        (lower_by(lowering, by, *lane, lane) && lower_require(lowering, *lane, true)));
    lowering->temporaries = before | (lowering->temporaries & LANE(*lane));
    return true;
}

static bool lower_math(Lowering *lowering, Step *step) {
    static const OperatorKind CALCULATE = {"calculate", OPERATOR_STREAMING,
                                           .transform = calculate_batch};
    Calculation calculation = {.object = lowering->object};
    const Dictionary *variables = &calculation.formula.variables;
    TRY(formula_parse(lowering->arena, step->operands.items->syntax,
                      value_text(step_value(step, 0)), &calculation.formula));
    TRY(ALLOCATE(lowering->arena, calculation.lanes, variables->keys.count));
    Operator op = {&CALCULATE, .reads = LANE(lowering->object), .writes = LANE(lowering->object)};
    for (size_t i = 0; i < variables->keys.count; i++) {
        TRY(lower_term(lowering, variables->keys.items[i], step_by_in_turn(step, i),
                       &calculation.lanes[i]));
        op.reads |= LANE(calculation.lanes[i]);
    }
    lowering_assign(lowering, lowering->object, TYPE_BIT(DOUBLE));
    return lowering_add_inlinable(lowering, op, &calculation, sizeof calculation);
}

const StepKind MATH_STEPS[] = {
    {"math", "string", "by*",
     "the value of a formula, in which _ is the object; its variables take the by()s in turn",
     .lower = lower_math},
    {NULL},
};
