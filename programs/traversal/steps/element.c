/* Steps that read an element: its id, its label and its properties. */
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/property.h"
#include "programs/traversal/steps/families.h"

static bool need_ids(Lowering *lowering, const Step *step, const void **settings) {
    (void)step;
    (void)settings;
    graph_need_ids(lowering->graph, lowering_types(lowering));
    return true;
}

static bool check_keyed(const Row *row) {
    return value_has_properties(row->object) || row->object.type == VALUE_MAP ||
           row_refuse(row, "an element or a map");
}

static bool give_values(const Row *row, Values *results) {
    const PropertyKeys *keys = row->settings;
    TRY(check_keyed(row));
    if (keys->all && !value_is_element(row->object)) {
        Value map = row->object.type == VALUE_MAP ? row->object : property_metas(row->object);
        for (size_t i = 1; i < map.length; i += 2) {
            TRY(VECTOR_PUSH(row->arena, results, map.items[i]));
        }
        return true;
    }
    VECTOR_EACH(key, &keys->named) {
        Value stored;
        const Value *values;
        TRY(property_read(row, row->object, *key, &stored));
        for (size_t i = 0, count = value_each(&stored, &values); i < count; i++) {
            TRY(VECTOR_PUSH(row->arena, results, values[i]));
        }
    }
    return true;
}

static bool give_value(const Row *row, Value *result) {
    const GraphKey *key = row->settings;
    TRY(check_keyed(row) && property_read(row, row->object, key, result));
    if (result->type == VALUE_ABSENT && row->object.type == VALUE_MAP && step_is(row->step, "by")) {
        *result = NULL_VALUE; /* As in TinkerPop, by() drops only elements that lack the key. */
    }
    return result->type != VALUE_MULTI || row_fail(row,
                                                   "the vertex has several values of \"%s\"; say "
                                                   "which, as in values(\"%s\").order().limit(1)",
                                                   key->name.text, key->name.text);
}

static bool lower_values(Lowering *lowering, Step *step) {
    PropertyKeys *keys;
    TypeSet objects = lowering_types(lowering);
    TypeSet types = 0;
    TRY(ALLOCATE(lowering->arena, keys, 1) && lower_to_owner(lowering, lowering->object));
    TRY(property_keys_need(lowering, step->operands.items, step->operands.count, false, keys));
    VECTOR_EACH(key, &keys->named) {
        types |= graph_key_types(lowering->graph, objects, (*key)->name.text);
    }
    bool single =
        step_is(step, "by") || (step->operands.count == 1 && keys->named.count == 1 &&
                                !(types & TYPE_BIT(MULTI)) && !lowering->graph->is_edited);
    types = objects & ~TYPES_ELEMENT     ? TYPES_ANY
            : lowering->graph->is_edited ? TYPES_STORED
                                         : types & ~TYPE_BIT(MULTI);
    if (!single) {
        return lower_expand(lowering, give_values, keys, 0, types);
    }
    const GraphKey *key = keys->named.items[0];
    return lowering_can_read(lowering, key) ? lower_read(lowering, key, types)
                                            : lower_map(lowering, give_value, key, 0, types);
}

static bool give_properties(const Row *row, Values *results) {
    return property_list(row, row->settings, results);
}

/* A step that goes between an element and its properties leaves the row at their owner. */
static bool lower_properties(Lowering *lowering, Step *step) {
    PropertyKeys *keys;
    TypeSet objects = lowering_types(lowering);
    TRY(ALLOCATE(lowering->arena, keys, 1) && lower_to_owner(lowering, lowering->object));
    TRY(property_keys_need(lowering, step->operands.items, step->operands.count, true, keys));
    TRY(lower_expand(lowering, give_properties, keys, 0,
                     (objects & TYPE_BIT(VERTEX) ? TYPE_BIT(VERTEX_PROPERTY) : 0) |
                         (objects & ~TYPE_BIT(VERTEX) ? TYPE_BIT(PROPERTY) : 0)));
    lowering->stream.owned |= LANE(lowering->object);
    return true;
}

static bool give_item(const Row *row, PropertyItem item, Value *result) {
    TRY(value_is_property(row->object) || row_refuse(row, "a property"));
    *result = row->object.items[item];
    return true;
}

static bool give_property_key(const Row *row, Value *result) {
    return give_item(row, PROPERTY_KEY, result);
}

static bool give_property_value(const Row *row, Value *result) {
    return give_item(row, PROPERTY_VALUE, result);
}

static bool give_element(const Row *row, Value *result) {
    return give_item(row, PROPERTY_ELEMENT, result);
}

static bool lower_element(Lowering *lowering, Step *step) {
    (void)step;
    TypeSet objects = lowering_types(lowering);
    LaneSet owned = lowering->stream.owned & LANE(lowering->object);
    TRY(lower_map(
        lowering, give_element, NULL, 0,
        (objects & TYPE_BIT(VERTEX_PROPERTY) ? TYPE_BIT(VERTEX) : 0) |
            (objects & TYPE_BIT(PROPERTY) ? TYPE_BIT(EDGE) | TYPE_BIT(VERTEX_PROPERTY) : 0)));
    lowering->stream.owned |= owned;
    lowering->stream.repeats = true;
    return true;
}

const StepKind ELEMENT_STEPS[] = {
    {"id", "", NULL, "an element's id", STEP_AT_OWNER, TYPES_SCALAR, .map = property_id,
     .prepare = need_ids},
    {"label", "", NULL, "its label", STEP_AT_OWNER, TYPE_BIT(STRING), .map = property_label},
    {"values", "string/null*", NULL, "the values of its properties, or of those keys",
     STEP_AT_OWNER | STEP_SEARCHES, .lower = lower_values},
    {"by", "string", NULL, "the one value of a key", STEP_AT_OWNER | STEP_SEARCHES | STEP_HIDDEN,
     .lower = lower_values},
    {"properties", "string/null*", NULL, "its properties, or those with the keys",
     STEP_AT_OWNER | STEP_SEARCHES, .lower = lower_properties},
    {"key", "", NULL, "a property's key", .yields = TYPE_BIT(STRING), .map = give_property_key},
    {"value", "", NULL, "its value", .yields = TYPES_STORED, .map = give_property_value},
    {"element", "", NULL, "the element that has it", .lower = lower_element},
    {NULL},
};
