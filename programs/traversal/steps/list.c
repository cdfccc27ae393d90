/* Steps that test a list, or join it with another. Sets, bags and paths count as lists. */
#include "programs/traversal/collection.h"
#include "programs/traversal/functions/unicode.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/steps/argument.h"
#include "programs/traversal/steps/families.h"

/* Whether the predicate says `sought` of any member. */
static bool search_members(const Row *row, bool sought, bool *found) {
    const Predicate *predicate = row->step->operands.items->predicate;
    bool outcome = !sought;
    for (size_t i = 0, size = collection_size(row->object); i < size && outcome != sought; i++) {
        TRY(predicate_test(predicate, row->arena, collection_member(row->object, i), &outcome));
    }
    *found = outcome == sought;
    return true;
}

static bool holds_for_any(const Row *row, bool *passes) {
    *passes = false;
    return !value_is_iterable(row->object) || search_members(row, true, passes);
}

static bool holds_for_all(const Row *row, bool *passes) {
    bool fails = true;
    TRY(!value_is_iterable(row->object) || search_members(row, false, &fails));
    *passes = !fails;
    return true;
}

static bool holds_for_none(const Row *row, bool *passes) {
    bool fails = true;
    TRY(!value_is_iterable(row->object) || search_members(row, true, &fails));
    *passes = !fails;
    return true;
}

static bool refuse_argument(Context *context, const Step *step, const char *expected, Value other) {
    return step_fail(context, step, "the argument of %s() must be %s, but is of type %s",
                     step->kind->name, expected, value_type_name(other.type));
}

static bool check_lists(const Row *row) {
    TRY(value_is_iterable(row->object) || row_refuse(row, "a list"));
    return value_is_iterable(row_argument(row)) ||
           refuse_argument(row->run->context, row->step, "a list", row_argument(row));
}

static bool give_both(const Row *row, ValueType type, Value *result) {
    Collector both = collector_of(row->arena, type);
    TRY(collector_add_all(&both, row->object) && collector_add_all(&both, row_argument(row)));
    *result = collector_value(&both);
    return true;
}

static bool give_combination(const Row *row, Value *result) {
    return check_lists(row) && give_both(row, VALUE_LIST, result);
}

static bool give_union(const Row *row, Value *result) {
    if (!value_is_map(row->object)) {
        return check_lists(row) && give_both(row, VALUE_SET, result);
    }
    return value_is_map(row_argument(row))
               ? give_both(row, VALUE_MAP, result)
               : refuse_argument(row->run->context, row->step, "a map", row_argument(row));
}

/* Adds the members of `whole` that `other` has, or those that it lacks. */
static bool add_filtered(Collector *kept, Value whole, Value other, bool shared) {
    Collector others = collector_of(kept->index.arena, VALUE_SET);
    TRY(collector_add_all(&others, other));
    for (size_t i = 0, size = collection_size(whole); i < size; i++) {
        Value member = collection_member(whole, i);
        TRY(collector_has(&others, member) != shared || collector_add(kept, member, 1));
    }
    return true;
}

static bool give_filtered(const Row *row, bool shared, bool mutual, Value *result) {
    Collector kept = collector_of(row->arena, VALUE_SET);
    TRY(check_lists(row) && add_filtered(&kept, row->object, row_argument(row), shared));
    TRY(!mutual || add_filtered(&kept, row_argument(row), row->object, shared));
    *result = collector_value(&kept);
    return true;
}

static bool give_intersection(const Row *row, Value *result) {
    return give_filtered(row, true, false, result);
}

static bool give_difference(const Row *row, Value *result) {
    return give_filtered(row, false, false, result);
}

static bool give_disjunction(const Row *row, Value *result) {
    return give_filtered(row, false, true, result);
}

static bool give_product(const Row *row, Value *result) {
    Value firsts;
    Value seconds;
    TRY(check_lists(row) && collection_to_list(row->arena, row->object, &firsts) &&
        collection_to_list(row->arena, row_argument(row), &seconds));
    size_t count = (size_t)firsts.length * seconds.length;
    if (count > VALUE_LONGEST) {
        return syntax_fail(row->run->context, row->step->syntax, ERROR_LIMIT,
                           "this product has %zu pairs, and a list at most %d items", count,
                           VALUE_LONGEST);
    }
    Value *pairs;
    TRY(ALLOCATE(row->arena, pairs, 3 * count));
    for (size_t i = 0; i < count; i++) {
        Value *pair = &pairs[count + 2 * i];
        pair[0] = firsts.items[i / seconds.length];
        pair[1] = seconds.items[i % seconds.length];
        pairs[i] = value_of_items(VALUE_LIST, pair, 2);
    }
    *result = value_of_items(VALUE_LIST, pairs, count);
    return true;
}

/* A constant argument of the wrong type is refused even if no traverser comes. */
static bool lower_set_operation(Lowering *lowering, Step *step) {
    Value other = step_value(step, 0);
    bool merges = step_is(step, "merge");
    TRY(other.type == VALUE_ABSENT || value_is_iterable(other) || (merges && value_is_map(other)) ||
        refuse_argument(lowering->context, step, merges ? "a list or a map" : "a list", other));
    RowMap *map = merges                        ? give_union
                  : step_is(step, "combine")    ? give_combination
                  : step_is(step, "intersect")  ? give_intersection
                  : step_is(step, "difference") ? give_difference
                  : step_is(step, "disjunct")   ? give_disjunction
                                                : give_product;
    return lower_map_with_argument(lowering, map,
                                   TYPE_BIT(LIST) | TYPE_BIT(SET) | (merges ? TYPE_BIT(MAP) : 0));
}

static bool give_reversed(const Row *row, Value *result) {
    *result = row->object;
    if (row->object.type == VALUE_STRING) {
        Buffer buffer = {row->arena};
        return unicode_add_reversed(&buffer, value_text(row->object)) &&
               string_of_buffer(&buffer, result);
    }
    if (value_is_iterable(row->object)) {
        Value *items;
        TRY(collection_to_list(row->arena, row->object, result) &&
            ALLOCATE(row->arena, items, result->length));
        for (size_t i = 0; i < result->length; i++) {
            items[i] = result->items[result->length - 1 - i];
        }
        result->items = items;
    }
    return true;
}

static bool lower_reverse(Lowering *lowering, Step *step) {
    (void)step;
    TypeSet types = lowering_types(lowering);
    return lower_map(lowering, give_reversed, NULL, 0,
                     types | (types & ~TYPES_SCALAR ? TYPE_BIT(LIST) : 0));
}

const StepKind LIST_STEPS[] = {
    {"all", "predicate", NULL, "keeps lists of which every member passes", .test = holds_for_all},
    {"any", "predicate", NULL, "keeps those of which one does", .test = holds_for_any},
    {"none", "predicate", NULL, "keeps those of which none does", .test = holds_for_none},
    {"combine", "value/traversal", NULL, "a list with another appended",
     .lower = lower_set_operation},
    {"merge", "value/traversal", NULL, "the set of what is in either list; or two maps in one",
     .lower = lower_set_operation},
    {"intersect", "value/traversal", NULL, "the set of what is in both",
     .lower = lower_set_operation},
    {"difference", "value/traversal", NULL, "the set of what is only in the first",
     .lower = lower_set_operation},
    {"disjunct", "value/traversal", NULL, "the set of what is in just one",
     .lower = lower_set_operation},
    {"product", "value/traversal", NULL, "all pairs of a member of each",
     .lower = lower_set_operation},
    {"reverse", "", NULL, "a list or a string backwards", .lower = lower_reverse},
    {NULL},
};
