/* Steps that find elements, and that read or test them. */
#include "base/compare.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/gremlin/translation.h"
#include "programs/traversal/steps/navigate.h"

static bool add_vertex(Translation *translation, ExpressionId *vertex) {
    TRY(expression_add(translation->plan, (Expression){EXPRESSION_VERTEX}, vertex));
    translation->pattern.vertices |= ONLY(*vertex);
    return true;
}

/* Adds an edge to the pattern, with one of the labels in `names`, or with any label if there are
 * none. */
static bool add_edge(Translation *translation, Expression edge, const Operand *names, size_t count,
                     ExpressionId *id) {
    const Access *access = translation->plan->access;
    const Elements *elements = access_elements(access, KIND_EDGE);
    uint64_t *labels;
    TRY(edge.labels =
            ALLOCATE_ZEROED(translation->plan->arena, labels, bitmap_words(elements->n_labels)));
    for (size_t label = 0; label < elements->n_labels; label++) {
        bool named = count == 0;
        for (size_t i = 0; i < count; i++) {
            named |= names[i].value.type == VALUE_STRING &&
                     text_is(value_text(names[i].value), elements->labels[label]->name);
        }
        if (named) {
            bitmap_set(labels, label);
        }
    }
    TRY(expression_add(translation->plan, edge, id));
    translation->pattern.edges |= ONLY(*id);
    return true;
}

static bool translate_scan(Translation *translation, const Step *step) {
    Expression edge = {EXPRESSION_EDGE, 2};
    TRY((step->operands.count == 0 || step_is(step, "V")) &&
        add_vertex(translation, &edge.operands[0]));
    translation->object = (Term){step_is(step, "V") ? TERM_VERTEX : TERM_EDGE, edge.operands[0]};
    return step_is(step, "V") ? !step->operands.count || translate_ids(translation, step)
                              : (add_vertex(translation, &edge.operands[1]) &&
                                 add_edge(translation, edge, NULL, 0, &translation->object.id));
}

static bool translate_walk(Translation *translation, const Step *step) {
    Direction direction = walk_direction(step);
    size_t first = step_value(step, 0).type == VALUE_TOKEN;
    bool from_head = direction == DIRECTION_IN;
    Expression edge = {EXPRESSION_EDGE, 2, .either_way = direction == DIRECTION_BOTH};
    ExpressionId id;
    translation_note_hop(translation);
    edge.operands[from_head] = translation->object.id;
    TRY(translation->object.kind == TERM_VERTEX &&
        add_vertex(translation, &edge.operands[!from_head]) &&
        add_edge(translation, edge, first ? step->operands.items + 1 : step->operands.items,
                 step->operands.count - first, &id));
    translation->object = step_is_hop(step) ? (Term){TERM_VERTEX, edge.operands[!from_head]}
                                            : (Term){TERM_EDGE, id, .from_head = from_head};
    return true;
}

static bool translate_end(Translation *translation, const Step *step) {
    Term edge = translation->object;
    const Expression *expression = &translation->plan->expressions[edge.id];
    bool other = step_is(step, "otherV");
    TRY(edge.kind == TERM_EDGE &&
        (other || (!expression->either_way && walk_direction(step) != DIRECTION_BOTH)));
    translation->object = (Term){
        TERM_VERTEX,
        expression->operands[other ? !edge.from_head : walk_direction(step) == DIRECTION_IN]};
    return true;
}

static bool require_label(Translation *translation, const Predicate *predicate) {
    LogicalPlan *plan = translation->plan;
    const Elements *vertices = access_elements(plan->access, KIND_VERTEX);
    Term object = translation->object;
    ExpressionId id;
    uint64_t *flags;
    CodeSet codes;
    TRY(predicate);
    if (object.kind != TERM_VERTEX) {
        return term_attribute(plan, object, ATTRIBUTE_LABEL, "", &id) &&
               term_test(plan, (Term){TERM_SCALAR, id}, predicate, &id) &&
               translation_require(translation, id);
    }
    TRY(ALLOCATE(plan->arena, flags, vertices->n_labels));
    for (size_t label = 0; label < vertices->n_labels; label++) {
        bool passes;
        TRY(predicate_test_label(predicate, plan->arena,
                                 value_of_string(vertices->labels[label]->name), &passes));
        flags[label] = passes;
    }
    return numbering_codes_of(&plan->access->numbering, plan->arena, flags, &codes) &&
           expression_test(plan, object.id, codes, &id) && translation_require(translation, id);
}

/* The predicate of hasLabel(), hasId() or has(token, ...): its one operand, or within() of
 * several. */
static const Predicate *predicate_of_choices(Arena *arena, const Step *step) {
    size_t first = step_is(step, "has");
    Operands choices = {step->operands.items + first, step->operands.count - first};
    return choices.count == 1 ? predicate_of_operand(arena, choices.items)
                              : predicate_new(arena, step->syntax, "within", &choices);
}

static bool translate_has_label(Translation *translation, const Step *step) {
    return require_label(translation, predicate_of_choices(translation->plan->arena, step));
}

/* Whether a predicate on ids can be tested like one on values. Ids of different types are equal if
 * they are spelled the same, so its constants must be of the ids' own kind. */
