#include "programs/traversal/gremlin/used_attributes.h"

typedef struct AttributeUse {
    LogicalPlan *plan;
    Term element;
    ExpressionSet attributes;
} AttributeUse;

/* What some steps do with the element. */
typedef enum ElementOutcome {
    OUTCOME_UNKNOWN,
    OUTCOME_KEPT,     /* It is still the object. */
    OUTCOME_REPLACED, /* The object is something that was made of the attributes. */
} ElementOutcome;

static ElementOutcome follow_steps(AttributeUse *use, const Traversal *traversal, size_t first);

static bool note_attribute(AttributeUse *use, AttributeSource source, const char *key) {
    ElementKind kind = term_element_kind(use->element);
    const Attribute *attribute = attribute_open_cheaply(use->plan->access, kind, source, key);
    ExpressionId id;
    TRY(attribute && attribute->coded && term_attribute(use->plan, use->element, source, key, &id));
    use->attributes |= ONLY(id);
    return true;
}

static bool note_key(AttributeUse *use, Value key) {
    const char *name;
    return value_is_name(key) && (name = arena_copy(use->plan->arena, value_text(key))) &&
           note_attribute(use, ATTRIBUTE_PROPERTY, name);
}

static bool note_keys(AttributeUse *use, const Step *step) {
    VECTOR_EACH(operand, &step->operands) {
        TRY(note_key(use, operand->value));
    }
    return step->operands.count > 0;
}

static bool note_test(AttributeUse *use, const Step *step) {
    size_t count = step->operands.count;
    bool has_key = !step_is(step, "hasLabel");
    TRY(!step->operands.items[count - 1].traversal);
    return ((has_key && count < 3) || note_attribute(use, ATTRIBUTE_LABEL, "")) &&
           (!has_key || note_key(use, step_value(step, count == 3)));
}

/* Whether each operand is a child traversal that does at least `least` with the element. */
static bool follow_operands(AttributeUse *use, const Step *step, ElementOutcome least) {
    VECTOR_EACH(operand, &step->operands) {
        TRY(operand->traversal && follow_steps(use, operand->traversal, 0) >= least);
    }
    return true;
}

/* Whether each by() replaces the element. A by() that is left out would keep the element itself. */
static bool follow_modulators(AttributeUse *use, const Step *step) {
    VECTOR_EACH(by, &step->modulators) {
        TRY(by->traversal && follow_steps(use, by->traversal, 0) == OUTCOME_REPLACED);
    }
    return step->modulators.count > step_is(step, "group");
}

static bool replaces_element(AttributeUse *use, const Step *step, const Step *next) {
    if (step_among(step, "values by valueMap") ||
        (step_is(step, "properties") && step_is(next, "value"))) {
        return note_keys(use, step);
    }
    if (step_among(step, "union coalesce map flatMap local")) {
        return follow_operands(use, step, OUTCOME_REPLACED);
    }
    if (step_is(step, "project") || (step_among(step, "group groupCount") && step_reduces(step))) {
        return follow_modulators(use, step);
    }
    return step_is(step, "label") ? note_attribute(use, ATTRIBUTE_LABEL, "")
                                  : step_among(step, "constant count cap");
}

static bool keeps_element(AttributeUse *use, const Step *step) {
    if (step_among(step, "group groupCount") && !step_reduces(step)) {
        return follow_modulators(use, step);
    }
    return step_among(step, "has hasNot hasLabel") ? note_test(use, step)
                                                   : step_among(step, "where filter not and or") &&
                                                         follow_operands(use, step, OUTCOME_KEPT);
}

static ElementOutcome follow_steps(AttributeUse *use, const Traversal *traversal, size_t first) {
    for (size_t i = first; i < traversal->steps.count; i++) {
        const Step *step = traversal->steps.items[i];
        const Step *next = i + 1 < traversal->steps.count ? traversal->steps.items[i + 1] : NULL;
        if (step_modulator(step, "with", 0)) {
            return OUTCOME_UNKNOWN;
        }
        if (!keeps_element(use, step)) {
            return replaces_element(use, step, next) ? OUTCOME_REPLACED : OUTCOME_UNKNOWN;
        }
    }
    return OUTCOME_KEPT;
}

bool translation_used_attributes(const Translation *translation, ExpressionSet *attributes) {
    AttributeUse use = {translation->plan, translation->object};
    TRY(term_is_element(use.element) &&
        follow_steps(&use, translation->traversal, translation->next) == OUTCOME_REPLACED);
    *attributes = use.attributes;
    return true;
}
