/* Vertices that wait by priority, in buckets of one width that all ranks empty in order.
 *
 * Each thread has a radix heap of the buckets' numbers, so empty buckets cost nothing, however far
 * apart the priorities are. */
#pragma once

#include "compute/checkpoint.h"

enum {
    DIGIT_BITS = 6,
    DIGITS = 11, /* The digits of a bucket's number. */
};

typedef struct __attribute__((packed)) BucketEntry {
    double priority; /* Not negative. */
    VertexIndex vertex;
} BucketEntry;

typedef VECTOR(BucketEntry) BucketEntries;

/* An entry is listed under the highest digit in which its bucket differs from the current one. */
typedef struct RadixHeap {
    uint64_t occupied[DIGITS];
    BucketEntries lists[DIGITS][1 << DIGIT_BITS];
} RadixHeap;

typedef struct Buckets {
    Engine *engine;
    double per_unit; /* Buckets for each unit of priority. */
    uint64_t current;
    RadixHeap *heaps; /* By thread. */
    BucketEntries taken;
} Buckets;

/* Local. */
MUST_CHECK bool buckets_open(Engine *engine, double width, Buckets *buckets);

/* Local. Adds the waiting entries to the checkpoint's state. */
MUST_CHECK bool buckets_keep(Buckets *buckets, Checkpoint *checkpoint);

/* Local, from any thread. The entry must belong in the current bucket or a later one. */
MUST_CHECK static inline bool buckets_add(Buckets *buckets, int thread, BucketEntry entry) {
    uint64_t bucket = (uint64_t)(int64_t)SMALLER(entry.priority * buckets->per_unit, 0x1p62);
    int place = (bit_width((bucket ^ buckets->current) | 1) - 1) / DIGIT_BITS;
    size_t digit = bucket >> (place * DIGIT_BITS) & ((1U << DIGIT_BITS) - 1);
    RadixHeap *heap = &buckets->heaps[thread];
    heap->occupied[place] |= UINT64_C(1) << digit;
    return VECTOR_PUSH(buckets->engine->arena, &heap->lists[place][digit], entry);
}

/* Local. Makes `taken` what is now in the current bucket, and empties that. */
MUST_CHECK bool buckets_take(Buckets *buckets);

/* Local, from any thread. Takes up to `most` of the entries that the thread has added to the
 * current bucket, unless there are so many that other threads should share them. Returns how many
 * it took. */
size_t buckets_take_own(Buckets *buckets, int thread, BucketEntry *entries, size_t most);

/* Collective, and ends a superstep. Advances the current bucket as far as it can without passing an
 * entry of any rank. The new one may be empty. `*empty` says that no rank has any entry. */
MUST_CHECK bool buckets_advance(Buckets *buckets, bool *empty);
