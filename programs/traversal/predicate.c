#include "programs/traversal/predicate.h"

#include "programs/traversal/collection.h"
#include "programs/traversal/functions/regex.h"
#include "programs/traversal/gtype.h"
#include "programs/traversal/janusgraph.h"
#include "programs/traversal/signature.h"
#include "store/schema.h"

enum {
    FEW_MEMBERS = 8 /* within() searches so many members one by one, and indexes more. */
};

struct PredicateKind {
    const char *name;
    const char *signature;
    bool (*holds)(Value value, Value argument);
    bool listed;  /* Its argument is the list of its operands. */
    bool negated; /* It passes where `holds` or `test` says no. */

    /* Optional. If `prepare` sets `prepared`, `test` takes the place of `holds`. */
    bool (*prepare)(Arena *arena, Predicate *predicate);
    bool (*test)(const Predicate *predicate, Value value, bool *passes);
};

static bool is_less(Value value, Value argument) {
    return value_compare(value, argument) == -1;
}

static bool is_greater(Value value, Value argument) {
    return value_compare(value, argument) == 1;
}

static bool is_at_most(Value value, Value argument) {
    return value_compare(value, argument) <= 0;
}

static bool is_at_least(Value value, Value argument) {
    int order = value_compare(value, argument);
    return order == 0 || order == 1;
}

static bool is_between(Value value, Value bounds) {
    return is_at_least(value, bounds.items[0]) && is_less(value, bounds.items[1]);
}

static bool is_inside(Value value, Value bounds) {
    return is_greater(value, bounds.items[0]) && is_less(value, bounds.items[1]);
}

static bool is_outside(Value value, Value bounds) {
    return is_less(value, bounds.items[0]) || is_greater(value, bounds.items[1]);
}

static bool is_within(Value value, Value whole) {
    for (size_t i = 0, size = collection_size(whole); i < size; i++) {
        if (value_equal(value, collection_member(whole, i))) {
            return true;
        }
    }
    return false;
}

static bool index_members(Arena *arena, Predicate *predicate) {
    Value list = predicate->argument;
    ValueIndex *index;
    return !value_is_collection(list) || collection_size(list) <= FEW_MEMBERS ||
           ((predicate->prepared = ALLOCATE(arena, index, 1)) &&
            value_index_open(arena, list, index));
}

static bool is_indexed(const Predicate *predicate, Value value, bool *passes) {
    *passes = value_index_has(predicate->prepared, value);
    return true;
}

static bool are_strings(Value value, Value argument) {
    return value.type == VALUE_STRING && argument.type == VALUE_STRING;
}

static bool starts_with(Value value, Value start) {
    return are_strings(value, start) && text_starts_with(value_text(value), value_text(start));
}

static bool ends_with(Value value, Value end) {
    return are_strings(value, end) && text_ends_with(value_text(value), value_text(end));
}

static bool contains(Value value, Value part) {
    return are_strings(value, part) &&
           (part.length == 0 ||
            (value.length && memmem(value.text, value.length, part.text, part.length)));
}

static bool never(Value value, Value argument) {
    (void)value;
    (void)argument;
    return false;
}

static bool compile_pattern(Arena *arena, Predicate *predicate) {
    const Regex *regex = NULL;
    TRY(predicate->argument.type != VALUE_STRING ||
        regex_compile(arena, predicate->syntax, value_text(predicate->argument), &regex));
    predicate->prepared = regex;
    return true;
}

static bool matches_pattern(const Predicate *predicate, Value value, bool *passes) {
    *passes = false;
    return value.type != VALUE_STRING ||
           regex_search(predicate->prepared, value_text(value), passes);
}

static bool find_type(Arena *arena, Predicate *predicate) {
    TypeSet *types;
    TRY(predicate->prepared = ALLOCATE(arena, types, 1));
    return gtype_types(predicate->argument, types) ||
           syntax_fail(arena_context(arena), predicate->syntax, ERROR_INVALID,
                       "there is no such type; name one as in GType.STRING or \"String\"");
}

