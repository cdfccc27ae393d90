/* Sorting, by one thread. Both sorts are stable. */
#pragma once

#include "base/arena.h"

/* Radix sort of `keys`, with `payload` (or NULL) moved alongside. It skips the bits in which no two
 * keys differ, and borrows as much memory again from `scratch`. */
MUST_CHECK bool sort_keys(Arena *scratch, uint64_t *keys, uint32_t *payload, size_t count);

/* Negative, zero or positive as item `a` comes before, with or after item `b`. */
typedef int SortOrder(const void *items, uint32_t a, uint32_t b);

/* The SortOrder of an array of Text, by bytes. */
int sort_order_of_texts(const void *texts, uint32_t a, uint32_t b);

/* Sorts the numbers of items by comparing the items. Ties keep the order of their numbers. */
void sort_indexes(uint32_t *indexes, size_t count, SortOrder *order, const void *items);

/* The numbers 0 to count - 1, to be sorted. */
MUST_CHECK uint32_t *sort_identity(Arena *arena, size_t count);

/* Words that sort as the signed integer or the double does. NaN comes last. */
static inline uint64_t sort_key_of_integer(int64_t number) {
    return (uint64_t)number ^ (UINT64_C(1) << 63);
}

static inline uint64_t sort_key_of_real(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    if (number != number) {
        return UINT64_MAX;
    }
    return bits >> 63 ? ~bits : bits | (UINT64_C(1) << 63);
}

/* How many of the ascending `words` are at most `word`. */
static inline size_t sorted_count_through(const uint64_t *words, size_t count, uint64_t word) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (words[middle] <= word) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}
