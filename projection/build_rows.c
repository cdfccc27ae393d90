/* The last stage of projection_build: the targets get their indexes, and go to their rows. */
#include "base/progress.h"
#include "base/sort.h"
#include "base/threads.h"
#include "projection/builder.h"

enum {
    SLICE_RUNS = 256,
    SLICES_PER_TASK = 64,
    LOOK_AHEAD = 48, /* In edges. */
    SHORT_RUN = 4,
};

/* Consecutive runs of one portion. Hashing spreads neighbouring ids over all shards, so one portion
 * writes a little to every part of the out side. The slices of all shards are therefore placed in
 * the order of their sources' places, and slices that write to the same cache lines follow one
 * another. */
typedef struct RunSlice {
    uint32_t portion;
    uint32_t first_run;
    uint32_t first_target;
    uint32_t targets;
} RunSlice;

typedef struct Placing {
    const Builder *builder;
    VECTOR(RunSlice) slices;
    uint32_t *order;
} Placing;

static bool cut_portion(Placing *placing, uint32_t index, Words *keys) {
    const Builder *builder = placing->builder;
    const Portion *portion = &builder->portions.items[index];
    const Ownership *ownership = &builder->projection->ownership;
    uint32_t shard = portion->parts[0]->stored->shard;
    uint64_t first_slot =
        ownership->shifts[shard] + ownership_cuts(ownership, shard)[builder->context->rank];
    uint32_t first_number = (uint32_t)counted_place(builder->provisional, first_slot);

    size_t count = portion->runs.count;
    uint32_t target = 0;
    for (uint32_t first = 0; first < count; first += SLICE_RUNS) {
        RunSlice slice = {index, first, target};
        for (size_t i = first; i < SMALLER(count, first + SLICE_RUNS); i++) {
            slice.targets += portion->runs.items[i].count;
        }
        target += slice.targets;

        uint32_t place = portion->runs.items[first].numbered.number - first_number;
        TRY(VECTOR_PUSH(builder->scratch, &placing->slices, slice) &&
            VECTOR_PUSH(builder->scratch, keys, place));
    }
    return true;
}

static bool list_slices(Placing *placing) {
    const Builder *builder = placing->builder;
    Words keys = {0};
    for (uint32_t index = 0; index < builder->portions.count; index++) {
        TRY(cut_portion(placing, index, &keys));
    }
    return (placing->order = sort_identity(builder->scratch, keys.count)) &&
           sort_keys(builder->scratch, keys.items, placing->order, keys.count);
}

static void place_slice(const Builder *builder, RunSlice slice) {
    Adjacency side = builder->projection->sides[SIDE_OUT];
    const VertexIndex *indexes = builder->indexes;
    const Portion *portion = &builder->portions.items[slice.portion];
    const EdgeRun *runs = portion->runs.items + slice.first_run;
    size_t count = SMALLER(portion->runs.count - slice.first_run, SLICE_RUNS);

    EdgeIndex firsts[SLICE_RUNS];
    for (size_t i = 0; i < count; i++) {
        firsts[i] = side.starts[indexes[runs[i].numbered.number]] + runs[i].numbered.offset;
        __builtin_prefetch(side.neighbours + firsts[i], 1, 2);
    }

    uint32_t *numbers = builder->targets[slice.portion].numbers + slice.first_target;
    for (size_t i = 0; i < slice.targets; i++) {
        __builtin_prefetch(indexes + numbers[SMALLER(i + LOOK_AHEAD, slice.targets - 1)]);
        numbers[i] = indexes[numbers[i]];
    }

    for (size_t i = 0; i < count; i++) {
        VertexIndex *row = side.neighbours + firsts[i];
        size_t length = runs[i].count;
        if (length <= SHORT_RUN) {
            /* A fixed number of stores, some repeated, avoids a mispredicted branch on the
             * length. */
            for (size_t k = 0; k < SHORT_RUN; k++) {
                row[SMALLER(k, length - 1)] = numbers[SMALLER(k, length - 1)];
            }
        } else {
            memcpy(row, numbers, length * sizeof *numbers);
        }
        for (uint32_t k = 0; side.labels.width && k < length; k++) {
            labelling_set(&side.labels, firsts[i] + k, portion_label(portion, runs[i].row + k));
        }
        numbers += length;
    }
}

static bool place_slices(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Placing *placing = job;
    const Builder *builder = placing->builder;
    for (size_t i = begin; i < end; i++) {
        place_slice(builder, placing->slices.items[placing->order[i]]);
    }

    /* Placing counts as one unit of progress for each portion. */
    size_t portions = builder->portions.count;
    progress_add(builder->context,
                 end * portions / placing->slices.count - begin * portions / placing->slices.count);
    return true;
}

bool builder_place_edges(Builder *builder) {
    Projection *projection = builder->projection;
    Adjacency *side = &projection->sides[SIDE_OUT];
    side->starts[0] = 0;
    for (EdgeIndex vertex = 1, edges = 0; vertex <= projection->owned; vertex++) {
        side->starts[vertex] = edges += side->starts[vertex];
    }

    EdgeIndex edges = side->starts[projection->owned];
    TRY(ALLOCATE(projection->arena, side->neighbours, edges) &&
        builder_labelling(builder, KIND_EDGE, edges, &side->labels));

    Placing placing = {builder};
    return list_slices(&placing) && threads_run_ranges(builder->context, placing.slices.count,
                                                       SLICES_PER_TASK, place_slices, &placing);
}
