/* Where a traverser stands in an ordered stream: a sequence of numbers, compared like words in a
 * dictionary. The results of a traverser keep its key, or extend it. An empty key is absent, one of
 * a single number is a long, and a longer one is bytes. Everything here is local. */
#pragma once

#include "base/value.h"

int order_key_compare(Value a, Value b);

/* The numbers of `first` and then those of `second`. */
MUST_CHECK bool order_key_join(Arena *arena, Value first, Value second, Value *key);

MUST_CHECK static inline bool order_key_extend(Arena *arena, Value *key, uint64_t number) {
    return order_key_join(arena, *key, value_of_long((int64_t)number), key);
}
