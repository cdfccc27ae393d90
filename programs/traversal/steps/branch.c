/* Steps that split the stream, or loop. */
#include "base/compare.h"
#include "programs/traversal/operators/breadth_first.h"
#include "programs/traversal/operators/fork.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/steps/families.h"

static bool lower_member(Lowering *branch, size_t index, void *step) {
    return lower_note_parents(branch) &&
           lower_steps(branch, ((Step *)step)->operands.items[index].traversal);
}

static bool lower_union(Lowering *lowering, Step *step) {
    return lower_fork(lowering, step->operands.count, lower_member, step, true);
}

typedef struct Counter {
    size_t outwards; /* How many loops lie within the one that is meant. */
    int ahead;
} Counter;

static bool give_loops(const Row *row, Value *result) {
    const Counter *counter = row->settings;
    const Loop *loop = row->run->subplan_state->loop;
    for (size_t i = 0; loop && i < counter->outwards; i++) {
        loop = loop->outer;
    }
    *result = value_of_integer(VALUE_INT, loop ? loop->level + counter->ahead : 0);
    return true;
}

static bool find_loop(Lowering *lowering, const Step *step, const void **settings) {
    Value name = step_value(step, 0);
    const LoopFrame *frame = lowering->loops;
    Counter *counter;
    TRY(*settings = ALLOCATE_ZEROED(lowering->arena, counter, 1));
    for (; frame && name.type == VALUE_STRING && !value_same(name, step_value(frame->step, 0));
         frame = frame->outer) {
        counter->outwards++;
    }
    counter->ahead = frame ? frame->ahead : 0;
    return frame || name.type != VALUE_STRING ||
           lowering_fail(lowering, "no repeat() around this step is named \"%.*s\"",
                         TEXT_ARGUMENTS(value_text(name)));
}

const StepKind BRANCH_STEPS[] = {
    {"union", "traversal*", NULL, "sends each traverser through all children",
     STEP_STARTS | STEP_KEEPS, .lower = lower_union},
    {"repeat", "string? traversal", "times until emit",
     "sends traversers through the child again and again", STEP_KEEPS, .lower = lower_repeat},
    {"loops", "string/null?", NULL,
     "how often the traverser has gone round the innermost or the named loop",
     .yields = TYPE_BIT(INT), .map = give_loops, .prepare = find_loop},
    {NULL},
};
