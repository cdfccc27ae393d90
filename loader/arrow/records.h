/* Gremlin's structured values in the two shapes that Arrow has: lists, and maps or structs. Their
 * parts have the names that they have in JSON lines. Elements must be detached. All local. */
#pragma once

#include "base/value.h"

#define VALUE_BIT(type) (1U << (type))

#define TYPES_OF_INTEGERS \
    (VALUE_BIT(VALUE_BYTE) | VALUE_BIT(VALUE_SHORT) | VALUE_BIT(VALUE_INT) | VALUE_BIT(VALUE_LONG))

/* The types that record_simplify makes lists, and those that it makes maps. */
#define TYPES_LIKE_LIST                                                      \
    (VALUE_BIT(VALUE_LIST) | VALUE_BIT(VALUE_SET) | VALUE_BIT(VALUE_MULTI) | \
     VALUE_BIT(VALUE_BAG) | VALUE_BIT(VALUE_TREE))
#define TYPES_LIKE_MAP                                                          \
    (VALUE_BIT(VALUE_MAP) | VALUE_BIT(VALUE_ENTRY) | VALUE_BIT(VALUE_PATH) |    \
     VALUE_BIT(VALUE_GRAPH) | VALUE_BIT(VALUE_VERTEX) | VALUE_BIT(VALUE_EDGE) | \
     VALUE_BIT(VALUE_VERTEX_PROPERTY) | VALUE_BIT(VALUE_PROPERTY))

enum {
    SECONDS_OF_DAY = 24 * 60 * 60,
    MOST_RECORD_PARTS = 6,
    /* Maps with more keys between them are an Arrow map, and not a struct. */
    MOST_RECORD_KEYS = 256,
};

/* Whether the key of a map can name a column. */
static inline bool record_is_key(Value key) {
    return key.type == VALUE_TOKEN || value_is_name(key);
}

/* Whether two keys are equal; `key` satisfies record_is_key. Keys from one step mostly share their
 * text, so pointers are compared first. */
static inline bool record_same_key(Value key, Value other) {
    return key.type == other.type && key.length == other.length &&
           (key.text == other.text || text_equal(value_text(key), value_text(other)));
}

/* An entry, a vertex and an edge always have the same parts. This lists their names, and is absent
 * for any other type. */
Value record_keys(ValueType type);

/* Splits an entry, a vertex or an edge into its parts, and joins them again. */
void record_split(Value record, Value parts[MOST_RECORD_PARTS]);
MUST_CHECK bool record_join(Arena *arena, ValueType type, const Value *parts, Value *record);

/* Makes a value that has items a list or a map. The items stay as they are. */
MUST_CHECK bool record_simplify(Arena *arena, Value *value);

/* How precise a datetime is. Only an import from Arrow makes the first two. */
typedef enum DateDetail {
    DETAIL_DAY,
    DETAIL_TIME,
    DETAIL_ZONE,
} DateDetail;

DateDetail record_date_detail(Value datetime);
