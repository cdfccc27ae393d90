/* Lists, sets, bags and maps as single values: reading their members, and making new ones. Nothing
 * is copied but the arrays of items. Everything here is local. */
#pragma once

#include "base/compare.h"

static inline bool value_is_collection(Value value) {
    return value.type == VALUE_LIST || value.type == VALUE_SET || value.type == VALUE_BAG;
}

static inline bool value_is_map(Value value) {
    return value.type == VALUE_MAP || value.type == VALUE_TREE;
}

/* Whether it is a collection or a path. */
static inline bool value_is_iterable(Value value) {
    return value_is_collection(value) || value.type == VALUE_PATH;
}

/* The number of members of a collection, a path or a map, where a bag counts each distinct member
 * once. Any other value is its own one member. */
static inline size_t collection_size(Value whole) {
    if (whole.type == VALUE_LIST || whole.type == VALUE_SET) {
        return whole.length;
    }
    return value_is_iterable(whole) || value_is_map(whole) ? whole.length / 2 : 1;
}

/* The member at a place. The members of a map are entries. */
static inline Value collection_member(Value whole, size_t place) {
    if (whole.type == VALUE_LIST || whole.type == VALUE_SET) {
        return whole.items[place];
    }
    return value_is_map(whole)        ? value_of_items(VALUE_ENTRY, &whole.items[2 * place], 2)
           : value_is_iterable(whole) ? whole.items[2 * place]
                                      : whole;
}

/* How often the member at a place occurs: 1, except in a bag. */
static inline uint64_t collection_bulk(Value whole, size_t place) {
    return whole.type == VALUE_BAG ? whole.items[2 * place + 1].word : 1;
}

/* A list of the members, each as often as it counts. */
MUST_CHECK bool collection_to_list(Arena *arena, Value whole, Value *list);

/* A list, set, bag or map that is being made. Members keep the order in which they first came. */
typedef struct Collector {
    ValueType type;
    HashTable index;
    Values items;
} Collector;

static inline Collector collector_of(Arena *arena, ValueType type) {
    return (Collector){type, {arena}};
}

/* A map takes entries, and keeps the last value of a key. */
MUST_CHECK bool collector_add(Collector *collector, Value member, uint64_t bulk);
MUST_CHECK bool collector_add_all(Collector *collector, Value whole);

/* Whether a set or a bag has the member, or a map the key. */
bool collector_has(const Collector *collector, Value member);

static inline Value collector_value(const Collector *collector) {
    return value_of_items(collector->type, collector->items.items, collector->items.count);
}

/* Finds members of a collection by equality, for which 1 is 1.0. It points into the collection. */
typedef struct ValueIndex {
    Value whole;
    HashTable table; /* The distinct hashes of the members. */
    Indexes firsts;  /* For each hash, the place of a member... */
    uint32_t *nexts; /* ...and for each member, that of the next with its hash, or NOT_FOUND. */
} ValueIndex;

MUST_CHECK bool value_index_open(Arena *arena, Value whole, ValueIndex *index);

/* From any thread. */
bool value_index_has(const ValueIndex *index, Value value);
