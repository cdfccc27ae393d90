#include "compute/ordering.h"

typedef struct Sorting {
    Ordering ordering;
    const Batch *batch;
} Sorting;

static int compare_rows(const void *items, uint32_t a, uint32_t b) {
    const Sorting *sorting = items;
    return ordering_compare(&sorting->ordering, sorting->batch, a, sorting->batch, b);
}

/* False unless the lane holds only integers, or only reals. */
static bool make_keys(const SortKey *key, const Batch *batch, const uint32_t *rows,
                      uint64_t *keys) {
    TRY(batch->filled & LANE(key->lane));
    const Value *values = batch->lanes[key->lane];
    bool real = value_is_real(values[0]);
    uint64_t flip = key->descending ? UINT64_MAX : 0;
    for (size_t i = 0; i < batch->count; i++) {
        Value value = values[rows[i]];
        TRY(real ? value.type == values[0].type : value_is_integer(value));
        keys[i] =
            flip ^ (real ? sort_key_of_real(value.real + 0.0) : sort_key_of_integer(value.integer));
    }
    return true;
}

/* Radix sorts by each key from the last to the first, and compares rows if any is not numeric. */
static bool sort_rows(const Ordering *ordering, const Batch *batch, uint32_t *rows) {
    uint64_t *keys;
    TRY(ALLOCATE(batch->arena, keys, batch->count));
    for (size_t i = ordering->count; i-- > 0;) {
        if (!make_keys(&ordering->items[i], batch, rows, keys)) {
            for (uint32_t row = 0; row < batch->count; row++) {
                rows[row] = row;
            }
            sort_indexes(rows, batch->count, compare_rows, &(Sorting){*ordering, batch});
            break;
        }
        TRY(sort_keys(batch->arena, keys, rows, batch->count));
    }
    arena_release(keys);
    return true;
}

uint32_t *ordering_sort(const Ordering *ordering, const Batch *batch) {
    uint32_t *rows = sort_identity(batch->arena, batch->count);
    return rows && (batch->count < 2 || sort_rows(ordering, batch, rows)) ? rows : NULL;
}
