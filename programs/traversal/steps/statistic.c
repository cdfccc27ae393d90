/* Steps that combine values by arithmetic: those of all traversers, or those of one collection. */
#include "programs/traversal/arithmetic.h"
#include "programs/traversal/collection.h"
#include "programs/traversal/gtype.h"
#include "programs/traversal/operators/collect.h"
#include "programs/traversal/operators/reduce.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/steps/families.h"
#include "programs/traversal/total.h"

/* How the step combines two objects. To subtract them all from a seed is to subtract their sum. */
static Operation operation_of(const Step *step) {
    if (step_is(step, "fold")) {
        Operation operation = operation_of_token(step_value(step, 1));
        return operation == OPERATION_MINUS ? OPERATION_SUM : operation;
    }
    return step_is(step, "min")   ? OPERATION_MIN
           : step_is(step, "max") ? OPERATION_MAX
                                  : OPERATION_SUM;
}

/* Sets `*into` to a result that may point into the operands, or into `scratch`, and closes that. */
static bool keep_result(Arena *arena, Arena *scratch, Value *into, Value result) {
    TRY((into->type == result.type && into->word == result.word) || value_keep(arena, &result));
    *into = result;
    arena_close(scratch);
    return true;
}

static bool add_extremes(const Step *step, Arena *arena, Operation operation, Value *into,
                         const Value *objects, size_t count) {
    int sign = operation == OPERATION_MIN ? -1 : 1;
    Value best = into->type == VALUE_ABSENT ? NULL_VALUE : *into;
    Arena *scratch = NULL;
    for (const Value *object = objects; object < objects + count; object++) {
        if (object->type == best.type && value_is_integer(best)) {
            best = COMPARE(object->integer, best.integer) == sign ? *object : best;
        } else if (object->type == best.type && value_is_real(best)) {
            best = COMPARE(object->real, best.real) == sign || value_is_nan(best) ? *object : best;
        } else if (object->type > VALUE_TOKEN) {
            return step_fail(arena_context(arena), step,
                             "%s() needs values that can be compared, but got %s", step->kind->name,
                             value_type_name(object->type));
        } else {
            bool converts = value_is_number(best) && object->type != best.type &&
                            (value_has_text(best) || value_has_text(*object));
            TRY(scratch || !converts || (scratch = arena_child(arena)));
            TRY(operation_apply(step, scratch ? scratch : arena, operation, best, *object, &best));
        }
    }
    return keep_result(arena, scratch, into, best);
}

static bool add_least(const Step *step, Arena *arena, Value *into, const Value *objects,
                      const uint64_t *bulks, size_t count) {
    (void)bulks;
    return add_extremes(step, arena, OPERATION_MIN, into, objects, count);
}

static bool add_greatest(const Step *step, Arena *arena, Value *into, const Value *objects,
                         const uint64_t *bulks, size_t count) {
    (void)bulks;
    return add_extremes(step, arena, OPERATION_MAX, into, objects, count);
}

/* Folds objects by a commutative operator other than sum, min and max. */
static bool add_operands(const Step *step, Arena *arena, Value *into, const Value *objects,
                         const uint64_t *bulks, size_t count) {
    Operation operation = operation_of(step);
    Value result = *into;
    Arena *scratch;
    TRY(scratch = arena_child(arena));
    for (size_t i = 0; i < count; i++) {
        bool first = result.type <= VALUE_NULL;
        result = first ? objects[i] : result;
        TRY(operation_repeat(step, scratch, operation, &result, objects[i],
                             (bulks ? bulks[i] : 1) - first));
    }
    return keep_result(arena, scratch, into, result);
}

static bool combine_operands(const Step *step, Arena *arena, Value *into, Value other) {
    Operation operation = operation_of(step);
    return operation == OPERATION_MIN || operation == OPERATION_MAX
               ? add_extremes(step, arena, operation, into, &other, 1)
               : add_operands(step, arena, into, &other, NULL, 1);
}

static bool conclude_sum(const Step *step, Arena *arena, Value total, uint64_t bulk, Value *sum) {
    (void)bulk;
    return total_sum(step, arena, total, sum);
}

static bool conclude_mean(const Step *step, Arena *arena, Value total, uint64_t bulk, Value *mean) {
    (void)bulk;
    return total_mean(step, arena, total, mean);
}