static bool has_type(const Predicate *predicate, Value value, bool *passes) {
    *passes = *(const TypeSet *)predicate->prepared >> value.type & 1;
    return true;
}

#define TEXT_SEARCH(name, negated) \
    { name, "string", never, false, negated, janusgraph_prepare_text, janusgraph_test_text }
#define SHAPE_RELATION(name) \
    { name, "shape/string", never, false, false, janusgraph_prepare_shape, janusgraph_test_shape }

static const PredicateKind KINDS[] = {
    {"eq", "value", value_equal},
    {"neq", "value", value_equal, .negated = true},
    {"lt", "value", is_less},
    {"lte", "value", is_at_most},
    {"gt", "value", is_greater},
    {"gte", "value", is_at_least},
    {"between", "value value", is_between, true},
    {"inside", "value value", is_inside, true},
    {"outside", "value value", is_outside, true},
    {"within", "value*", is_within, true, false, index_members, is_indexed},
    {"without", "value*", is_within, true, true, index_members, is_indexed},
    {"typeOf", "GType/string/null", never, false, false, find_type, has_type},
    {"startingWith", "string/null", starts_with},
    {"notStartingWith", "string/null", starts_with, .negated = true},
    {"endingWith", "string/null", ends_with},
    {"notEndingWith", "string/null", ends_with, .negated = true},
    {"containing", "string/null", contains},
    {"notContaining", "string/null", contains, .negated = true},
    {"regex", "string", never, false, false, compile_pattern, matches_pattern},
    {"notRegex", "string", never, false, true, compile_pattern, matches_pattern},
    TEXT_SEARCH("textContains", false),
    TEXT_SEARCH("textNotContains", true),
    TEXT_SEARCH("textContainsPrefix", false),
    TEXT_SEARCH("textNotContainsPrefix", true),
    TEXT_SEARCH("textContainsRegex", false),
    TEXT_SEARCH("textNotContainsRegex", true),
    TEXT_SEARCH("textContainsFuzzy", false),
    TEXT_SEARCH("textNotContainsFuzzy", true),
    TEXT_SEARCH("textContainsPhrase", false),
    TEXT_SEARCH("textNotContainsPhrase", true),
    TEXT_SEARCH("textPrefix", false),
    TEXT_SEARCH("textNotPrefix", true),
    TEXT_SEARCH("textRegex", false),
    TEXT_SEARCH("textNotRegex", true),
    TEXT_SEARCH("textFuzzy", false),
    TEXT_SEARCH("textNotFuzzy", true),
    SHAPE_RELATION("geoWithin"),
    SHAPE_RELATION("geoIntersect"),
    SHAPE_RELATION("geoDisjoint"),
    SHAPE_RELATION("geoContains"),
};

static const PredicateKind *find_kind(const char *name) {
    for (size_t i = 0; i < LENGTH(KINDS); i++) {
        if (strcmp(KINDS[i].name, name) == 0) {
            return &KINDS[i];
        }
    }
    return NULL;
}

const char *predicate_name_at(size_t index) {
    return index < LENGTH(KINDS) ? KINDS[index].name : NULL;
}

bool predicate_is_named(const char *name) {
    return find_kind(name);
}

const char *predicate_name(const Predicate *predicate) {
    return predicate->kind ? predicate->kind->name : "";
}

static bool set_argument(Arena *arena, Predicate *predicate, const char *name,
                         const Operands *operands) {
    Context *context = arena_context(arena);
    if (!predicate->kind) {
        return syntax_fail(context, predicate->syntax, ERROR_SYNTAX, "there is no predicate \"%s\"",
                           name);
    }
    if (!signature_fits(predicate->kind->signature, operands)) {
        return signature_refuse(arena, predicate->syntax, name, predicate->kind->signature);
    }
    predicate->argument = operands->count ? operands->items[0].value : ABSENT_VALUE;
    bool collection =
        predicate->argument.type == VALUE_LIST || predicate->argument.type == VALUE_SET;
    if (!predicate->kind->listed || (operands->count == 1 && collection)) {
        return true;
    }
    Value *items;
    TRY(ALLOCATE(arena, items, operands->count));
    for (size_t i = 0; i < operands->count; i++) {
        items[i] = operands->items[i].value;
    }
    predicate->argument = value_of_items(VALUE_LIST, items, operands->count);
    return true;
}

