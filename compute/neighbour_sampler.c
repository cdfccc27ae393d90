#include "compute/neighbour_sampler.h"

enum {
    SHORT_ROW = 32 /* Reading so many slots costs less than looking up the keys of a few. */
};

static uint32_t filter_bits(VertexHandle vertex) {
    uint64_t hash = hash_mix(vertex + 1);
    return 1U << (hash & 31) | 1U << (hash >> 5 & 31) | 1U << (hash >> 10 & 31);
}

EdgeIndex neighbour_sampler_find(const NeighbourSampler *sampler, EdgeRange row,
                                 VertexHandle sought) {
    const SamplerSlot *slots = sampler->slots;
    if (~slots[neighbour_sampler_filter_slot(row, sought)].filter & filter_bits(sought)) {
        return NO_NEIGHBOUR;
    }
    VertexIndex vertex = mirrors_find(sampler->mirrors, sought);
    while (vertex != NOT_FOUND && row.end - row.begin > SHORT_ROW) {
        EdgeIndex middle = row.begin + (row.end - row.begin) / 2;
        bool is_before = sampler->keys[vertex] < sampler->keys[slots[middle].neighbour];
        row = is_before ? (EdgeRange){row.begin, middle} : (EdgeRange){middle, row.end};
    }
    for (EdgeIndex edge = row.begin; vertex != NOT_FOUND && edge < row.end; edge++) {
        if (slots[edge].neighbour == vertex) {
            return edge;
        }
    }
    return NO_NEIGHBOUR;
}

static size_t next_heavy(const double *weights, size_t from, size_t count, double mean) {
    while (from < count && weights[from] <= mean) {
        from++;
    }
    return from;
}

/* Goes through the light slots in order, and fills each from the first heavy one. When that has
 * become light itself, it is filled from the next. A slot that rounding leaves over is its own
 * alias. */
static void pair_slots(SamplerSlot *slots, const double *weights, size_t count, double mean) {
    size_t heavy = next_heavy(weights, 0, count, mean);
    double left = heavy < count ? weights[heavy] : 0;
    for (size_t light = 0; light < count && heavy < count; light++) {
        size_t filled = light;
        double weight = weights[light];
        while (weight < mean && heavy < count) {
            slots[filled].alias = slots[heavy].neighbour;
            slots[filled].threshold = (uint32_t)(LARGER(weight, 0) / mean * UINT32_MAX);
            weight = left -= mean - weight;
            if (left < mean) {
                filled = heavy;
                heavy = next_heavy(weights, heavy + 1, count, mean);
                left = heavy < count ? weights[heavy] : 0;
            }
        }
    }
}

typedef struct Filling {
    const NeighbourSampler *sampler;
    const VertexIndex *neighbours;
} Filling;

static void fill_row(const Filling *filling, VertexIndex vertex) {
    const NeighbourSampler *sampler = filling->sampler;
    EdgeRange row = neighbour_sampler_row(sampler, vertex);
    double largest = 0;
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        sampler->slots[edge] = (SamplerSlot){filling->neighbours[edge], filling->neighbours[edge]};
        largest = LARGER(largest, sampler->weights[edge]);
    }
    double total = 0;
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        VertexHandle handle = mirrors_handle(sampler->mirrors, filling->neighbours[edge]);
        sampler->slots[neighbour_sampler_filter_slot(row, handle)].filter |= filter_bits(handle);
        sampler->weights[edge] /= largest;
        total += sampler->weights[edge];
    }
    sampler->totals[vertex] = total;
    size_t count = row.end - row.begin;
    pair_slots(sampler->slots + row.begin, sampler->weights + row.begin, count,
               total / (double)LARGER(count, 1));
}

static bool fill_rows(void *filling, Visit visit) {
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        fill_row(filling, (VertexIndex)vertex);
    }
    return true;
}

bool neighbour_sampler_open(Engine *engine, const EdgeSelection *selection, const int64_t *keys,
                            NeighbourSampler *sampler) {
    VertexIndex owned = engine->projection->owned;
    NeighbourSets sets;
    TRY(neighbour_sets_build_weighted(engine, selection, keys, &sets));
    *sampler = (NeighbourSampler){&engine->projection->mirrors, keys, sets.starts,
                                  .weights = sets.weights};
    TRY(ALLOCATE(engine->arena, sampler->slots, sets.starts[owned]) &&
        ALLOCATE(engine->arena, sampler->totals, owned));
    TRY(engine_visit_rows(engine, owned, fill_rows, &(Filling){sampler, sets.neighbours}, NULL, 0));
    arena_release(sets.neighbours);
    return true;
}

void estimate_neighbour_sampler(MemoryEstimate *estimate, Direction direction) {
    uint64_t edges = estimate_neighbour_sets(estimate, direction, true);
    estimate_array(estimate, (uint64_t)((double)edges * estimate->sizes.simplicity),
                   sizeof(SamplerSlot));
    estimate_words(estimate);
    estimate_release(estimate, edges * sizeof(VertexIndex));
}
