#include "compute/ordering.h"

enum {
    FEWEST_FOR_RADIX = 16
};

typedef struct Sorting {
    Ordering ordering;
    const Batch *batch;
} Sorting;

static int compare_rows(const void *items, uint32_t a, uint32_t b) {
    const Sorting *sorting = items;
    return ordering_compare(&sorting->ordering, sorting->batch, a, sorting->batch, b);
}

/* Makes radix keys of a lane. Returns false unless it holds only integers, or only reals of one
 * type. */
static bool make_keys(const SortKey *key, const Batch *batch, const uint32_t *rows, size_t count,
                      uint64_t *keys) {
    TRY(batch->filled & LANE(key->lane));
    const Value *values = batch->lanes[key->lane];
    Value first = values[rows[0]];
    bool real = value_is_real(first);
    uint64_t flip = key->descending ? UINT64_MAX : 0;
    for (size_t i = 0; i < count; i++) {
        Value value = values[rows[i]];
        TRY(real ? value.type == first.type : value_is_integer(value));
        keys[i] =
            flip ^ (real ? sort_key_of_real(value.real + 0.0) : sort_key_of_integer(value.integer));
    }
    return true;
}

/* Radix sorts by the first key if that is numeric, and then each run of ties by the other keys.
 * `keys` is scratch. */
static bool sort_rows(Ordering ordering, const Batch *batch, uint32_t *rows, uint64_t *keys,
                      size_t count) {
    if (count < 2 || ordering.count == 0) {
        return true;
    }
    if (count < FEWEST_FOR_RADIX || !make_keys(ordering.items, batch, rows, count, keys)) {
        sort_indexes(rows, count, compare_rows, &(Sorting){ordering, batch});
        return true;
    }

    Ordering others = {ordering.items + 1, ordering.count - 1};
    TRY(sort_keys(batch->arena, keys, rows, count));
    for (size_t begin = 0, end = 0; others.count && begin < count; begin = end) {
        while (end < count && keys[end] == keys[begin]) {
            end++;
        }
        TRY(sort_rows(others, batch, rows + begin, keys + begin, end - begin));
    }
    return true;
}

uint32_t *ordering_sort(const Ordering *ordering, const Batch *batch) {
    uint32_t *rows = sort_identity(batch->arena, batch->count);
    uint64_t *keys;
    if (!rows || !ALLOCATE(batch->arena, keys, batch->count) ||
        !sort_rows(*ordering, batch, rows, keys, batch->count)) {
        return NULL;
    }
    arena_release(keys);
    return rows;
}
