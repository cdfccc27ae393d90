#include "base/sort.h"

#include <stdlib.h>

enum {
    WIDEST_DIGIT = 11,
    FEW_KEYS = 48,
    PLACED_AT_ONCE = 256,
    CACHED_KEYS = 1 << 15, /* More than these are first split by their highest digit. */
    HIGHEST_DIGIT = 8,
};

static void insertion_sort(uint64_t *keys, uint32_t *payload, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t key = keys[i];
        uint32_t item = payload ? payload[i] : 0;
        size_t at = i;
        for (; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
            if (payload) {
                payload[at] = payload[at - 1];
            }
        }
        keys[at] = key;
        if (payload) {
            payload[at] = item;
        }
    }
}

typedef struct KeyArrays {
    uint64_t *keys;
    uint32_t *payload;
} KeyArrays;

static KeyArrays arrays_from(KeyArrays arrays, size_t start) {
    return (KeyArrays){arrays.keys + start, arrays.payload ? arrays.payload + start : NULL};
}

/* One pass of the radix sort: moves the keys to `to` in the order of a digit. Leaves in `ends`
 * where the keys of each digit end. */
VECTORISED static void distribute(KeyArrays from, KeyArrays to, size_t count, int shift,
                                  uint64_t mask, size_t *restrict ends) {
    memset(ends, 0, (mask + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++) {
        ends[from.keys[i] >> shift & mask]++;
    }
    for (size_t digit = 0, start = 0; digit <= mask; digit++) {
        size_t size = ends[digit];
        ends[digit] = start;
        start += size;
    }
    /* Finding the places and writing to them are separate loops. In one, each look-up would wait
     * until the address of the write before it is known. */
    for (size_t done = 0; done < count; done += PLACED_AT_ONCE) {
        KeyArrays some = arrays_from(from, done);
        size_t size = SMALLER(count - done, PLACED_AT_ONCE);
        size_t places[PLACED_AT_ONCE];
        for (size_t i = 0; i < size; i++) {
            places[i] = ends[some.keys[i] >> shift & mask]++;
        }
        for (size_t i = 0; i < size; i++) {
            to.keys[places[i]] = some.keys[i];
        }
        for (size_t i = 0; some.payload && i < size; i++) {
            to.payload[places[i]] = some.payload[i];
        }
    }
}

/* Sorts by the `varying` bits, from the lowest digit up. The result is left in `goal`, which is
 * either `from` or `to`. */
static void sort_upwards(KeyArrays from, KeyArrays to, KeyArrays goal, size_t count,
                         uint64_t varying) {
    if (count <= FEW_KEYS) {
        insertion_sort(from.keys, from.payload, count);
        varying = 0;
    }
    size_t ends[1 << WIDEST_DIGIT];
    while (varying) {
        int shift = __builtin_ctzll(varying);
        uint64_t bits = (uint64_t)bit_width(varying >> shift);
        uint64_t passes = divide_up(bits, (uint64_t)SMALLER(WIDEST_DIGIT, bit_width(count)));
        ASSUME(passes > 0);
        uint64_t mask = (UINT64_C(1) << divide_up(bits, passes)) - 1;
        distribute(from, to, count, shift, mask, ends);
        varying &= ~(mask << shift);
        KeyArrays emptied = from;
        from = to;
        to = emptied;
    }
    if (from.keys != goal.keys) {
        memcpy(goal.keys, from.keys, count * sizeof *goal.keys);
        if (goal.payload) {
            memcpy(goal.payload, from.payload, count * sizeof *goal.payload);
        }
    }
}

static void sort_arrays(KeyArrays from, KeyArrays to, KeyArrays goal, size_t count,
                        uint64_t varying) {
    int shift = bit_width(varying) - HIGHEST_DIGIT;
    if (count <= CACHED_KEYS || shift <= 0) {
        sort_upwards(from, to, goal, count, varying);
        return;
    }
    size_t ends[1 << HIGHEST_DIGIT];
    distribute(from, to, count, shift, LENGTH(ends) - 1, ends);
    for (size_t digit = 0, start = 0; digit < LENGTH(ends); start = ends[digit++]) {
        sort_arrays(arrays_from(to, start), arrays_from(from, start), arrays_from(goal, start),
                    ends[digit] - start, varying & ((UINT64_C(1) << shift) - 1));
    }
}

/* The bits in which keys differ; none if they are in order already. */
static uint64_t unsorted_bits(const uint64_t *keys, size_t count) {
    uint64_t varying = 0;
    bool descends = false;
    for (size_t i = 1; i < count; i++) {
        varying |= keys[i] ^ keys[0];
        descends |= keys[i] < keys[i - 1];
    }
    return descends ? varying : 0;
}

bool sort_keys(Arena *scratch, uint64_t *keys, uint32_t *payload, size_t count) {
    if (count <= FEW_KEYS) {
        insertion_sort(keys, payload, count);
        return true;
    }
    uint64_t varying = unsorted_bits(keys, count);
    if (!varying) {
        return true;
    }
    KeyArrays spare = {0};
    TRY(ALLOCATE(scratch, spare.keys, count));
    TRY(!payload || ALLOCATE(scratch, spare.payload, count));

    KeyArrays given = {keys, payload};
    sort_arrays(given, spare, given, count, varying);
    arena_release(spare.keys);
    arena_release(spare.payload);
    return true;
}

typedef struct IndexOrder {
    SortOrder *order;
    const void *items;
} IndexOrder;

static int compare_indexes(const void *first, const void *second, void *data) {
    const IndexOrder *ordering = data;
    uint32_t a = *(const uint32_t *)first;
    uint32_t b = *(const uint32_t *)second;
    int order = ordering->order(ordering->items, a, b);
    return order ? order : COMPARE(a, b);
}

void sort_indexes(uint32_t *indexes, size_t count, SortOrder *order, const void *items) {
    if (count > 1) {
        qsort_r(indexes, count, sizeof *indexes, compare_indexes, &(IndexOrder){order, items});
    }
}

uint32_t *sort_identity(Arena *arena, size_t count) {
    uint32_t *indexes = NULL;
    if (count > UINT32_MAX) {
        fail(arena_context(arena), ERROR_LIMIT,
             "one rank would sort more than 4 billion items at once; add ranks or shards");
    } else if (ALLOCATE(arena, indexes, count)) {
        for (size_t i = 0; i < count; i++) {
            indexes[i] = (uint32_t)i;
        }
    }
    return indexes;
}

int sort_order_of_texts(const void *texts, uint32_t a, uint32_t b) {
    return text_compare(((const Text *)texts)[a], ((const Text *)texts)[b]);
}
