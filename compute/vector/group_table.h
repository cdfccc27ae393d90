/* Groups, and a hash table of them for one thread. A group is a record of a packed key and a state.
 * Everything here is local. */
#pragma once

#include "compute/vector/records.h"

enum {
    /* The highest bits of a hash, which choose a group's partition and not its slot. */
    PARTITION_BITS = 6
};

/* What a group's aggregate state holds, and how two states are combined. */
typedef enum Accumulator {
    ACCUMULATE_NOTHING, /* No state: the keys are made distinct. */
    /* A saturating count. The accumulators below have a count and one more word. */
    ACCUMULATE_COUNT,
    ACCUMULATE_INTEGERS,
    ACCUMULATE_REALS,
    ACCUMULATE_GREATEST,
} Accumulator;

/* The first word of a key has this bit set, so that it is never that of an empty slot. */
#define KEY_MARK SIGN_BIT

typedef struct GroupLayout {
    size_t key_width; /* In words; at least 1. */
    /* An exclusive upper bound on keys of one word, without KEY_MARK. UINT64_MAX for wider keys. */
    uint64_t key_range;
    Accumulator accumulator;
    /* The hash seed. Groups are listed in the order of their hashes, so they would cluster in a
     * second table with the same seed. */
    uint64_t seed;
} GroupLayout;

static inline size_t group_width(const GroupLayout *layout) {
    return layout->key_width + SMALLER(layout->accumulator, 2U);
}

/* At most a vector of rows. Row `i` has its words at `i * stride` of each array. */
typedef struct GroupInput {
    size_t count;
    const Code *keys;
    size_t key_stride;
    const uint64_t *counts; /* The bulk of each row; NULL if all are 1. */
    const uint64_t *values;
    size_t state_stride;
} GroupInput;

/* Open addressing. A slot is a record, and is empty if its first word is 0. */
typedef struct GroupTable {
    Code *slots;
    size_t capacity;
    size_t count;
} GroupTable;

/* One thread's working memory for group_accumulate. */
typedef struct GroupScratch {
    bool overflowed;                    /* A sum of integers was too large. */
    uint32_t offsets[MOST_VECTOR_ROWS]; /* Where each row's state lies, in words. */
} GroupScratch;

ALWAYS_INLINE uint64_t group_hash(const Code *key, size_t width, uint64_t seed) {
    uint64_t hash = seed;
    for (size_t i = 0; i < width; i++) {
        hash = (hash ^ key[i] ^ (key[i] >> 32)) * 0xD6E8FEB86659FD93U;
        hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15U;
    }
    return hash;
}

/* Makes an empty table with at least `slots` slots of `width` words. */
MUST_CHECK bool group_table_open(Arena *arena, GroupTable *table, size_t width, size_t slots);

/* Aggregates rows into the table. It never grows, so the caller must have made room. */
void group_table_add(GroupTable *table, const GroupLayout *layout, GroupScratch *scratch,
                     const GroupInput *input);

/* Moves the groups to the start of the slots, and returns them. The table is unusable until its
 * slots are cleared. */
RecordBlock group_table_compact(const GroupTable *table, size_t width);

/* Adds row `i` to the state at `states + scratch->offsets[i]`. */
void group_accumulate(const GroupLayout *layout, GroupScratch *scratch, uint64_t *states,
                      const GroupInput *input);
