#include "programs/traversal/equalities.h"

#include "programs/traversal/collection.h"
#include "programs/traversal/predicate.h"

/* The children of an or() that test the same thing for equality. */
typedef struct Alternatives {
    size_t place; /* The index of the first, which comes to stand for all. */
    size_t children;
    Operands values;
} Alternatives;

static bool is_plain(Value value) {
    return value.type > VALUE_NULL && value.type < VALUE_LIST && value.type != VALUE_TOKEN;
}

/* The list or the one value that a has() or hasId() accepts; absent if it is no such test. */
static Value accepted_by(const Step *test) {
    bool fits = step_is(test, "has") ? test->operands.count > 1
                                     : step_is(test, "hasId") && test->operands.count == 1;
    if (!fits || test->modulators.count) {
        return ABSENT_VALUE;
    }
    const Operand *last = &test->operands.items[test->operands.count - 1];

    Value accepted = last->predicate ? last->predicate->argument : last->value;
    bool plain = !last->predicate || predicate_is(last->predicate, "eq")
                     ? is_plain(accepted)
                     : predicate_is(last->predicate, "within");
    for (size_t i = 0; plain && i < collection_size(accepted); i++) {
        plain = is_plain(collection_member(accepted, i));
    }
    return plain ? accepted : ABSENT_VALUE;
}

/* Writes to `subject` a text that is equal for children that differ only in the values that they
 * accept. Such a child is any hasLabel() of names, and then a test that accepted_by knows. For any
 * other child `subject` stays empty. */
static bool write_subject(const Traversal *child, Buffer *subject) {
    VECTOR_EACH(each, &child->steps) {
        const Step *step = *each;
        bool is_last = each + 1 == child->steps.items + child->steps.count;
        bool fits = is_last ? accepted_by(step).type != VALUE_ABSENT : step_is(step, "hasLabel");
        TRY(buffer_format(subject, "%s %zu", step->kind->name, step->operands.count));
        for (size_t i = 0; fits && i < step->operands.count - is_last; i++) {
            fits = step_value(step, i).type == VALUE_STRING;
            TRY(!fits || buffer_add_sized(subject, value_text(step_value(step, i))));
        }
        if (!fits) {
            subject->count = 0;
            break;
        }
    }
    return true;
}

static Step **last_step(const Traversal *child) {
    return &child->steps.items[child->steps.count - 1];
}

static bool add_values(Arena *arena, Alternatives *alternatives, const Step *test) {
    Value accepted = accepted_by(test);
    for (size_t i = 0; i < collection_size(accepted); i++) {
        TRY(VECTOR_PUSH(arena, &alternatives->values,
                        (Operand){collection_member(accepted, i), .syntax = test->syntax}));
    }
    alternatives->children++;
    return true;
}

static bool widen_test(Arena *arena, Step *test, const Operands *values) {
    Operand *last = &test->operands.items[test->operands.count - 1];
    *last = (Operand){.predicate = predicate_new(arena, test->syntax, "within", values),
                      .syntax = last->syntax};
    return last->predicate;
}

static bool merge_children(Plan *plan, Step *step) {
    Arena *arena = plan->arena;
    Dictionary subjects = {{arena}};
    VECTOR(Alternatives) groups = {0};
    Buffer subject = {arena};
    size_t kept = 0;
    VECTOR_EACH(child, &step->operands) {
        uint32_t group = 0;
        subject.count = 0;
        TRY(write_subject(child->traversal, &subject));
        TRY(!subject.count ||
            (dictionary_intern(&subjects, buffer_text(&subject), &group) &&
             (group < groups.count || VECTOR_PUSH(arena, &groups, (Alternatives){kept})) &&
             add_values(arena, &groups.items[group], *last_step(child->traversal))));
        if (!subject.count || groups.items[group].children == 1) {
            step->operands.items[kept++] = *child;
        }
    }
    step->operands.count = kept;
    VECTOR_EACH(group, &groups) {
        TRY(group->children == 1 ||
            (rewrite_fires(plan, REWRITE_EQUALITIES) &&
             widen_test(arena, *last_step(step->operands.items[group->place].traversal),
                        &group->values)));
    }
    return true;
}

/* An or() that is left with one test is replaced by that test, so that a hasId() can become a
 * look-up. */
bool equalities_merge(Plan *plan, Traversal *traversal) {
    VECTOR_EACH(step, &traversal->steps) {
        size_t before = (*step)->operands.count;
        if (!plan->as_written && step_is(*step, "or") && before > 1) {
            TRY(merge_children(plan, *step));
            const Traversal *only = (*step)->operands.items->traversal;
            *step =
                (*step)->operands.count == 1 && only->steps.count == 1 ? *last_step(only) : *step;
        }
    }
    return true;
}
