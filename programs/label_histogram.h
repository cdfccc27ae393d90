/* Finds the most frequent label among the votes that one vertex gets. Everything here is local. */
#pragma once

#include "base/hash_table.h"

/* One for each thread. Begin with `LabelHistogram histogram = {arena}`. */
typedef struct LabelHistogram {
    Arena *arena;
    size_t capacity; /* In votes. */
    int64_t *labels; /* The caller fills in the label of each vote, and any weight. */
    double *weights; /* Finite, and not negative. */

    HashSlot *slots;
    uint64_t *tallies;
    char padding[128];
} LabelHistogram;

/* Makes room for `count` votes. */
MUST_CHECK bool label_histogram_reserve(LabelHistogram *histogram, size_t count);

/* The label with the most of the first `count` votes, and of several the smallest. There is at
 * least one. The result does not depend on their order, even if they are `weighted`. */
int64_t label_histogram_count(const LabelHistogram *histogram, size_t count, bool weighted);

/* The label that is ahead so far. */
typedef struct BestLabel {
    int64_t label;
    uint64_t tally;
} BestLabel;

ALWAYS_INLINE void label_histogram_keep_best(BestLabel *best, int64_t label, uint64_t tally) {
    bool wins = (tally > best->tally) | ((tally == best->tally) & (label < best->label));
    best->label = wins ? label : best->label;
    best->tally = wins ? tally : best->tally;
}

ALWAYS_INLINE uint64_t label_histogram_votes_for(const int64_t *labels, size_t count,
                                                 int64_t label) {
    uint64_t votes = 0;
    for (size_t i = 0; i < count; i++) {
        votes += labels[i] == label;
    }
    return votes;
}