/* Sets up the fast path for integers. A comparison with an integer depends only on whether the
 * value is below, at or above it. Modulo 2^64 those three ranges are all adjacent, so any union of
 * them is one range. */
static void find_integer_range(Predicate *predicate) {
    const PredicateKind *kind = predicate->kind;
    int64_t bound = predicate->argument.integer;
    if (strcmp(kind->signature, "value") != 0 || !value_is_integer(predicate->argument) ||
        bound == INT64_MIN || bound == INT64_MAX) {
        return;
    }
    const int64_t firsts[] = {INT64_MIN, bound, bound + 1};
    bool passes[LENGTH(firsts)];
    for (size_t i = 0; i < LENGTH(firsts); i++) {
        passes[i] = kind->holds(value_of_long(firsts[i]), predicate->argument) != kind->negated;
    }
    uint64_t end = 0;
    for (size_t i = 0; i < LENGTH(firsts); i++) {
        if (passes[i] != passes[(i + LENGTH(firsts) - 1) % LENGTH(firsts)]) {
            *(passes[i] ? &predicate->least : &end) = (uint64_t)firsts[i];
        }
    }
    predicate->span = end - predicate->least - 1;
    predicate->is_integer_range = true;
}

Predicate *predicate_new(Arena *arena, const Syntax *syntax, const char *name,
                         const Operands *operands) {
    Predicate *predicate;
    if (!ALLOCATE(arena, predicate, 1)) {
        return NULL;
    }
    *predicate = (Predicate){.kind = find_kind(name), .syntax = syntax};
    if (!set_argument(arena, predicate, name, operands)) {
        return NULL;
    }
    find_integer_range(predicate);
    return !predicate->kind->prepare || predicate->kind->prepare(arena, predicate) ? predicate
                                                                                   : NULL;
}

Predicate *predicate_connect(Arena *arena, Connective connective, const Predicate *left,
                             const Predicate *right) {
    Predicate *predicate;
    if (ALLOCATE(arena, predicate, 1)) {
        *predicate = (Predicate){connective, left, right};
    }
    return predicate;
}

const Predicate *predicate_of_operand(Arena *arena, const Operand *operand) {
    return operand->predicate
               ? operand->predicate
               : predicate_new(arena, operand->syntax, "eq", &(Operands){(Operand *)operand, 1});
}

static bool is_range(const PredicateKind *kind) {
    return strcmp(kind->signature, "value value") == 0;
}

bool predicate_orders(const Predicate *predicate) {
    if (predicate->connective != CONNECTIVE_NONE) {
        return predicate_orders(predicate->left) ||
               (predicate->right && predicate_orders(predicate->right));
    }
    const PredicateKind *kind = predicate->kind;
    return is_range(kind) || (strcmp(kind->signature, "value") == 0 && kind->holds != value_equal);
}

bool predicate_spells_values(const Predicate *predicate) {
    return predicate->connective == CONNECTIVE_NONE
               ? predicate->kind->test == janusgraph_test_text
               : predicate_spells_values(predicate->left) ||
                     (predicate->right && predicate_spells_values(predicate->right));
}

bool predicate_arguments(Arena *arena, const Predicate *predicate, Values *arguments) {
    if (predicate->connective != CONNECTIVE_NONE) {
        return predicate_arguments(arena, predicate->left, arguments) &&
               (!predicate->right || predicate_arguments(arena, predicate->right, arguments));
    }
    Value argument = predicate->argument;
    if (!predicate->kind->listed) {
        return VECTOR_PUSH(arena, arguments, argument);
    }
    return VECTOR_PUSH(arena, arguments, argument.length ? argument.items[0] : NULL_VALUE) &&
           (!is_range(predicate->kind) || VECTOR_PUSH(arena, arguments, argument.items[1]));
}

