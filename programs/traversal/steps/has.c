/* Filters by predicates. */
#include "partition/id.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/property.h"
#include "programs/traversal/steps/families.h"

typedef struct Has {
    const GraphKey *key;
    const Predicate *predicate; /* NULL if any value will do. */
    const Predicate *label;
} Has;

static bool prepare_has(Lowering *lowering, const Step *step, const void **settings) {
    const Operand *operands = step->operands.items;
    Has *has;
    TRY(*settings = ALLOCATE_ZEROED(lowering->arena, has, 1));
    TRY(step->operands.count < 3 ||
        (has->label = predicate_of_operand(lowering->arena, operands++)));
    TRY(step->operands.count < 2 ||
        (has->predicate = predicate_of_operand(lowering->arena, &operands[1])));
    return operands->value.type != VALUE_STRING ||
           (has->key = graph_need_key(lowering->graph, lowering_types(lowering),
                                      value_text(operands->value), false));
}

/* Every form of has() accepts elements and properties, and drops those that lack what it tests. */
static bool check_object(const Row *row, bool *passes) {
    *passes = false;
    return value_is_element(row->object) || value_is_property(row->object) ||
           row_refuse(row, "an element or a property");
}

static bool test_label(const Row *row, const Predicate *predicate, bool *passes) {
    Value label;
    TRY(check_object(row, passes));
    return row->object.type == VALUE_PROPERTY ||
           (property_label(row, &label) &&
            (row->object.type == VALUE_VERTEX ? predicate_test_label : predicate_test)(
                predicate, row->arena, label, passes));
}

static bool has_property(const Row *row, bool *passes) {
    const Has *has = row->settings;
    Value stored = ABSENT_VALUE;
    const Value *values;
    bool labelled = true;
    TRY(check_object(row, passes) && (!has->label || test_label(row, has->label, &labelled)));
    TRY(!has->key || !labelled || property_read(row, row->object, has->key, &stored));
    *passes = !has->predicate && stored.type != VALUE_ABSENT;
    for (size_t i = 0, count = value_each(&stored, &values); i < count && !*passes; i++) {
        TRY(predicate_test(has->predicate, row->arena, values[i], passes));
    }
    return true;
}

static bool lower_has(Lowering *lowering, Step *step) {
    const void *settings;
    TRY(prepare_has(lowering, step, &settings) && lower_to_owner(lowering, lowering->object));
    const Has *has = settings;
    return has->key && has->predicate && !has->label && lowering_can_read(lowering, has->key)
               ? lower_value_filter(lowering, has->key, has->predicate)
               : lower_filter(lowering, has_property, has, 0);
}

static bool lacks_property(const Row *row, bool *passes) {
    TRY(has_property(row, passes));
    *passes = !*passes;
    return true;
}

/* The operands after the token of has(T…). */
static Operands choices_of(const Step *step) {
    size_t first = step_is(step, "has");
    return (Operands){step->operands.items + first, step->operands.count - first};
}

/* The settings become the step's one predicate, or within() of its values. */
static bool prepare_choice(Lowering *lowering, const Step *step, const void **settings) {
    Operands choices = choices_of(step);
    return (*settings = choices.count == 1
                            ? predicate_of_operand(lowering->arena, choices.items)
                            : predicate_new(lowering->arena, step->syntax, "within", &choices));
}

static bool has_label(const Row *row, bool *passes) {
    return test_label(row, row->settings, passes);
}

static bool test_item(const Row *row, PropertyItem item, bool *passes) {
    TRY(check_object(row, passes));
    return !value_is_property(row->object) ||
           predicate_test(row->settings, row->arena, row->object.items[item], passes);
}

static bool has_key(const Row *row, bool *passes) {
    return test_item(row, PROPERTY_KEY, passes);
}

static bool has_value(const Row *row, bool *passes) {
    return test_item(row, PROPERTY_VALUE, passes);
}

static bool object_passes(const Row *row, bool *passes) {
    return predicate_test(row->settings, row->arena, row->object, passes);
}

/* A predicate on ids, under which ids with the same spelling, such as 1 and "1", are equal. */
typedef struct IdTest {
    Connective connective;
    struct IdTest *left;
    struct IdTest *right;
    /* A predicate that does not test equality. If NULL, the two fields below apply. */
    const Predicate *other;
    IdMap ids;
    bool excludes;
} IdTest;

static bool add_ids(IdMap *ids, Value value) {
    uint32_t ordinal;
    for (size_t i = 0; (value.type == VALUE_LIST || value.type == VALUE_SET) && i < value.length;
         i++) {
        TRY(add_ids(ids, value.items[i]));
    }
    value = id_sought(value);
    return !id_is_valid(value) || id_map_intern(ids, value, &ordinal);
}

