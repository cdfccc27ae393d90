/* A local step on a collection can often run as the global step on the stream of its items; USES
 * lists those steps. So a collection stays spread over the ranks until some other step needs it
 * whole. */
#include "base/compare.h"
#include "programs/traversal/operators/collect.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/fork.h"
#include "programs/traversal/operators/hold.h"
#include "programs/traversal/operators/merge.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/side_effect_store.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/variable.h"

typedef struct Spread {
    ValueType type; /* Absent once the rows are traversers again. */
    bool waited;    /* The items have passed a barrier. */
} Spread;

typedef struct Use {
    const char *steps;
    const char *token; /* Its first operand, or NULL if it has none. */
    TypeSet accepts;
    bool (*lower)(Lowering *lowering, const Step *step, Spread *spread);
} Use;

#define TYPES_ITEMS (TYPE_BIT(LIST) | TYPE_BIT(SET) | TYPE_BIT(BAG))

static bool lower_one(Lowering *lowering, Step *step) {
    return lower_steps(lowering, &(Traversal){{&step, 1}});
}

/* The step as if it had been written without Scope.local. */
static Step *global_form(Arena *arena, const Step *step) {
    Step *global = step_new(arena, step->syntax, step->kind->name, step->operands.items + 1,
                            step->operands.count - 1);
    for (size_t i = 0; global && i < step->modulators.count; i++) {
        global = VECTOR_PUSH(arena, &global->modulators, step->modulators.items[i]) ? global : NULL;
    }
    return global;
}

static bool add_by_keys(Arena *arena, Step *order) {
    Operand column = {value_of_text(VALUE_TOKEN, text_of("Column.keys"))};
    Step *keys = step_new(arena, order->syntax, "select", &column, 1);
    Modulator by = {"by", order->syntax, .traversal = traversal_of_step(arena, keys)};
    return by.traversal && VECTOR_PUSH(arena, &order->modulators, by);
}

/* A map without an order of its own has that of its keys. */
static bool lacks_order(const Lowering *lowering, const Spread *spread) {
    return spread->type == VALUE_MAP && !stream_is_keyed(&lowering->stream);
}

static bool lower_key_order(Lowering *lowering, const Spread *spread) {
    SortKey key = {.order = value_order};
    Ordering ordering = {0};
    return !lacks_order(lowering, spread) ||
           (lower_entry_keys(lowering, &key.lane) && VECTOR_PUSH(lowering->arena, &ordering, key) &&
            VECTOR_PUSH(lowering->arena, &ordering, (SortKey){LANE_OBJECT, false, value_order}) &&
            lower_sort(lowering, ordering, NULL));
}

static bool lower_unfolded(Lowering *lowering, const Step *step, Spread *spread) {
    (void)step;
    spread->type = VALUE_ABSENT;
    return spread->waited || lower_hold(lowering);
}

static bool lower_reduced(Lowering *lowering, const Step *step, Spread *spread) {
    Step *global;
    spread->type = VALUE_ABSENT;
    return (global = global_form(lowering->arena, step)) && lower_one(lowering, global);
}

static bool lower_ordered(Lowering *lowering, const Step *step, Spread *spread) {
    Step *order;
    TRY(order = global_form(lowering->arena, step));
    const Modulator *last =
        step->modulators.count ? &step->modulators.items[step->modulators.count - 1] : NULL;
    bool may_tie = last && !value_is_token(last->order, "Order.shuffle");
    TRY(!may_tie || !lacks_order(lowering, spread) || add_by_keys(lowering->arena, order));
    *spread = (Spread){spread->type == VALUE_MAP ? VALUE_MAP : VALUE_LIST, true};
    return lower_one(lowering, order);
}

static bool lower_cut(Lowering *lowering, const Step *step, Spread *spread) {
    Step *range;
    return lower_key_order(lowering, spread) && (range = global_form(lowering->arena, step)) &&
           lower_one(lowering, range);
}

static bool lower_distinct(Lowering *lowering, const Step *step, Spread *spread) {
    (void)step;
    *spread = (Spread){VALUE_SET, true};
    return lower_merge_by_object(lowering, true);
}

static bool lower_column(Lowering *lowering, const Step *step, Spread *spread) {
    TRY(lower_key_order(lowering, spread));
    spread->type = value_is_token(step_value(step, 0), "Column.keys") ? VALUE_SET : VALUE_LIST;
    return lower_one(lowering, (Step *)step);
}

static const Use USES[] = {
    {"unfold", NULL, TYPES_ANY, lower_unfolded},
    {"count", "Scope.local", TYPES_ANY, lower_reduced},
    {"sum min max mean", "Scope.local", TYPES_ITEMS, lower_reduced},
    {"order", "Scope.local", TYPES_ANY, lower_ordered},
    {"limit range skip tail", "Scope.local", ~TYPE_BIT(BAG), lower_cut},
    {"dedup", "Scope.local", TYPES_ITEMS, lower_distinct},
    {"select", "Column.keys", TYPE_BIT(MAP), lower_column},
    {"select", "Column.values", TYPE_BIT(MAP), lower_column},
};

/* The entry of USES for the next step, or NULL. None applies if paths are read, since a path holds
 * the whole collection. */
