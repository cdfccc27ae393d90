/* Groups, and a hash table of them for one thread. A group is a record of a packed key and a state.
 * Everything here is local. */
#pragma once

#include "compute/vector/records.h"

enum {
    PARTITION_BITS = 6 /* So many of a hash's highest bits do not choose its slot. */
};

/* What a state has, and how two are combined. */
typedef enum Accumulator {
    ACCUMULATE_NOTHING, /* No state: the keys are made distinct. */
    ACCUMULATE_COUNT,   /* A count, which saturates. The others have that and one more word. */
    ACCUMULATE_INTEGERS,
    ACCUMULATE_REALS,
    ACCUMULATE_GREATEST,
} Accumulator;

/* The first word of a key has this bit set, so that it is never that of an empty slot. */
#define KEY_MARK SIGN_BIT

typedef struct GroupLayout {
    size_t key_width;   /* In words; at least 1. */
    uint64_t key_range; /* If there is one word, it is less than this, without its mark. Otherwise
                           UINT64_MAX. */
    Accumulator accumulator;
    uint64_t seed; /* Of the hash. Groups come out in the order of their hashes, and would crowd
                      together in a table with the same seed. */
} GroupLayout;

static inline size_t group_width(const GroupLayout *layout) {
    return layout->key_width + SMALLER(layout->accumulator, 2U);
}

/* At most a vector of rows. Row `i` has its words at `i * stride` of each array. */
typedef struct GroupInput {
    size_t count;
    const Code *keys;
    size_t key_stride;
    const uint64_t *counts; /* NULL if all are 1. */
    const uint64_t *values;
    size_t state_stride;
} GroupInput;

/* Open addressing. A slot is a record, and is empty if its first word is 0. */
typedef struct GroupTable {
    Code *slots;
    size_t capacity;
    size_t count;
} GroupTable;

/* What one thread needs to accumulate. */
typedef struct GroupScratch {
    bool overflowed;                    /* A sum of integers was too large. */
    uint32_t offsets[MOST_VECTOR_ROWS]; /* Of each row's state. */
} GroupScratch;

ALWAYS_INLINE uint64_t group_hash(const Code *key, size_t width, uint64_t seed) {
    uint64_t hash = seed;
    for (size_t i = 0; i < width; i++) {
        hash = (hash ^ key[i] ^ (key[i] >> 32)) * 0xD6E8FEB86659FD93U;
        hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15U;
    }
    return hash;
}

/* An empty table with at least so many slots. */
MUST_CHECK bool group_table_open(Arena *arena, GroupTable *table, size_t width, size_t slots);

/* The table must have room. */
void group_table_add(GroupTable *table, const GroupLayout *layout, GroupScratch *scratch,
                     const GroupInput *input);

/* Moves the groups to the start of the slots, which are then no table until they are cleared. */
RecordBlock group_table_compact(const GroupTable *table, size_t width);

/* Adds each row to the state at its offset. */
void group_accumulate(const GroupLayout *layout, GroupScratch *scratch, uint64_t *states,
                      const GroupInput *input);
