/* The types that UQL can declare for a key, and which values they take. Everything is local. */
#pragma once

#include "store/schema.h"

typedef struct DeclaredType {
    const char *name;
    ValueType stored;
    int64_t smallest; /* Of an integer. */
    uint64_t largest;
} DeclaredType;

/* The type of that name, or NULL. */
const DeclaredType *declared_type(const char *name);

/* The type declared for a key, or NULL. `key` may be NULL. */
const DeclaredType *schema_declared(const Key *key);

/* "int32, uint32, …", for messages. */
extern const char DECLARED_TYPE_NAMES[];

/* Converts `*value`, or each value of a multi, to the declared type. A number converts if it keeps
 * its value, but for rounding to a float; a datetime may be given as text. `*fits` says whether all
 * did. Null fits any type. */
MUST_CHECK bool declared_convert(Arena *arena, const DeclaredType *type, Value *value, bool *fits);
