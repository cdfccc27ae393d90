#include "programs/label_histogram.h"

#include <float.h>
#include <math.h>

enum {
    FEW_VOTES = 16 /* For up to so many votes, comparing all pairs is quicker than hashing. */
};

static int slot_bits(size_t count) {
    return bit_width(count * 3);
}

bool label_histogram_reserve(LabelHistogram *histogram, size_t count) {
    if (count <= histogram->capacity) {
        return true;
    }
    Arena *arena = histogram->arena;
    arena_clear(arena);
    histogram->capacity = count * 2;
    return ALLOCATE(arena, histogram->labels, histogram->capacity) &&
           ALLOCATE(arena, histogram->weights, histogram->capacity) &&
           ALLOCATE(arena, histogram->tallies, histogram->capacity) &&
           ALLOCATE(arena, histogram->slots, (size_t)1 << slot_bits(histogram->capacity));
}

/* Weights are added as integers, each being multiplied by two to the power of `shift`. */
ALWAYS_INLINE int64_t count_by_hashing(const LabelHistogram *histogram, size_t count, bool weighted,
                                       int shift) {
    int bits = slot_bits(count);
    HashTable table = {NULL, histogram->slots, (size_t)1 << bits, 64 - bits};
    uint64_t *tallies = histogram->tallies;
    BestLabel best = {INT64_MAX};
    memset(table.slots, 0, table.capacity * sizeof *table.slots);
    for (size_t i = 0; i < count; i++) {
        int64_t label = histogram->labels[i];
        uint64_t vote = weighted ? (uint64_t)ldexp(histogram->weights[i], shift) : 1;
        HashSlot *slot = hash_table_probe(&table, (uint64_t)label, NULL, NULL);
        uint32_t after = slot->after ? slot->after : (uint32_t)i + 1;
        *slot = (HashSlot){(uint64_t)label, after};
        tallies[i] = 0;
        label_histogram_keep_best(&best, label, tallies[after - 1] += vote);
    }
    return best.label;
}

/* Adds the weights in fixed point. Sums of reals would round differently in another order, and so
 * break ties by chance. */
static int64_t count_weighted(const LabelHistogram *histogram, size_t count) {
    double heaviest = DBL_TRUE_MIN;
    for (size_t i = 0; i < count; i++) {
        heaviest = LARGER(heaviest, histogram->weights[i]);
    }
    return count_by_hashing(histogram, count, true, 62 - bit_width(count) - ilogb(heaviest));
}

VECTORISED int64_t label_histogram_count(const LabelHistogram *histogram, size_t count,
                                         bool weighted) {
    const int64_t *labels = histogram->labels;
    if (weighted) {
        return count_weighted(histogram, count);
    }

    /* After a few rounds most vertices see a majority, which one of three votes likely belongs to.
     */
    int64_t likely = labels[0] == labels[count / 2] ? labels[0] : labels[count - 1];
    if (label_histogram_votes_for(labels, count, likely) * 2 > count) {
        return likely;
    }
    if (count > FEW_VOTES) {
        return count_by_hashing(histogram, count, false, 0);
    }
    BestLabel best = {INT64_MAX};
    for (size_t i = 0; i < count; i++) {
        label_histogram_keep_best(&best, labels[i],
                                  label_histogram_votes_for(labels, count, labels[i]));
    }
    return best.label;
}