static bool compile_id_test(Arena *arena, const Predicate *predicate, IdTest **compiled) {
    IdTest *test;
    TRY(*compiled = ALLOCATE(arena, test, 1));
    *test = (IdTest){predicate->connective, .ids = {{arena}}};
    if (predicate->connective != CONNECTIVE_NONE) {
        return compile_id_test(arena, predicate->left, &test->left) &&
               (!predicate->right || compile_id_test(arena, predicate->right, &test->right));
    }

    test->excludes = predicate_is(predicate, "neq") || predicate_is(predicate, "without");
    if (test->excludes || predicate_is(predicate, "eq") || predicate_is(predicate, "within")) {
        return add_ids(&test->ids, predicate->argument);
    }
    test->other = predicate;
    return true;
}

static bool prepare_ids(Lowering *lowering, const Step *step, const void **settings) {
    IdTest *test;
    graph_need_ids(lowering->graph, lowering_types(lowering));
    TRY(prepare_choice(lowering, step, settings) &&
        compile_id_test(lowering->arena, *settings, &test));
    *settings = test;
    return true;
}

static bool test_id(const IdTest *test, Arena *scratch, Value id, bool *passes) {
    if (test->left) {
        TRY(test_id(test->left, scratch, id, passes));
        *passes ^= test->connective == CONNECTIVE_NOT;
        return !test->right || *passes == (test->connective == CONNECTIVE_OR) ||
               test_id(test->right, scratch, id, passes);
    }
    if (!test->other) {
        *passes = (id_is_valid(id) && id_map_find(&test->ids, id) != NOT_FOUND) != test->excludes;
        return true;
    }
    if (value_is_integer(id) && test->other->argument.type == VALUE_STRING) {
        const char *spelling;
        TRY(spelling = arena_format(scratch, "%ld", id.integer));
        id = value_of_string(spelling);
    }
    return predicate_test(test->other, scratch, id, passes);
}

static bool has_id(const Row *row, bool *passes) {
    Value id = ABSENT_VALUE;
    TRY(check_object(row, passes));
    return row->object.type == VALUE_PROPERTY ||
           (property_id(row, &id) && test_id(row->settings, row->arena, id, passes));
}

static bool warn_of_traversal(Plan *plan, const Step *step) {
    step_warn(plan->context, step,
              "no value equals a traversal; use a predicate, or filter(values(key)…)");
    return true;
}

static bool has_nothing(const Row *row, bool *passes) {
    return check_object(row, passes);
}

enum {
    READS = STEP_AT_OWNER | STEP_SEARCHES
};

const StepKind HAS_STEPS[] = {
    {"has", "string/null value/predicate? | string/null string/null value/predicate", NULL,
     "keeps elements with such a property, and the label if one comes first", READS | STEP_KEEPS,
     .lower = lower_has},
    {"has", "T.id value/predicate", NULL, "hasId()", STEP_AT_OWNER, .test = has_id,
     .prepare = prepare_ids},
    {"has", "T.label value/predicate", NULL, "hasLabel()", STEP_AT_OWNER, .test = has_label,
     .prepare = prepare_choice},
    {"has", "T.key value/predicate", NULL, "hasKey()", .test = has_key, .prepare = prepare_choice},
    {"has", "T.value value/predicate", NULL, "hasValue()", .test = has_value,
     .prepare = prepare_choice},
    {"has", "string/T traversal", NULL, "keeps nothing, and warns", .test = has_nothing,
     .declare = warn_of_traversal},
    {"hasNot", "string/null", NULL, "keeps elements without the key", READS, .test = lacks_property,
     .prepare = prepare_has},
    {"hasId", "value+ | predicate", NULL, "keeps elements with such an id", STEP_AT_OWNER,
     .test = has_id, .prepare = prepare_ids},
    {"hasLabel", "string/null+ | predicate", NULL, "keeps elements with such a label",
     STEP_AT_OWNER, .test = has_label, .prepare = prepare_choice},
    {"hasKey", "string/null+ | predicate", NULL, "keeps properties with such a key",
     .test = has_key, .prepare = prepare_choice},
    {"hasValue", "value+ | predicate", NULL, "keeps properties with such a value",
     .test = has_value, .prepare = prepare_choice},
    {"is", "value/predicate", NULL, "keeps such objects", .test = object_passes,
     .prepare = prepare_choice},
    {"filter", "predicate", NULL, "is()", .test = object_passes, .prepare = prepare_choice},
    {NULL},
};
