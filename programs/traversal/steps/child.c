/* Steps that run a child for each traverser. */
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/steps/effect.h"
#include "programs/traversal/steps/families.h"

enum {
    MOST_IN_A_ROW = 64 /* The most tests in one subplan. More are nested, in groups. */
};

/* Some of a step's children, and how to combine them. */
typedef struct Tests {
    const Operand *children;
    size_t count;
    Ending *lower;
    bool negated;
} Tests;

static size_t group_size(const Tests *tests) {
    size_t size = 1;
    while (size * MOST_IN_A_ROW < tests->count) {
        size *= MOST_IN_A_ROW;
    }
    return size;
}

static bool lower_group(Lowering *lowering, const Tests *tests, size_t first, Lane from,
                        Lane *found) {
    Tests group = {tests->children + first, SMALLER(group_size(tests), tests->count - first),
                   tests->lower};
    return group.count == 1
               ? lower_exists(lowering, group.children->traversal, from, found)
               : lower_step_part(lowering,
                                 (StepPart){group.lower, &group, group.children, group.count}, from,
                                 found);
}

static bool lower_all(Lowering *lowering, void *tests) {
    LaneSet temporaries = lowering->temporaries;
    for (size_t first = 0; first < ((Tests *)tests)->count; first += group_size(tests)) {
        Lane found;
        TRY(lower_group(lowering, tests, first, lowering->object, &found));
        TRY(lower_require(lowering, found, !((Tests *)tests)->negated));
        lowering->temporaries = temporaries;
    }
    return true;
}

/* `untried` keeps the object of each row for which no child has had a result so far. */
static bool lower_any(Lowering *lowering, void *tests) {
    Lane untried;
    TRY(lowering_temporary(lowering, &untried) && lower_copy(lowering, lowering->object, untried));
    LaneSet temporaries = lowering->temporaries;
    for (size_t first = 0; first < ((Tests *)tests)->count; first += group_size(tests)) {
        Lane found;
        TRY(lower_group(lowering, tests, first, untried, &found) &&
            lower_unless(lowering, untried, found));
        lowering->temporaries = temporaries;
    }
    return lower_require(lowering, untried, false);
}

static bool lower_all_hold(Lowering *lowering, Step *step) {
    return lower_all(lowering, &(Tests){step->operands.items, step->operands.count, lower_all,
                                        step_is(step, "not")});
}

static bool lower_any_holds(Lowering *lowering, Step *step) {
    return lower_any(lowering, &(Tests){step->operands.items, step->operands.count, lower_any});
}

static bool lower_first_result(Lowering *lowering, Step *step) {
    Lane result;
    return lower_first(lowering, step->operands.items->traversal, lowering->object, &result) &&
           lower_require(lowering, result, true) && lower_copy(lowering, result, lowering->object);
}

static bool lower_all_results(Lowering *lowering, Step *step) {
    bool optional = step_is(step, "optional");
    if ((step_is(step, "local") || step_is(step, "sideEffect")) &&
        is_lone_writer(lowering->plan, step->operands.items->traversal)) {
        return lower_lone_writer(lowering, step->operands.items->traversal);
    }
    return lower_flat_map(lowering, (FlatMap){step->operands.items, step->operands.count,
                                              .carries = optional || step_is(step, "local"),
                                              .keeps_rest = optional,
                                              .discards = step_is(step, "sideEffect")});
}

const StepKind CHILD_STEPS[] = {
    {"filter", "traversal", NULL, "keeps traversers for which the child has a result", STEP_KEEPS,
     .lower = lower_all_hold},
    {"not", "traversal", NULL, "keeps the others", STEP_KEEPS, .lower = lower_all_hold},
    {"and", "traversal*", NULL, "keeps those for which all children have one", STEP_KEEPS,
     .lower = lower_all_hold},
    {"or", "traversal*", NULL, "keeps those for which any has", STEP_KEEPS,
     .lower = lower_any_holds},
    {"map", "traversal", NULL, "the child's first result", .lower = lower_first_result},
    {"flatMap", "traversal", NULL, "all its results", .lower = lower_all_results},
    {"local", "traversal", NULL, "all its results, with their paths, labels and sacks", STEP_KEEPS,
     .lower = lower_all_results},
    {"optional", "traversal", NULL, "as local(), or else the object", STEP_KEEPS,
     .lower = lower_all_results},
    {"coalesce", "traversal*", NULL, "the results of the first child that has any",
     .lower = lower_all_results},
    {"sideEffect", "traversal", NULL, "runs the child, and keeps the object", STEP_KEEPS,
     .lower = lower_all_results},
    {NULL},
};