static bool compares_as_values(const Predicate *predicate, const Encoding *ids) {
    if (predicate->connective) {
        return compares_as_values(predicate->left, ids) &&
               (!predicate->right || compares_as_values(predicate->right, ids));
    }
    TRY(!value_has_items(predicate->argument) || !name_among(predicate_name(predicate), "eq neq"));
    for (size_t i = 0; i < collection_size(predicate->argument); i++) {
        Value constant = collection_member(predicate->argument, i);
        TRY(ids->dictionary ? constant.type == VALUE_STRING : value_is_integer(constant));
    }
    return true;
}

static bool translate_has_id(Translation *translation, const Step *step) {
    LogicalPlan *plan = translation->plan;
    const Predicate *predicate;
    ExpressionId id;
    return (predicate = predicate_of_choices(plan->arena, step)) &&
           term_attribute(plan, translation->object, ATTRIBUTE_ID, "", &id) &&
           compares_as_values(predicate, &plan->expressions[id].encoding) &&
           term_test(plan, (Term){TERM_SCALAR, id}, predicate, &id) &&
           translation_require(translation, id);
}

/* Without a predicate any value passes. */
static bool test_stored(const void *predicate, Arena *scratch, Value stored, bool *passes) {
    const Value *values;
    *passes = !predicate;
    for (size_t i = 0, count = value_each(&stored, &values); i < count && !*passes; i++) {
        TRY(predicate_test(predicate, scratch, values[i], passes));
    }
    return true;
}

static bool test_property(Translation *translation, Value key, const Predicate *predicate,
                          ExpressionId *condition) {
    LogicalPlan *plan = translation->plan;
    Term object = translation->object;
    const char *name;
    Attribute *attribute;
    ExpressionId id;
    TRY(term_is_element(object) && value_is_name(key) &&
        (name = arena_copy(plan->arena, value_text(key))));
    TRY(attribute = attribute_open_cheaply(plan->access, term_element_kind(object),
                                           ATTRIBUTE_PROPERTY, name));
    bool coded = attribute->coded;
    TRY(coded || (attribute = attribute_open_test(plan->arena, attribute, test_stored, predicate)));
    TRY(expression_add(
        plan,
        (Expression){
            EXPRESSION_ATTRIBUTE, 1, {object.id}, attribute->encoding, .attribute = attribute},
        &id));
    return coded && predicate ? term_test(plan, (Term){TERM_SCALAR, id}, predicate, condition)
                              : expression_test(plan, id, PRESENT_CODES, condition);
}

static bool translate_has(Translation *translation, const Step *step) {
    Arena *arena = translation->plan->arena;
    const Operand *operands = step->operands.items;
    const Predicate *predicate = NULL;
    ExpressionId condition;
    TRY(!step->operands.items[step->operands.count - 1].traversal);
    if (value_is_token(operands->value, "T.id")) {
        return translate_has_id(translation, step);
    }
    if (value_is_token(operands->value, "T.label")) {
        return translate_has_label(translation, step);
    }
    TRY(step->operands.count < 3 ||
        require_label(translation, predicate_of_operand(arena, operands++)));
    TRY(step->operands.count < 2 || (predicate = predicate_of_operand(arena, &operands[1])));
    return test_property(translation, operands->value, predicate, &condition) &&
           (step_is(step, "has") ||
            expression_of(translation->plan, EXPRESSION_NOT, condition, 0, &condition)) &&
           translation_require(translation, condition);
}

static bool translate_values(Translation *translation, const Step *step) {
    Term object = translation->object;
    const char *key;
    ExpressionId id;
    TRY(step->operands.count == 1 && value_is_name(step_value(step, 0)) &&
        (key = arena_copy(translation->plan->arena, value_text(step_value(step, 0)))));
    for (size_t i = 0; object.kind == TERM_MAP && i < object.count; i++) {
        if (text_is(value_text(object.keys[i]), key)) {
            translation->object = object.items[i];
            return !object.items[i].optional;
        }
    }
    TRY(term_attribute(translation->plan, object, ATTRIBUTE_PROPERTY, key, &id));
    translation->object = (Term){TERM_SCALAR, id};
    return translation_require_present(translation, id);
}

static bool translate_identifier(Translation *translation, const Step *step) {
    ExpressionId id;
    TRY(term_attribute(translation->plan, translation->object,
                       step_is(step, "id") ? ATTRIBUTE_ID : ATTRIBUTE_LABEL, "", &id));
    translation->object = (Term){TERM_SCALAR, id};
    return true;
}

static bool translate_constant(Translation *translation, const Step *step) {
    translation->object = (Term){TERM_SCALAR, .otherwise = step_value(step, 0)};
    return translation->object.otherwise.type > VALUE_NULL &&
           translation->object.otherwise.type < VALUE_LIST;
}

static bool translate_is(Translation *translation, const Step *step) {
    const Predicate *predicate;
    ExpressionId condition;
    return (predicate = predicate_of_operand(translation->plan->arena, step->operands.items)) &&
           term_test(translation->plan, translation->object, predicate, &condition) &&
           translation_require(translation, condition);
}

static bool translate_nothing(Translation *translation, const Step *step) {
    (void)translation;
    return step_value(step, 0).type != VALUE_TOKEN;
}

const TranslationRow ELEMENT_TRANSLATIONS[] = {
    {"V E", translate_scan},
    {"out in both to outE inE bothE toE", translate_walk},
    {"outV inV otherV toV", translate_end},
    {"has hasNot", translate_has},
    {"hasLabel", translate_has_label},
    {"hasId", translate_has_id},
    {"values by", translate_values},
    {"id label", translate_identifier},
    {"constant", translate_constant},
    {"is", translate_is},
    {"identity barrier", translate_nothing},
    {NULL},
};
