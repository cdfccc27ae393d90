/* Aggregation by key on one rank, by all its threads. Everything here is local.
 *
 * A group is a record of a packed key and a state. Each thread first aggregates in a hash table
 * that fits its cache, and empties that into partitions by hash, which are then merged in parallel.
 * If the keys lie in a range that is small beside the rows, a thread changes to an array by key. */
#pragma once

#include "compute/vector/records.h"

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

typedef struct Grouping Grouping;

MUST_CHECK Grouping *grouping_open(Arena *arena, GroupLayout layout);

/* From any thread, each with its own `worker` below the number of threads. */
MUST_CHECK bool grouping_add(Grouping *grouping, const GroupInput *input, size_t worker);

/* Adds groups that another grouping has made, on all threads. */
MUST_CHECK bool grouping_add_groups(Grouping *grouping, const RecordBlocks *groups);

/* Appends the groups. Unless `merged` is set, one key may have several records, which saves work if
 * they are to be merged elsewhere. `*overflowed` is set if a sum of integers was too large. */
MUST_CHECK bool grouping_finish(Grouping *grouping, bool merged, RecordBlocks *groups,
                                bool *overflowed);

uint64_t group_hash(const Code *key, size_t width);
