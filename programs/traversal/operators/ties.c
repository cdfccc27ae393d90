#include "programs/traversal/operators/ties.h"

#include "programs/traversal/operators/detach.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/rowwise.h"

/* The id of a vertex, or of an edge's tail. The ids of edges would cost far more to load. */
static bool give_id(const Row *row, Value *id) {
    return graph_id(row->graph, graph_tail(row->object), row->arena, id);
}

static bool has_elements(Value value) {
    bool found = value_is_element(value);
    for (size_t i = 0; !found && value_has_items(value) && i < value.length; i++) {
        found = has_elements(value.items[i]);
    }
    return found;
}

/* Replaces each edge in a value by its tail and its place there. */
static bool name_edges(Arena *arena, Value *value) {
    if (value->type == VALUE_EDGE) {
        Value names[] = {graph_tail(*value), value_of_long(value_reference(*value).length)};
        return value_collect(arena, VALUE_LIST, names, LENGTH(names), value);
    }
    if (value->type == VALUE_VERTEX || value_is_property(*value) || !has_elements(*value)) {
        return true;
    }
    Value *items;
    TRY(value->items = items = (Value *)arena_copy(
            arena, (Text){(const char *)value->items, value->length * sizeof *items}));
    for (size_t i = 0; i < value->length; i++) {
        TRY(name_edges(arena, &items[i]));
    }
    return true;
}

/* Fills the lane `nested`. An object without elements is a key as it is, and is not copied into the
 * list. */
static bool list_nested(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Ties *ties = run->settings;
    Value *lists;
    TRY(lists = batch_new_lane(batch, ties->nested));
    for (size_t row = 0; row < batch->count; row++) {
        Value object = batch_get(batch, LANE_OBJECT, row);
        Value items[MOST_LANES];
        size_t count = 0;
        if (ties->nests_object && has_elements(object)) {
            items[count++] = object;
        }
        LANES_EACH(lane, ties->history) {
            Value value = batch_get(batch, (Lane)lane, row);
            items[count++] = value.type == VALUE_ABSENT ? NULL_VALUE : value;
        }
        lists[row] = NULL_VALUE;
        TRY(!count || value_collect(batch->arena, VALUE_LIST, items, count, &lists[row]));
        TRY(name_edges(batch->arena, &lists[row]));
    }
    return true;
}

static LaneSet analyse_nested(Plan *plan, Operator *op) {
    (void)plan;
    return LANE(LANE_OBJECT) | ((const Ties *)op->settings)->history;
}

static bool add_key(Lowering *lowering, Ties *ties, Lane lane) {
    return VECTOR_PUSH(lowering->arena, &ties->ordering, (SortKey){lane, false, value_order});
}

/* Whether the object itself is a sort key, as in order() without a by(). */
static bool sorts_by_object(const Step *step) {
    bool found = !step_modulator(step, "by", 0);
    VECTOR_EACH(by, &step->modulators) {
        if (strcmp(by->name, "by") == 0) {
            found = !value_is_token(by->order, "Order.shuffle") && (found || !by->traversal);
        }
    }
    return step_is(step, "order") && found;
}

static bool add_keys(Lowering *lowering, Ties *ties) {
    static const OperatorKind NESTED = {"list for ties", OPERATOR_STREAMING,
                                        .transform = list_nested, .analyse = analyse_nested};
    TypeSet objects = lowering_types(lowering);
    Lane first = LANE_OBJECT;
    bool is_key = sorts_by_object(lowering->step);
    if (!is_key && (objects == TYPE_BIT(VERTEX) || objects == TYPE_BIT(EDGE))) {
        graph_need_ids(lowering->graph, TYPE_BIT(VERTEX));
        TRY(lower_to_owner(lowering, LANE_OBJECT) && lowering_temporary(lowering, &first) &&
            lower_compute(lowering, give_id, NULL, 0, LANE_OBJECT, first, TYPES_SCALAR));
    }
    ties->nests_object = !is_key && first == LANE_OBJECT && (objects & ~TYPES_SCALAR);

    TRY(lowering_temporary(lowering, &ties->nested));
    lowering_assign(lowering, ties->nested, TYPES_ANY);
    Operator op = {&NESTED, ties, .writes = LANE(ties->nested), .needed_for = LANE(ties->nested)};
    TRY(lowering_add(lowering, op, NULL, 0) && lower_detach(lowering, ties->nested));

    /* The edges of one tail compare by their places in its row, which the store decides. */
    return (is_key || ties->nests_object || add_key(lowering, ties, first)) &&
           add_key(lowering, ties, ties->nested) &&
           (!(ties->nests_object || objects == TYPE_BIT(EDGE)) ||
            add_key(lowering, ties, LANE_OBJECT));
}

Ties *lower_ties(Lowering *lowering) {
    Ties *ties;
    return ALLOCATE_ZEROED(lowering->arena, ties, 1) && add_keys(lowering, ties) ? ties : NULL;
}

LaneSet ties_analyse(const Plan *plan, Ties *ties, LaneSet live) {
    if (!plan->carries_idle_labels) {
        ties->history = live & (plan_label_lanes(plan) | LANE(LANE_PATH) | LANE(LANE_SACK));
        ties->show = ties->history || (live & LANE(LANE_OBJECT));
    }
    return ties_lanes(ties);
}

LaneSet ties_lanes(const Ties *ties) {
    LaneSet lanes = 0;
    VECTOR_EACH(key, &ties->ordering) {
        lanes |= ties->show ? LANE(key->lane) : 0;
    }
    return ties->nests_object || ties->history ? lanes : lanes & ~LANE(ties->nested);
}
