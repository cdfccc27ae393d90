/* Gremlin's enums and named constants. Everything here is local. */
#pragma once

#include "base/value.h"

/* Sets `*value` to what `family.name` stands for, or to an absent value. `family` may be NULL, for
 * a name on its own. An enum is a token that is spelled in full, as in "Order.asc"; aliases such as
 * Order.incr give that spelling too. */
MUST_CHECK bool constant_find(Arena *arena, const char *family, const char *name, Value *value);

typedef bool ConstantVisit(void *closure, const char *family, const char *name);

/* Visits each constant, until a visit fails. The names last as long as the arena. */
MUST_CHECK bool constants_walk(Arena *arena, ConstantVisit *visit, void *closure);