static const StepReduction *reduction_of(const Step *step) {
    static const StepReduction SUM = {total_merge, conclude_sum,
                                      .types = TYPES_NUMBER | TYPE_BIT(NULL), .add = total_add};
    static const StepReduction MEAN = {total_merge, conclude_mean,
                                       .types = TYPES_NUMBER | TYPE_BIT(NULL), .add = total_add};
    static const StepReduction MIN = {combine_operands, .types = TYPES_SCALAR, .add = add_least};
    static const StepReduction MAX = {combine_operands, .types = TYPES_SCALAR, .add = add_greatest};
    static const StepReduction OTHER = {combine_operands, .types = TYPES_ANY, .add = add_operands};
    switch (operation_of(step)) {
    case OPERATION_SUM:
        return step_is(step, "mean") ? &MEAN : &SUM;
    case OPERATION_MIN:
        return &MIN;
    case OPERATION_MAX:
        return &MAX;
    default:
        return &OTHER;
    }
}

static bool lower_statistic(Lowering *lowering, Step *step) {
    return lower_reduce(lowering, *reduction_of(step));
}

static bool find_reduction(Lowering *lowering, const Step *step, const void **settings) {
    (void)lowering;
    *settings = reduction_of(step);
    return true;
}

static bool reduce_members(const Row *row, Value *result) {
    const StepReduction *reduction = row->settings;
    Value whole = row->object;
    if (whole.type == VALUE_LIST || whole.type == VALUE_SET) {
        TRY(whole.length == 0 ||
            reduction->add(row->step, row->arena, result, whole.items, NULL, whole.length));
    } else {
        for (size_t i = 0, size = collection_size(whole); i < size; i++) {
            Value member = collection_member(whole, i);
            uint64_t bulk = collection_bulk(whole, i);
            TRY(reduction->add(row->step, row->arena, result, &member, &bulk, 1));
        }
    }
    return result->type == VALUE_ABSENT || !reduction->conclude ||
           reduction->conclude(row->step, row->arena, *result, 1, result);
}

/* The object is a list of operands. A collection gets each of them as one member. */
static bool fold_into_seed(const Row *row, Value *result) {
    Operation operation = operation_of(row->step);
    *result = step_value(row->step, 0);
    if (operation == OPERATION_ADD_ALL && value_is_collection(*result)) {
        return operation_apply(row->step, row->arena, operation, *result, row->object, result);
    }
    return operation_fold(row->step, row->arena, operation, result, row->object.items,
                          row->object.length);
}

static bool conclude_fold(const Step *step, Arena *arena, Value partial, uint64_t bulk,
                          Value *result) {
    const StepReduction *reduction = reduction_of(step);
    return (!reduction->conclude || reduction->conclude(step, arena, partial, bulk, &partial)) &&
           operation_apply(step, arena, operation_of_token(step_value(step, 1)),
                           step_value(step, 0), partial, result);
}

static bool lower_seeded_fold(Lowering *lowering, Step *step) {
    Operation operation = operation_of(step);
    if (!operation_commutes(operation)) {
        return (operation != OPERATION_ASSIGN || lower_window(lowering, (Window){0, 1, true})) &&
               lower_gather(lowering, VALUE_LIST) &&
               lower_map(lowering, fold_into_seed, NULL, 0, TYPES_ANY);
    }
    StepReduction reduction = *reduction_of(step);
    reduction.conclude = conclude_fold;
    reduction.empty = step_value(step, 0);
    reduction.types |= (TypeSet)1 << reduction.empty.type;
    return lower_reduce(lowering, reduction);
}

#define OF_MEMBERS .yields = TYPES_SCALAR, .map = reduce_members, .prepare = find_reduction

const StepKind STATISTIC_STEPS[] = {
    {"sum", "Scope.global?", NULL, "the sum of all numbers", .lower = lower_statistic},
    {"mean", "Scope.global?", NULL, "their mean", .lower = lower_statistic},
    {"min", "Scope.global?", NULL, "the least of all values", .lower = lower_statistic},
    {"max", "Scope.global?", NULL, "the greatest", .lower = lower_statistic},
    {"sum", "Scope.local", NULL, "the sum of a collection", OF_MEMBERS},
    {"mean", "Scope.local", NULL, "its mean", OF_MEMBERS},
    {"min", "Scope.local", NULL, "its least member", OF_MEMBERS},
    {"max", "Scope.local", NULL, "its greatest member", OF_MEMBERS},
    {"fold", "value Operator", NULL, "a seed, combined with each object in turn",
     .lower = lower_seeded_fold},
    {NULL},
};