static bool test_simple(const Predicate *predicate, Value value, bool *passes) {
    const PredicateKind *kind = predicate->kind;
    if (predicate->prepared) {
        TRY(kind->test(predicate, value, passes));
    } else {
        *passes = kind->holds(value, predicate->argument);
    }
    *passes ^= kind->negated;
    return true;
}

/* A list that is searched once is not worth indexing. */
static bool test_once(Predicate predicate, Arena *scratch, Value value, bool *passes) {
    Arena *arena = NULL;
    predicate.prepared = NULL;
    TRY(predicate.kind->listed || !predicate.kind->prepare ||
        ((arena = arena_child(scratch)) && predicate.kind->prepare(arena, &predicate)));
    TRY(test_simple(&predicate, value, passes));
    arena_close(arena);
    return true;
}

static bool test_against(const Predicate *predicate, Arena *scratch, Value value,
                         const Value **arguments, bool *passes) {
    if (predicate->connective == CONNECTIVE_NONE) {
        Predicate once = *predicate;
        once.argument = *(*arguments)++;
        if (is_range(predicate->kind)) {
            once.argument = value_of_items(VALUE_LIST, (*arguments)++ - 1, 2);
        }
        return test_once(once, scratch, value, passes);
    }
    bool second = false;
    TRY(test_against(predicate->left, scratch, value, arguments, passes));
    TRY(!predicate->right || test_against(predicate->right, scratch, value, arguments, &second));
    *passes = predicate->connective == CONNECTIVE_NOT   ? !*passes
              : predicate->connective == CONNECTIVE_AND ? *passes && second
                                                        : *passes || second;
    return true;
}

bool predicate_test_against(const Predicate *predicate, Arena *scratch, Value value,
                            const Value *arguments, bool *passes) {
    return test_against(predicate, scratch, value, &arguments, passes);
}

bool predicate_test_slowly(const Predicate *predicate, Arena *scratch, Value value, bool *passes) {
    if (predicate->connective == CONNECTIVE_NONE) {
        return test_simple(predicate, value, passes);
    }
    TRY(predicate_test(predicate->left, scratch, value, passes));
    if (predicate->connective == CONNECTIVE_NOT) {
        *passes = !*passes;
        return true;
    }
    return *passes == (predicate->connective == CONNECTIVE_OR) ||
           predicate_test(predicate->right, scratch, value, passes);
}

/* Whether a predicate without a connective holds for any label in the name, its negation aside. */
static bool holds_for_label(const Predicate *predicate, Value name, bool *holds) {
    const PredicateKind *kind = predicate->kind;
    TRY(test_simple(predicate, name, holds));
    *holds ^= kind->negated;
    if (kind->holds == value_equal || kind->holds == is_within) {
        Value wanted = predicate->argument;
        for (size_t i = 0; i < (kind->listed ? collection_size(wanted) : 1); i++) {
            Value one = kind->listed ? collection_member(wanted, i) : wanted;
            *holds |=
                one.type == VALUE_STRING && schema_label_matches(value_text(name), value_text(one));
        }
        return true;
    }
    for (Text rest = value_text(name); rest.length && !*holds;) {
        TRY(test_simple(predicate, value_of_text(VALUE_STRING, schema_take_label(&rest)), holds));
        *holds ^= kind->negated;
    }
    return true;
}

bool predicate_test_label(const Predicate *predicate, Arena *scratch, Value label, bool *passes) {
    if (!memchr(label.text, LABEL_SEPARATOR[0], label.length)) {
        return predicate_test(predicate, scratch, label, passes);
    }
    if (predicate->connective == CONNECTIVE_NONE) {
        TRY(holds_for_label(predicate, label, passes));
        *passes ^= predicate->kind->negated;
        return true;
    }
    TRY(predicate_test_label(predicate->left, scratch, label, passes));
    *passes ^= predicate->connective == CONNECTIVE_NOT;
    return !predicate->right || *passes == (predicate->connective == CONNECTIVE_OR) ||
           predicate_test_label(predicate->right, scratch, label, passes);
}
