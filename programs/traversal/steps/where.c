/* Filters that compare what names stand for. */
#include "programs/traversal/steps/where.h"

#include "base/compare.h"
#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/operators/side_effect_store.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/steps/families.h"
#include "programs/traversal/variable.h"

typedef struct Comparison {
    const Predicate *predicate;
    Lane subject;
    Lane arguments[MOST_LANES];
    size_t count;
    LaneSet reads;
    /* Arguments that hold no collection, but a bool: whether the collection has the subject. */
    LaneSet searched;
} Comparison;

static bool comparison_holds(const Row *row, bool *passes) {
    const Comparison *comparison = row->settings;
    Value subject = row_lane(row, comparison->subject);
    Value arguments[MOST_LANES];
    for (size_t i = 0; i < comparison->count; i++) {
        Lane lane = comparison->arguments[i];
        arguments[i] = row_lane(row, lane);
        if (comparison->searched & LANE(lane)) {
            arguments[i] = value_of_items(VALUE_LIST, &subject, arguments[i].word);
        }
    }
    return predicate_test_against(comparison->predicate, row->arena, subject, arguments, passes);
}

/* Whether `other` is the same element as `element`, which must be a vertex or an edge. */
static inline bool is_element(Value element, Value other) {
    TRY(element.type == other.type);
    element = value_reference(element);
    other = value_reference(other);
    return element.word == other.word && element.length == other.length;
}

static bool elements_agree(const Row *row, bool *passes) {
    const Comparison *comparison = row->settings;
    *passes = is_element(row_lane(row, comparison->subject), row_lane(row, *comparison->arguments));
    return true;
}

static bool elements_differ(const Row *row, bool *passes) {
    TRY(elements_agree(row, passes));
    *passes = !*passes;
    return true;
}

/* Puts a lane through the by() whose turn it is, and keeps the rows that then have a value. */
static bool lower_turn(Lowering *lowering, size_t turn, Lane *lane) {
    const Modulator *by = step_by_in_turn(lowering->step, turn);
    return !by || !by->traversal ||
           (lower_by(lowering, by, *lane, lane) && lower_require(lowering, *lane, true));
}

static bool lower_compared_name(Lowering *lowering, const Predicate *predicate, Value name,
                                Comparison *comparison) {
    TRY(name.type == VALUE_STRING ||
        lowering_fail(lowering, "the predicate of where() takes names, such as those of as(); "
                                "to compare with a value, use is()"));
    Effect *effect = variable_effect(lowering, value_text(name));
    const Modulator *by = step_by_in_turn(lowering->step, comparison->count + 1);
    Lane lane;
    if ((predicate_is(predicate, "within") || predicate_is(predicate, "without")) &&
        effect_is_searchable(effect) && !(by && by->traversal) &&
        !(lowering_types(lowering) & TYPES_KEYED)) {
        TRY(lower_effect_contains(lowering, effect, comparison->subject, &lane));
        comparison->searched |= LANE(lane);
    } else {
        TRY(lower_needed_variable(lowering, value_text(name), &lane) &&
            lower_turn(lowering, comparison->count + 1, &lane));
    }
    comparison->arguments[comparison->count++] = lane;
    comparison->reads |= LANE(lane);
    return true;
}

static bool lower_compared_names(Lowering *lowering, const Predicate *predicate,
                                 Comparison *comparison) {
    if (predicate->connective != CONNECTIVE_NONE) {
        return lower_compared_names(lowering, predicate->left, comparison) &&
               (!predicate->right || lower_compared_names(lowering, predicate->right, comparison));
    }
    Values names = {0};
    TRY(predicate_arguments(lowering->arena, predicate, &names));
    VECTOR_EACH(name, &names) {
        TRY(lower_compared_name(lowering, predicate, *name, comparison));
    }
    return true;
}

/* Detaches the compared values: elements are ordered by their ids, which references do not carry.
 * The traverser's own object stays a reference. */
static bool lower_ids(Lowering *lowering, Comparison *comparison) {
    TRY(comparison->subject != lowering->object ||
        (lowering_temporary(lowering, &comparison->subject) &&
         lower_copy(lowering, lowering->object, comparison->subject)));
    LANES_EACH(lane, comparison->reads | LANE(comparison->subject)) {
        TRY(lower_detach(lowering, (Lane)lane));
    }
    return true;
}

static bool lower_comparison(Lowering *lowering, Step *step) {
    const Predicate *predicate = step->operands.items[step->operands.count - 1].predicate;
    Comparison *comparison;
    TRY(ALLOCATE(lowering->arena, comparison, 1));
    *comparison = (Comparison){predicate, lowering->object};
    TRY(step->operands.count == 1 ||
        lower_needed_variable(lowering, value_text(step_value(step, 0)), &comparison->subject));
    TRY(lower_turn(lowering, 0, &comparison->subject) &&
        lower_compared_names(lowering, predicate, comparison));

    TRY(!predicate_orders(predicate) || lower_ids(lowering, comparison));

    bool elements = !(lowering->stream.types[comparison->subject] & ~TYPES_ELEMENT);
    return lower_filter(lowering,
                        elements && predicate_is(predicate, "eq")    ? elements_agree
                        : elements && predicate_is(predicate, "neq") ? elements_differ
                                                                     : comparison_holds,
                        comparison, comparison->reads | LANE(comparison->subject));
}

static bool equals_lane(const Row *row, bool *passes) {
    Value end_value = row_lane(row, (Lane)step_value(row->step, 0).integer);
    *passes = value_is_element(end_value)
                  ? is_element(end_value, row->object)
                  : end_value.type == VALUE_ABSENT || value_same(end_value, row->object);
    return true;
}

