/* The steps by which a program would take a traversal's results. */
#include "programs/traversal/operators/dedup.h"
#include "programs/traversal/operators/reduce.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/steps/families.h"

static bool note_result(OperatorState *run, const Batches *wave) {
    run->state = run;
    return run_emit(run, wave);
}

static bool demand_result(OperatorState *run) {
    return run->state || step_fail(run->context, run->op->step,
                                   "next() found no result; tryNext() allows for none");
}

static bool is_positive(const Row *row, Value *result) {
    *result = value_of_bool(row->object.integer > 0);
    return true;
}

static bool refuse_place(Lowering *lowering, Step *step) {
    return lowering_fail(lowering, "%s() can only be the last step of a statement",
                         step->kind->name);
}

static bool lower_terminal(Lowering *lowering, Step *step) {
    static const OperatorKind DEMAND = {"demand a result", .take = note_result,
                                        .finish = demand_result};
    if (lowering->traversal != lowering->plan->traversal || lowering_peek(lowering)) {
        return refuse_place(lowering, step);
    }
    if (step_is(step, "toSet")) {
        return lower_dedup(lowering, LANE(LANE_OBJECT));
    }
    if (step_is(step, "iterate")) {
        return lower_drop_all(lowering);
    }
    if (step_is(step, "toList") || step_is(step, "toBulkSet")) {
        return true;
    }
    TRY(lower_window(
        lowering,
        (Window){0, step->operands.count ? (uint64_t)LARGER(step_value(step, 0).integer, 0) : 1}));
    if (step_is(step, "hasNext")) {
        return lower_reduce(lowering, COUNTING) &&
               lower_map(lowering, is_positive, NULL, 0, TYPE_BIT(BOOL));
    }
    return !step_is(step, "next") || step->operands.count ||
           lowering_add(lowering, (Operator){&DEMAND}, NULL, 0);
}

const StepKind TERMINAL_STEPS[] = {
    {"toList", "", NULL, "all results, as without it", STEP_KEEPS, .lower = lower_terminal},
    {"toBulkSet", "", NULL, "all results, as toList() does", STEP_KEEPS, .lower = lower_terminal},
    {"toSet", "", NULL, "each distinct result once", STEP_KEEPS, .lower = lower_terminal},
    {"next", "integer?", NULL, "the first result, which must exist; or the first so many",
     STEP_KEEPS, .lower = lower_terminal},
    {"tryNext", "", NULL, "the first result, if there is one", STEP_KEEPS, .lower = lower_terminal},
    {"hasNext", "", NULL, "whether there is a result", STEP_KEEPS, .lower = lower_terminal},
    {"iterate", "", NULL, "no results, but all that the traversal does", STEP_KEEPS,
     .lower = lower_terminal},

    /* query_run removes these two where they are allowed, so one that is lowered is misplaced. */
    {"explain", "", NULL, "the plan, in place of running it", .lower = refuse_place},
    {"profile", "string?", NULL, "what each step gave and cost, in place of the results",
     .lower = refuse_place},
    {NULL},
};
