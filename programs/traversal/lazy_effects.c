#include "programs/traversal/lazy_effects.h"

#include "programs/traversal/operators/scope.h"
#include "programs/traversal/predicate.h"

static const Step *only_step(const Traversal *traversal) {
    return traversal && traversal->steps.count == 1 ? traversal->steps.items[0] : NULL;
}

static const Step *only_child_step(const Step *step) {
    return step->operands.count == 1 ? only_step(step->operands.items->traversal) : NULL;
}

/* The step within `step` that adds each traverser to a side effect as it passes, or NULL. */
static const Step *find_lazy_writer(const Step *step) {
    const Step *inner = step_among(step, "local sideEffect") ? only_child_step(step) : NULL;
    if (step_among(inner, "aggregate store")) {
        return inner;
    }
    step = inner ? inner : step;
    bool lazy = step_is(step, "store") || (step_is(step, "aggregate") && step_is_local(step)) ||
                (step_among(step, "group groupCount") && step->operands.count == 1);
    return lazy ? step : NULL;
}

typedef struct Mention {
    Arena *arena;
    Value name;
    bool found;
} Mention;

static bool find_mention(void *closure, Traversal *traversal) {
    Mention *mention = closure;
    VECTOR_EACH(step, &traversal->steps) {
        Values names = {0};
        for (size_t i = 0; step_among(*step, "where select") && i < (*step)->operands.count; i++) {
            const Operand *operand = &(*step)->operands.items[i];
            TRY(operand->predicate ? predicate_arguments(mention->arena, operand->predicate, &names)
                                   : VECTOR_PUSH(mention->arena, &names, operand->value));
        }
        VECTOR_EACH(name, &names) {
            mention->found |= value_same(*name, mention->name);
        }
    }
    return true;
}

/* Whether the step keeps exactly the traversers whose object the side effect `name` lacks; or, with
 * `lacks` false, those whose object it has. */
static bool tests_membership(const Step *step, Value name, bool lacks) {
    TRY(step_among(step, "where filter not") && step->operands.count == 1 &&
        step->modulators.count == 0);
    const Predicate *test = step->operands.items->predicate;
    if (!test) {
        return tests_membership(only_child_step(step), name, lacks != step_is(step, "not"));
    }
    for (; test->connective == CONNECTIVE_NOT; test = test->left) {
        lacks = !lacks;
    }
    return step_is(step, "where") && predicate_is(test, lacks ? "without" : "within") &&
           test->argument.length == 1 && value_same(test->argument.items[0], name);
}

static bool is_filter(Step *step) {
    return step_among(step, "has hasNot hasLabel hasId is where filter not and or simplePath "
                            "cyclicPath as identity") &&
           !traversal_has(&(Traversal){{&step, 1}}, STEP_AFFECTS | STEP_WRITES);
}

/* The filters that end a traversal and read a side effect. */
typedef struct Readers {
    size_t first; /* The index of the first; the number of steps if there is none. */
    bool only_exclude_members;
} Readers;

static bool find_readers(Arena *arena, const Traversal *before, Value name, Readers *readers) {
    *readers = (Readers){before->steps.count, true};
    for (size_t i = before->steps.count; i-- > 0 && is_filter(before->steps.items[i]);) {
        Mention mention = {arena, name};
        TRY(traversal_walk(&(Traversal){{&before->steps.items[i], 1}}, find_mention, &mention));
        if (mention.found) {
            readers->first = i;
            readers->only_exclude_members &= tests_membership(before->steps.items[i], name, true);
        }
    }
    return true;
}

/* Replaces the steps from `first` on by a local() of them. A child that reads what it changes runs
 * for one parent at a time. */
static bool wrap_in_local(Arena *arena, Traversal *traversal, size_t first) {
    const Syntax *syntax = traversal->steps.items[first]->syntax;
    Operand child = {.syntax = syntax};
    TRY(ALLOCATE_ZEROED(arena, child.traversal, 1) &&
        traversal_extend(
            arena, child.traversal,
            &(Traversal){{traversal->steps.items + first, traversal->steps.count - first}}));
    traversal->steps.count = first;
    return traversal_add_new(arena, traversal, syntax, "local", &child, 1);
}

static bool serialise(void *arena, Traversal *traversal) {
    const Traversal written = *traversal;
    *traversal = (Traversal){0};
    VECTOR_EACH(step, &written.steps) {
        const Step *writer = find_lazy_writer(*step);
        Readers readers = {traversal->steps.count};
        TRY(!writer || find_readers(arena, traversal,
                                    step_value(writer, writer->operands.count - 1), &readers));
        bool is_read = readers.first < traversal->steps.count;

        /* Only the first copy of an object finds it missing from the set. dedup() gives the same,
         * and runs in parallel. */
        bool dedups = is_read && readers.only_exclude_members &&
                      step_among(writer, "aggregate store") && writer->modulators.count == 0;
        TRY(!dedups || traversal_add_new(arena, traversal, (*step)->syntax, "dedup", NULL, 0));
        TRY(traversal_add(arena, traversal, *step));
        TRY(!is_read || dedups || wrap_in_local(arena, traversal, readers.first));
    }
    return true;
}

bool lazy_effects_serialise(Plan *plan) {
    return traversal_walk(plan->traversal, serialise, plan->arena);
}