static const Use *find_use(const Lowering *lowering, ValueType type) {
    const Step *step = lowering->plan->reads_paths ? NULL : lowering_peek(lowering);
    for (const Use *use = USES; step && use < USES + LENGTH(USES); use++) {
        if (step_among(step, use->steps) && (use->accepts >> type & 1) &&
            (!use->token || value_is_token(step_value(step, 0), use->token))) {
            return use;
        }
    }
    return NULL;
}

/* Whether only the printing follows. A terminal step that takes the one result does not count. */
static bool is_printed(const Lowering *lowering) {
    const Traversal *root = lowering->plan->traversal;
    const Step *next = lowering_peek(lowering);
    return lowering->plan->prints && lowering->traversal == root &&
           (!next || (lowering->next + 1 == root->steps.count && !next->operands.count &&
                      step_among(next, "toList toSet next tryNext")));
}

static bool lower_for_print(Lowering *lowering, const Spread *spread) {
    lowering->next = lowering->traversal->steps.count;
    lowering->printed_as = spread->type;
    return spread->type == VALUE_BAG ? lower_merge_by_object(lowering, false)
                                     : lower_key_order(lowering, spread);
}

static bool record_items(Lowering *branch, size_t index, void *effect) {
    (void)index;
    return lower_record(branch, effect, -1, false);
}

static bool lower_label_collection(Lowering *lowering, Effect *effect) {
    return lower_replay(lowering, effect, NULL) && lower_collect(lowering, effect->collection_type);
}

/* Gathers the collection. Outside any child it is made once, so the items of a label that follows
 * can also be recorded by effect_of_label. If that serves all readers of the label, the gathered
 * collection is not live, and stays empty. */
static bool lower_whole(Lowering *lowering, ValueType type) {
    Plan *plan = lowering->plan;
    Step *next = lowering_peek(lowering);
    if (!step_is(next, "as") || lowering->traversal != plan->traversal || type == VALUE_MAP ||
        plan->reads_paths || plan->as_written) {
        return lower_gather(lowering, type);
    }
    Lane label = label_lane(plan, value_text(step_value(next, 0)));
    Effect *effect;
    TRY(effect_of_label(plan, next, label, &effect));
    if (effect) {
        effect->lower = lower_label_collection;
        effect->collection_type = type;
        effect->loses_order = stream_is_keyed(&lowering->stream);
        TRY(!effect->readers.count || (rewrite_fires(plan, REWRITE_SPREAD) &&
                                       lower_side_branch(lowering, record_items, effect)));
    }
    lowering_skip(lowering);
    TRY(lower_gather(lowering, type) && lower_one(lowering, next));
    lowering->stream.stored_as_effect |= effect ? LANE(label) : 0;
    return true;
}

bool lower_collect(Lowering *lowering, ValueType type) {
    Spread spread = {type, !step_is(lowering->step, "fold")};
    if ((!find_use(lowering, type) && !is_printed(lowering)) ||
        !rewrite_fires(lowering->plan, REWRITE_SPREAD)) {
        return lower_whole(lowering, type);
    }
    LaneSet owned = lowering->stream.owned & (LANE(LANE_OBJECT) | LANE(LANE_TAG));
    lowering_restart(lowering, lowering_types(lowering), lowering->stream.order);
    lowering->stream.owned = owned;
    TRY(lower_forget(lowering, LANE(LANE_OBJECT) | LANE(LANE_ORDER)));
    TRY(type != VALUE_SET || lower_merge_by_object(lowering, true));

    for (const Use *use; spread.type && (use = find_use(lowering, spread.type));) {
        const Step *step = lowering_peek(lowering);
        lowering_skip(lowering);
        TRY(use->lower(lowering, step, &spread));
    }
    return !spread.type || (is_printed(lowering) ? lower_for_print(lowering, &spread)
                                                 : lower_whole(lowering, spread.type));
}

static bool give_size(const Row *row, Value *size) {
    *size = row_lane(row, *(const Lane *)row->settings);
    return true;
}

/* In an inlined child, a row that has lost its object must not get another. */
static bool lower_size(Lowering *lowering, Effect *effect, Step *count) {
    Lane *size;
    return ALLOCATE(lowering->arena, size, 1) && lowering_temporary(lowering, size) &&
           lower_effect_value(lowering, effect, count, *size) &&
           (lowering->inlined ? lower_map(lowering, give_size, size, LANE(*size), TYPE_BIT(LONG))
                              : lower_copy(lowering, *size, lowering->object));
}

bool lower_spread_variable(Lowering *lowering, Text name, bool *taken) {
    Effect *effect = variable_effect(lowering, name);
    const Use *use = find_use(lowering, VALUE_LIST);
    Step *next = lowering_peek(lowering);
    bool counts = use && step_is(next, "count");
    bool unfolds = use && step_is(next, "unfold") && lowering->stream.order == ORDER_SINGLE &&
                   lowering->traversal == lowering->plan->traversal;
    *taken = effect && effect->lower && (counts || (unfolds && !effect->loses_order)) &&
             !(lowering_types(lowering) & TYPES_KEYED) &&
             rewrite_fires(lowering->plan, REWRITE_SPREAD);
    if (!*taken) {
        return true;
    }
    lowering_skip(lowering);
    return unfolds ? lower_effect_items(lowering, effect, next)
                   : lower_size(lowering, effect, next);
}