static bool lower_equals_lane(Lowering *lowering, Step *step) {
    return lower_filter(lowering, equals_lane, NULL, LANE(step_value(step, 0).integer));
}

Step *step_equals_lane(Arena *arena, const Syntax *syntax, Lane lane) {
    return step_new(arena, syntax, "equalsLane", &(Operand){value_of_long(lane)}, 1);
}

static bool lower_where_start(Lowering *lowering, Step *step) {
    Lane start;
    TRY(lower_needed_variable(lowering, value_text(step_value(step, 0)), &start));
    return lower_copy(lowering, start, lowering->object);
}

/* The end variable is looked up first, since it may be a key of the object that the child begins
 * with. */
static bool lower_where_end(Lowering *lowering, Step *step) {
    Traversal steps = {0};
    Lane end_value;
    TRY(lower_needed_variable(lowering, value_text(step_value(step, 1)), &end_value));
    TRY(traversal_extend(lowering->arena, &steps, step->operands.items->traversal));
    return traversal_add(lowering->arena, &steps,
                         step_equals_lane(lowering->arena, step->syntax, end_value)) &&
           lower_steps(lowering, &steps);
}

static bool has_barrier(const Traversal *traversal);

static bool any_has_barrier(const Operands *operands) {
    bool found = false;
    VECTOR_EACH(operand, operands) {
        found |= operand->traversal && has_barrier(operand->traversal);
    }
    return found;
}

static bool has_barrier(const Traversal *traversal) {
    bool found = false;
    VECTOR_EACH(each, &traversal->steps) {
        const Step *step = *each;
        ASSUME(step);
        found |= step_is_barrier(step);
        if (step_among(step, "union repeat choose branch")) {
            found |= any_has_barrier(&step->operands);
            VECTOR_EACH(modulator, &step->modulators) {
                found |= any_has_barrier(&modulator->operands);
            }
        }
    }
    return found;
}

bool traversal_isolate(Arena *arena, Traversal *steps) {
    if (!has_barrier(steps)) {
        return true;
    }
    size_t last = steps->steps.count - 1;
    while (step_is(steps->steps.items[last], "is")) {
        last--;
    }
    const Step *step = steps->steps.items[last];
    Operand child = {.syntax = step->syntax};
    TRY(ALLOCATE_ZEROED(arena, child.traversal, 1) &&
        traversal_extend(arena, child.traversal, steps));
    *steps = (Traversal){0};
    return traversal_add_new(arena, steps, step->syntax, step_reduces(step) ? "map" : "flatMap",
                             &child, 1);
}

bool traversal_take_end(Context *context, Traversal *steps, Step **end) {
    for (*end = NULL; steps->steps.count; steps->steps.count--) {
        Step *last = steps->steps.items[steps->steps.count - 1];
        if (!step_is(last, "as")) {
            break;
        }
        TRY((!*end && step_is_variable(last)) ||
            step_fail(context, last, "a child of where() or match() may end with only one label"));
        *end = last;
    }
    return true;
}

/* If a child ends with as(), replaces its steps by one hidden step that runs them and tests their
 * results against that variable. */
static bool resolve_end(Arena *arena, Traversal *child, Step *start) {
    size_t first = start != NULL;
    Traversal rest = {{child->steps.items + first, child->steps.count - first}};
    Operand operands[2] = {0};
    Step *end;
    TRY(traversal_take_end(arena_context(arena), &rest, &end));
    if (!end) {
        return true;
    }
    TRY(traversal_isolate(arena, &rest) && ALLOCATE_ZEROED(arena, operands->traversal, 1));
    TRY(!start || traversal_add(arena, operands->traversal, start));
    TRY(traversal_extend(arena, operands->traversal, &rest));
    operands[1] = end->operands.items[0];
    child->steps.count = 1;
    return (child->steps.items[0] = step_new(arena, end->syntax, "whereEnd", operands, 2));
}

bool where_resolve(Arena *arena, Traversal *child) {
    if (child->steps.count == 0) {
        return true;
    }
    Step **first = child->steps.items;
    if (step_among(*first, "and or not")) {
        VECTOR_EACH(operand, &(*first)->operands) {
            TRY(where_resolve(arena, operand->traversal));
        }
    }
    bool has_start = step_is_variable(*first);
    TRY(!has_start ||
        (*first = step_new(arena, (*first)->syntax, "whereStart", (*first)->operands.items, 1)));
    return resolve_end(arena, child, has_start ? *first : NULL);
}

static bool declare_where(Plan *plan, const Step *step) {
    return where_resolve(plan->arena, step->operands.items->traversal);
}

static bool lower_where(Lowering *lowering, Step *step) {
    Lane found;
    return lower_exists(lowering, step->operands.items->traversal, lowering->object, &found) &&
           lower_require(lowering, found, true);
}

const StepKind WHERE_STEPS[] = {
    {"where", "string? predicate", "by*",
     "compares the object, or what the name stands for, with what the predicate's names do",
     STEP_KEEPS, .lower = lower_comparison},
    {"where", "traversal", NULL,
     "as filter(), but as() at the child's start or end names where it begins or must arrive",
     STEP_KEEPS, .lower = lower_where, .declare = declare_where},
    {"whereStart", "string", NULL, "what the name stands for", STEP_HIDDEN,
     .lower = lower_where_start},
    {"whereEnd", "traversal string", NULL, "the child's results that the name stands for",
     STEP_HIDDEN | STEP_KEEPS, .lower = lower_where_end},
    {"equalsLane", "integer", NULL, "keeps traversers whose object is in that lane",
     STEP_HIDDEN | STEP_KEEPS, .lower = lower_equals_lane},
    {NULL},
};
