#include "programs/traversal/shortcuts/shortcuts.h"

#include "programs/traversal/predicate.h"
#include "programs/traversal/steps/where.h"
#include "programs/traversal/variable.h"

/* Adjacency lists lack what a traversal has added, and keep what it has dropped. A write is a full
 * barrier, so the steps before it may still read them. */
bool lower_shortcut(Lowering *lowering, Step *step, bool *taken) {
    static Shortcut *const SHORTCUTS[] = {shortcut_cycle,  shortcut_reach,    shortcut_distinct,
                                          shortcut_column, shortcut_shortest, shortcut_sample};
    const Plan *plan = lowering->plan;
    bool allowed = !plan->as_written && !plan->reshaped;
    *taken = false;
    if (lowering->inlined) {
        return !allowed || shortcut_degree(lowering, step, taken);
    }
    for (size_t i = 0; allowed && !*taken && i < LENGTH(SHORTCUTS); i++) {
        TRY(SHORTCUTS[i](lowering, step, taken));
    }
    return true;
}

Step *shortcut_ahead(const Lowering *lowering, size_t places) {
    size_t index = lowering->next + places - 1;
    return index < lowering->traversal->steps.count ? lowering->traversal->steps.items[index]
                                                    : NULL;
}

bool step_is_aside(const Step *step) {
    TRY(step_among(step, "as has hasNot hasLabel hasId"));
    VECTOR_EACH(operand, &step->operands) {
        TRY(!operand->traversal);
    }
    return true;
}

bool step_is_bare(const Step *step, const char *name) {
    return step_is(step, name) && step->operands.count == 0 && step->modulators.count == 0;
}

Lane shortcut_compared_lane(const Lowering *lowering, const Step *step, const char *predicate) {
    const PhysicalProperties *stream = &lowering->stream;
    Lane goal = strcmp(predicate, "eq") == 0 ? step_goal(step) : -1;
    if (goal >= 0) {
        return stream->shapes[goal] == TYPE_BIT(VERTEX) && !(stream->gaps & LANE(goal)) ? goal : -1;
    }
    if (!step_is(step, "where") || step->operands.count != 1 || step->modulators.count) {
        return -1;
    }
    const Predicate *test = step->operands.items->predicate;
    if (!test || test->connective != CONNECTIVE_NONE || test->argument.type != VALUE_STRING ||
        strcmp(predicate_name(test), predicate) != 0) {
        return -1;
    }
    Lane lane = variable_label(lowering, value_text(test->argument));
    return lane >= 0 && stream->shapes[lane] == TYPE_BIT(VERTEX) ? lane : -1;
}

bool shortcut_lower_next(Lowering *lowering, size_t count) {
    Traversal stretch = {{lowering->traversal->steps.items + lowering->next, count}};
    lowering->next += count;
    return lower_steps(lowering, &stretch);
}
