/* The types that --type gives to keys, whatever a file says of them. Local unless marked. */
#pragma once

#include "loader/cell.h"

#include <stdatomic.h>

typedef struct KeyType {
    Text key;
    ValueType type;
    atomic_bool is_used;
} KeyType;

typedef VECTOR(KeyType) KeyTypes;

/* The type that a heading or a flag calls `name`, in any case; or VALUE_ABSENT. */
ValueType key_type_named(Text name);

/* Adds KEY:TYPE, or fails with a message for the user. */
MUST_CHECK bool key_types_add(Arena *arena, KeyTypes *types, const char *given);

/* The type of the key, or VALUE_ABSENT. `types` may be NULL. Any thread may call it. */
ValueType key_types_find(const KeyTypes *types, Text key);

/* Collective. Warns of each key that no rank has looked for. */
MUST_CHECK bool key_types_review(Context *context, const KeyTypes *types);

/* Converts a value, or each item of a list or set. `readings` are not 0 if it is a cell, and a cell
 * such as NA becomes absent unless text is wanted. `*fits` is false if anything would be lost. */
MUST_CHECK bool key_type_convert(Arena *arena, ValueType type, CellReadings readings, Value *value,
                                 bool *fits);
