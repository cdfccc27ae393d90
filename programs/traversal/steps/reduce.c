/* Steps that make one traverser of many, and unfold(), which undoes that. */
#include "programs/traversal/operators/reduce.h"
#include "programs/traversal/operators/collect.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/steps/families.h"

static bool lower_count(Lowering *lowering, Step *step) {
    (void)step;
    return lower_reduce(lowering, COUNTING);
}

static bool lower_fold(Lowering *lowering, Step *step) {
    (void)step;
    return lower_collect(lowering, VALUE_LIST);
}

static bool give_items(const Row *row, Values *results) {
    Value whole = row->object;
    bool paired = whole.type == VALUE_MAP || whole.type == VALUE_TREE || whole.type == VALUE_PATH ||
                  whole.type == VALUE_BAG;
    if (!paired && whole.type != VALUE_LIST && whole.type != VALUE_SET) {
        return VECTOR_PUSH(row->arena, results, whole);
    }
    for (size_t i = 0; i < whole.length; i += paired ? 2 : 1) {
        Value item = whole.type == VALUE_MAP || whole.type == VALUE_TREE
                         ? value_of_items(VALUE_ENTRY, &whole.items[i], 2)
                         : whole.items[i];
        for (uint64_t times = whole.type == VALUE_BAG ? whole.items[i + 1].word : 1; times;
             times--) {
            TRY(VECTOR_PUSH(row->arena, results, item));
        }
    }
    return true;
}

static bool lower_unfold(Lowering *lowering, Step *step) {
    (void)step;
    TRY(lowering->stream.order != ORDER_NONE || lower_order_begin(lowering));
    return lower_expand(lowering, give_items, NULL, 0, TYPES_ANY);
}

const StepKind REDUCE_STEPS[] = {
    {"count", "Scope.global?", NULL, "the number of traversers", .lower = lower_count},
    {"fold", "", NULL, "a list of all objects", .lower = lower_fold},
    {"unfold", "", NULL, "the items of a collection, or the entries of a map",
     .lower = lower_unfold},
    {NULL},
};
