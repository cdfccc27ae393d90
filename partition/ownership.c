#include "partition/ownership.h"

enum {
    ALL_BINS = 1 << 16
};

/* The weight in each bin. A shard's places are cut into bins of equal length. */
typedef struct Histogram {
    Ownership *ownership;
    size_t bins; /* In each shard. */
    double *weights;
} Histogram;

static uint64_t *cuts_of(Ownership *ownership, uint32_t shard) {
    return (uint64_t *)ownership_cuts(ownership, shard);
}

static void find_extents(Ownership *ownership, const WorkRanges *vertices) {
    VECTOR_EACH(range, vertices) {
        uint64_t *cuts = cuts_of(ownership, range->shard);
        cuts[0] = cuts[ownership->ranks] ? SMALLER(cuts[0], range->first) : range->first;
        cuts[ownership->ranks] = LARGER(cuts[ownership->ranks], range->last + 1);
    }
}

static void add_ranges(Histogram *histogram, const WorkRanges *ranges) {
    VECTOR_EACH(range, ranges) {
        const uint64_t *cuts = ownership_cuts(histogram->ownership, range->shard);
        uint64_t begin = LARGER(range->first, cuts[0]);
        uint64_t end = SMALLER(range->last + 1, cuts[histogram->ownership->ranks]);
        if (begin >= end) {
            continue;
        }
        uint64_t extent = cuts[histogram->ownership->ranks] - cuts[0];
        size_t first = (begin - cuts[0]) * histogram->bins / extent;
        size_t after = divide_up((end - cuts[0]) * histogram->bins, extent);
        for (size_t bin = first; bin < after; bin++) {
            histogram->weights[range->shard * histogram->bins + bin] +=
                (double)range->weight / (double)(after - first);
        }
    }
}

/* Walks the bins in the scheme's order, and moves on to the next rank at each share of weight. */
static void cut(const Histogram *histogram, Scheme scheme) {
    Ownership *ownership = histogram->ownership;
    size_t shards = ownership->sharding.shards;
    size_t bins = histogram->bins;
    ASSUME(bins > 0);
    double total = 0;
    for (size_t i = 0; i < shards * bins; i++) {
        total += histogram->weights[i];
    }

    double passed = 0;
    size_t step = 0;
    for (int rank = 1; rank < ownership->ranks; rank++) {
        for (; step < shards * bins && passed < total * rank / ownership->ranks; step++) {
            size_t bin = scheme == SCHEME_HASH ? step : step % shards * bins + step / shards;
            passed += histogram->weights[bin];
        }
        for (uint32_t shard = 0; shard < shards; shard++) {
            size_t taken = scheme == SCHEME_HASH ? SMALLER(step - SMALLER(step, shard * bins), bins)
                                                 : step / shards + (shard < step % shards);
            uint64_t *cuts = cuts_of(ownership, shard);
            cuts[rank] = cuts[0] + (cuts[ownership->ranks] - cuts[0]) * taken / bins;
        }
    }
}

bool ownership_plan(Arena *arena, Sharding sharding, Scheme scheme, const WorkRanges *vertices,
                    const WorkRanges *edges, Ownership *ownership) {
    *ownership = (Ownership){sharding, arena_context(arena)->ranks};
    TRY(ALLOCATE_ZEROED(arena, ownership->cuts, sharding.shards * (size_t)(ownership->ranks + 1)));
    find_extents(ownership, vertices);

    if (ownership->ranks > 1) {
        Histogram histogram = {ownership, divide_up(ALL_BINS, sharding.shards)};
        TRY(ALLOCATE_ZEROED(arena, histogram.weights, histogram.bins * sharding.shards));
        add_ranges(&histogram, vertices);
        add_ranges(&histogram, edges);
        cut(&histogram, scheme);
        arena_release(histogram.weights);
    }
    return ownership_number(arena, ownership);
}

bool ownership_number(Arena *arena, Ownership *ownership) {
    TRY(ALLOCATE(arena, ownership->shifts, ownership->sharding.shards));
    ownership->slots = 0;
    for (uint32_t shard = 0; shard < ownership->sharding.shards; shard++) {
        const uint64_t *cuts = ownership_cuts(ownership, shard);
        ownership->shifts[shard] = ownership->slots - cuts[0];
        ownership->slots += cuts[ownership->ranks] - cuts[0];
    }
    return true;
}
