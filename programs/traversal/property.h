/* Reads the properties of elements, vertex properties and maps, for row functions that run at the
 * owner. Everything here is local. */
#pragma once

#include "base/compare.h"
#include "programs/traversal/operators/rowwise.h"

/* Whether the value is a vertex, an edge, or a vertex property (which has meta-properties). */
static inline bool value_has_properties(Value value) {
    return value_is_element(value) || value.type == VALUE_VERTEX_PROPERTY;
}

/* The meta-properties of a vertex property, as a map. */
static inline Value property_metas(Value property) {
    return property.length > PROPERTY_METAS && property.items[PROPERTY_METAS].type == VALUE_MAP
               ? property.items[PROPERTY_METAS]
               : (Value){VALUE_MAP};
}

/* What such an object, or a map, has under a key: nothing, a value, or a multi. */
MUST_CHECK static inline bool property_read(const Row *row, Value object, const GraphKey *key,
                                            Value *stored) {
    if (value_is_element(object)) {
        return graph_read(row->graph, object, key, FACET_VALUES, row->arena, stored);
    }
    Value map = object.type == VALUE_VERTEX_PROPERTY ? property_metas(object) : object;
    *stored = map.type == VALUE_MAP ? value_lookup(map, key->name) : ABSENT_VALUE;
    return true;
}

MUST_CHECK static inline bool property_id(const Row *row, Value *id) {
    if (row->object.type == VALUE_VERTEX_PROPERTY) {
        *id = row->object.items[PROPERTY_ID];
        return true;
    }
    return value_is_element(row->object) ? graph_id(row->graph, row->object, row->arena, id)
                                         : row_refuse(row, "an element");
}

MUST_CHECK static inline bool property_label(const Row *row, Value *label) {
    TRY(value_has_properties(row->object) || row_refuse(row, "an element"));
    *label = value_is_element(row->object) ? graph_label(row->graph, row->object)
                                           : row->object.items[PROPERTY_KEY];
    return true;
}

/* The keys that a step reads. If `all`, it also reads all meta-properties, whose keys the schema
 * does not list. */
typedef struct PropertyKeys {
    GraphKeys named;
    bool all;
} PropertyKeys;

/* Declares the keys among `names`, or all if there are none, for the lowering's object. With
 * `objects`, also the ids and meta-properties that property objects need. */
MUST_CHECK bool property_keys_need(Lowering *lowering, const Operand *names, size_t count,
                                   bool objects, PropertyKeys *keys);

/* Appends the properties of the row's object, key by key. */
MUST_CHECK bool property_list(const Row *row, const PropertyKeys *keys, Values *properties);
