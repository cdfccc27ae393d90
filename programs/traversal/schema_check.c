#include "programs/traversal/schema_check.h"

#include "programs/traversal/predicate.h"

typedef struct SchemaCheck {
    const Plan *plan;
    Dictionary exempt; /* Names that the traversal may make itself, or that have had a warning. */
} SchemaCheck;

static bool reads_keys(const Step *step) {
    return step_among(step, "values by properties valueMap propertyMap elementMap hasNot");
}

static bool exempt_name(SchemaCheck *check, Value name) {
    uint32_t ordinal;
    return name.type != VALUE_STRING ||
           dictionary_intern(&check->exempt, value_text(name), &ordinal);
}

/* project() and as() make keys of maps, which the schema does not list. */
static bool exempt_own_keys(void *check, Traversal *traversal) {
    VECTOR_EACH(step, &traversal->steps) {
        for (size_t i = 0; step_among(*step, "project as") && i < (*step)->operands.count; i++) {
            TRY(exempt_name(check, step_value(*step, i)));
        }
    }
    return true;
}

/* Whether such elements have the label or key that the suggestion is for. If not, all their names
 * have been offered to it. */
static bool is_known(const Manifest *manifest, TypeSet objects, bool is_key,
                     Suggestion *suggestion) {
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        const Elements *elements = manifest->elements[kind];
        bool applies = objects & types_of_kind(kind);
        for (size_t i = 0; applies && i < elements->n_labels; i++) {
            const Label *label = elements->labels[i];
            for (size_t k = 0; k < (is_key ? label->n_keys : 1); k++) {
                const char *name = is_key ? label->keys[k]->name : label->name;
                if ((!is_key && kind == KIND_VERTEX ? schema_label_matches : text_equal)(
                        text_of(name), text_of(suggestion->typed))) {
                    return true;
                }
                suggestion_offer(suggestion, name);
            }
        }
    }
    return false;
}

/* Warns of an unknown label or key. If the objects may be maps or vertex properties, whose keys no
 * schema lists, it warns only of a near miss. */
static bool check_name(SchemaCheck *check, const Step *step, TypeSet objects, bool is_key,
                       Value name) {
    const Plan *plan = check->plan;
    if (name.type != VALUE_STRING || !(objects & TYPES_ELEMENT) ||
        graph_computed_types(plan->graph, value_text(name)) ||
        dictionary_find(&check->exempt, value_text(name)) != NOT_FOUND) {
        return true;
    }
    Suggestion suggestion = {arena_copy(plan->arena, value_text(name))};
    bool certain = !(objects & (TYPE_BIT(MAP) | TYPE_BIT(VERTEX_PROPERTY)));
    TRY(suggestion.typed);
    if (is_known(plan->version, objects, is_key, &suggestion) || (!certain && !suggestion.best)) {
        return true;
    }
    if (plan->named && plan->named->name && is_key && certain) {
        return projection_require_key(plan->named,
                                      objects & TYPE_BIT(VERTEX) ? KIND_VERTEX : KIND_EDGE, NULL,
                                      suggestion.typed);
    }
    const char *holder = !(objects & TYPE_BIT(EDGE))     ? "vertex"
                         : !(objects & TYPE_BIT(VERTEX)) ? "edge"
                                                         : "element";
    const char *warning;
    TRY(warning = arena_format(plan->arena, "no %s%s has the %s \"%s\"%s", holder,
                               plan->named && plan->named->name ? " of the projection" : "",
                               is_key ? "key" : "label", suggestion.typed,
                               suggestion_advice(&suggestion)));
    step_warn(plan->context, step, warning);
    return exempt_name(check, name);
}

/* Checks an operand that is a label, or an eq() or within() of labels. */
static bool check_labels(SchemaCheck *check, const Step *step, TypeSet objects,
                         const Operand *operand) {
    const Predicate *predicate = operand->predicate;

    bool several = predicate_is(predicate, "within");
    Value labels = several || predicate_is(predicate, "eq") ? predicate->argument : operand->value;
    for (size_t i = 0; i < (several ? labels.length : 1); i++) {
        TRY(check_name(check, step, objects, false, several ? labels.items[i] : labels));
    }
    return true;
}

