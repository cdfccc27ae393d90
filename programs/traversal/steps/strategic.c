/* Steps that only strategies make. */
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/families.h"

static bool give_or_null(const Row *row, Value *result) {
    *result = row_lane(row, *(const Lane *)row->settings);
    *result = result->type == VALUE_ABSENT ? NULL_VALUE : *result;
    return true;
}

static bool lower_or_null(Lowering *lowering, Step *step) {
    Lane *first;
    return ALLOCATE(lowering->arena, first, 1) &&
           lower_first(lowering, step->operands.items->traversal, lowering->object, first) &&
           lower_map(lowering, give_or_null, first, LANE(*first),
                     lowering->stream.types[*first] | TYPE_BIT(NULL));
}

static bool has_type(const Row *row, bool *passes) {
    *passes = step_value(row->step, 0).word >> row->object.type & 1;
    return true;
}

const StepKind STRATEGIC_STEPS[] = {
    {"orNull", "traversal", NULL, "the child's first result, or else null", STEP_HIDDEN,
     .lower = lower_or_null},
    {"hasType", "integer", NULL, "keeps objects of those types", STEP_HIDDEN, .test = has_type},
    {NULL},
};
