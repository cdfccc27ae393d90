/* Integers that stand for ids or other values, and compare as they do, on all ranks alike.
 *
 * Longs are their own keys. Anything else is numbered by a distributed sort, after which each rank
 * remembers the values of one stretch of the keys. Everything here is collective. */
#pragma once

#include "base/column.h"
#include "compute/engine.h"

/* The key of a vertex that has no value. */
#define NO_KEY INT64_MAX

typedef enum KeyOrder {
    KEYS_BY_ID,       /* The order of id_compare. */
    KEYS_BY_SPELLING, /* Of ids as text: "10" before "9". */
    KEYS_BY_VALUE,    /* Gremlin's orderability. */
} KeyOrder;

typedef struct SortedDictionary {
    const int64_t *of; /* By owned vertex. */

    uint64_t *starts; /* By rank, the first key that it remembers; NULL for longs. */
    Column values;    /* Of this rank's keys. */
} SortedDictionary;

/* The keys of the ids, which are kept with the projection. */
MUST_CHECK const SortedDictionary *sorted_dictionary_of_ids(Engine *engine, KeyOrder order);

/* The keys of a column by owned vertex, which may be NULL. It must outlive them. */
MUST_CHECK const SortedDictionary *sorted_dictionary_of_values(Engine *engine,
                                                               const Column *column);

/* Replaces the keys in a column of longs by the values that they stand for. */
MUST_CHECK bool sorted_dictionary_restore(Engine *engine, const SortedDictionary *keys,
                                          Column *column);