/* The type of a plain value of the predicate that compares with none of `types`, or absent. */
static ValueType find_incomparable_type(const Predicate *predicate, uint32_t types) {
    if (predicate->connective) {
        ValueType left = find_incomparable_type(predicate->left, types);
        return left || !predicate->right ? left : find_incomparable_type(predicate->right, types);
    }
    Value value = predicate->argument;
    bool is_list = value.type == VALUE_LIST && !(types >> VALUE_LIST & 1);
    const Value *values = is_list ? value.items : &value;
    size_t count = predicate_is(predicate, "typeOf") ? 0 : is_list ? value.length : 1;
    for (const Value *each = values; each < values + count; each++) {
        uint32_t comparable = value_is_number(*each) ? TYPES_NUMBER : 1U << each->type;
        if (each->type >= VALUE_BOOL && each->type <= VALUE_UUID && !(comparable & types)) {
            return each->type;
        }
    }
    return VALUE_ABSENT;
}

/* Values of different kinds never compare, so that gt("2024-03-01") on dates finds nothing. */
static bool check_comparison(const Plan *plan, const Step *step, TypeSet objects, Value key,
                             const Operand *operand) {
    if (key.type != VALUE_STRING || objects & (TYPE_BIT(MAP) | TYPE_BIT(VERTEX_PROPERTY)) ||
        operand->traversal || graph_computed_types(plan->graph, value_text(key))) {
        return true;
    }
    const char *name;
    const Predicate *predicate;
    TRY((name = arena_copy(plan->arena, value_text(key))) &&
        (predicate = predicate_of_operand(plan->arena, operand)));
    uint32_t types = graph_stored_types(plan->graph, objects, name);
    ValueType incomparable = types ? find_incomparable_type(predicate, types) : VALUE_ABSENT;
    if (incomparable) {
        const char *held;
        const char *warning;
        TRY(held = schema_describe_types(plan->arena, types & ~(1U << VALUE_MULTI)));
        TRY(warning = arena_format(
                plan->arena, "\"%s\" holds %s, which no %s compares with%s", name, held,
                value_type_name(incomparable),
                types >> VALUE_DATETIME & 1 ? "; write a date as datetime(\"2024-02-29\")" : ""));
        step_warn(plan->context, step, warning);
    }
    return true;
}

static bool check_step(SchemaCheck *check, const Step *step, TypeSet input) {
    size_t count = step->operands.count;
    bool has = step_is(step, "has");
    bool by_label = has && value_is_token(step_value(step, 0), "T.label");
    for (size_t i = 0; i < count; i++) {
        const Operand *operand = &step->operands.items[i];
        if (step_walks(step)) {
            TRY(check_labels(check, step, TYPE_BIT(EDGE), operand));
        } else if (step_is(step, "hasLabel") || by_label || (has && count == 3 && i == 0)) {
            TRY(check_labels(check, step, input, operand));
        } else if (reads_keys(step) || (has && i == (count == 3))) {
            TRY(check_name(check, step, input, true, operand->value));
            TRY(!has || count == 1 ||
                check_comparison(check->plan, step, input, operand->value, operand + 1));
        }
    }
    return true;
}

static bool check_keys_of_by(SchemaCheck *check, const Step *step, TypeSet input) {
    VECTOR_EACH(by, &step->modulators) {
        const Step *first =
            by->traversal && by->traversal->steps.count ? by->traversal->steps.items[0] : NULL;
        TRY(!first || first->input || check_step(check, first, input));
    }
    return true;
}

/* A step that an earlier one has absorbed was never lowered, so the types of its input are inferred
 * here. */
static bool check_steps(void *check, Traversal *traversal) {
    TypeSet objects = 0;
    VECTOR_EACH(each, &traversal->steps) {
        const Step *step = *each;
        objects = step->input ? step->input : objects;
        TRY(check_step(check, step, objects));
        if (step_is(step, "values") && step->operands.count == 1 &&
            each + 1 < traversal->steps.items + traversal->steps.count && step_is(each[1], "is")) {
            TRY(check_comparison(((SchemaCheck *)check)->plan, each[1], objects,
                                 step_value(step, 0), each[1]->operands.items));
        }
        TRY(step->input || check_keys_of_by(check, step, objects));
        objects =
            step->kind->test || (step->kind->traits & STEP_KEEPS) ? objects : step_elements(step);
    }
    return true;
}

/* A traversal that writes is not checked: it often asks for what it is about to create. */
bool schema_check_plan(const Plan *plan) {
    SchemaCheck check = {plan, {{plan->arena}}};
    return plan->writes || (traversal_walk(plan->traversal, exempt_own_keys, &check) &&
                            traversal_walk(plan->traversal, check_steps, &check));
}
