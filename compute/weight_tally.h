/* Sums the weights of a few rows by the labels of their neighbours, for one thread. It is a hash
 * table that is cut to the size of each sum, so that most stay in the first cache. All is local. */
#pragma once

#include "compute/weighted_graph.h"

enum {
    TALLY_LEAST_BITS = 10,
    TALLY_SPARSENESS = 4,         /* Slots for each entry. */
    TALLY_DIRECT_LABELS = 1 << 14 /* So many labels need no hash to stay in a cache. */
};

/* Between sums all slots are empty. Begin with `WeightTally tally = {arena}`. */
typedef struct WeightTally {
    _Alignas(8) Arena *arena;
    uint32_t *labels; /* By slot; NOT_FOUND in an empty one. */
    uint64_t *weights;
    size_t capacity;
    uint32_t *used; /* The slots that are in use. */
    size_t count;

    uint32_t multiplier;
    uint32_t shift;
    uint32_t mask;
    char padding[68]; /* It keeps the tallies of two threads off one cache line. */
} WeightTally;

/* One for each thread. */
MUST_CHECK WeightTally *weight_tallies_open(Arena *arena);

MUST_CHECK bool weight_tally_grow(WeightTally *tally, size_t capacity);

/* Begins a sum of so many entries, whose labels are below `labels`. */
MUST_CHECK static inline bool weight_tally_begin(WeightTally *tally, uint64_t entries,
                                                 uint32_t labels) {
    int bits = LARGER(TALLY_LEAST_BITS, bit_width(entries * TALLY_SPARSENESS));
    bool is_direct = labels <= LARGER(UINT64_C(1) << bits, TALLY_DIRECT_LABELS);
    size_t slots = is_direct ? labels : UINT64_C(1) << bits;
    tally->multiplier = is_direct ? 1 : 0x9E3779B1U;
    tally->shift = is_direct ? 0 : (uint32_t)(32 - bits);
    tally->mask = (uint32_t)(slots - 1);
    tally->count = 0;
    return slots <= tally->capacity || weight_tally_grow(tally, slots);
}

ALWAYS_INLINE uint32_t weight_tally_slot(const WeightTally *tally, uint32_t label) {
    uint32_t slot = label * tally->multiplier >> tally->shift;
    /* One branch, which is rarely taken: the slot is neither the label's nor empty. */
    while (__builtin_expect(SMALLER(tally->labels[slot] ^ label, ~tally->labels[slot]) != 0, 0)) {
        slot = (slot + 1) & tally->mask;
    }
    return slot;
}

ALWAYS_INLINE void weight_tally_add(WeightTally *tally, uint32_t label, uint64_t weight) {
    uint32_t slot = weight_tally_slot(tally, label);
    tally->used[tally->count] = slot;
    tally->count += tally->labels[slot] == NOT_FOUND;
    tally->labels[slot] = label;
    tally->weights[slot] += weight;
}

/* Adds the row of an owned vertex. `labels` is by local vertex. It prefetches the labels of later
 * entries, past the end of the row too if the caller `reads_on` there. */
ALWAYS_INLINE void weight_tally_add_row(WeightTally *tally, const WeightedGraph *graph,
                                        VertexIndex vertex, const uint32_t *labels, bool reads_on) {
    WeightTally copy = *tally; /* Unlike the original, it can stay in registers. */
    const VertexIndex *neighbours = graph->neighbours;
    const uint64_t *weights = graph->weights;
    EdgeRange row = graph->rows[vertex];
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        EdgeIndex ahead =
            reads_on ? edge + ROW_LOOK_AHEAD : SMALLER(edge + ROW_LOOK_AHEAD, row.end - 1);
        __builtin_prefetch(&labels[neighbours[ahead]]);
        weight_tally_add(&copy, labels[neighbours[edge]], weights ? weights[edge] : 1);
    }
    tally->count = copy.count;
}

typedef struct TallyEntry {
    uint32_t label;
    uint64_t weight;
} TallyEntry;

/* Takes out one of the `count` sums. All must be taken before the next sum begins. */
ALWAYS_INLINE TallyEntry weight_tally_take(const WeightTally *tally, size_t index) {
    uint32_t slot = tally->used[index];
    TallyEntry entry = {tally->labels[slot], tally->weights[slot]};
    tally->labels[slot] = NOT_FOUND;
    tally->weights[slot] = 0;
    return entry;
}
