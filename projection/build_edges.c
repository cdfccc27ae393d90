#include "base/progress.h"
#include "base/threads.h"
/* The stages of projection_build that decode the edges and count the degrees. */
#include "projection/builder.h"

enum {
    MOST_COUNTERS = 16, /* Arrays of counters, each written by one thread. */
    LOOK_AHEAD = 48,    /* In edges. */
    SUMMED_AT_ONCE = 1 << 16,
    SAMPLED_PER_VERTEX = 4, /* In-edges, on average, from which degrees are estimated... */
    WIDEST_SAMPLE = 8,      /* ...but at least one in so many. */
};

/* Notes which ranks the run's source has an edge to. */
static void mark_peers(const Builder *builder, const EdgeRun *run, const Uuid *targets) {
    const Ownership ownership = builder->projection->ownership;
    uint64_t source = uuid_index_position(&builder->own, run->source);
    uint64_t seen = 0; /* Of the first 64 ranks, which are noted at the end. */
    for (uint32_t i = 0; i < run->count && __builtin_popcountll(seen) < ownership.ranks; i++) {
        int rank = ownership_rank(&ownership, targets[i]);
        if (rank < 64) {
            seen |= UINT64_C(1) << rank;
        } else {
            bitmap_claim(builder->sources_for[rank], source);
        }
    }
    for (; seen; seen &= seen - 1) {
        bitmap_claim(builder->sources_for[__builtin_ctzll(seen)], source);
    }
}

static inline uint64_t target_slot(Targets targets, size_t index) {
    return (targets.highs ? (uint64_t)targets.highs[index] << 32 : 0) | targets.numbers[index];
}

static void mark_slots(uint64_t *known, Targets targets) {
    for (size_t i = 0; i < targets.count; i++) {
        bitmap_claim(known, target_slot(targets, i));
    }
}

VECTORISED static void list_slots(Ownership ownership, const Uuid *uuids, size_t count,
                                  Targets *targets) {
    uint32_t *numbers = targets->numbers + targets->count;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (uint32_t)ownership_slot(&ownership, uuids[i]);
    }
    for (size_t i = 0; targets->highs && i < count; i++) {
        targets->highs[targets->count + i] = (uint8_t)(ownership_slot(&ownership, uuids[i]) >> 32);
    }
    targets->count += count;
}

static bool read_portion(void *job, size_t index, int thread) {
    (void)thread;
    Builder *builder = job;
    const Ownership ownership = builder->projection->ownership;
    Portion *portion = &builder->portions.items[index];
    Targets *targets = &builder->targets[index];
    Arena *scratch;
    TRY(scratch = arena_child(builder->scratch));
    TRY(share_read(builder->projection, portion, &(Wanted){.ends = true}, builder->scratch,
                   scratch));
    TRY(!(ownership.slots >> 32) ||
        ALLOCATE(builder->scratch, targets->highs, portion->rows.count));

    const Uuid *uuids = rows_words(&portion->rows, FACET_TARGET);
    for (size_t next = 0; next < portion->runs.count;) {
        EdgeRange rows = portion_take_adjacent(portion, &next);
        list_slots(ownership, uuids + rows.begin, rows.end - rows.begin, targets);
    }
    if (ownership.ranks > 1) {
        mark_slots(builder->known_slots, *targets);
        VECTOR_EACH(run, &portion->runs) {
            mark_peers(builder, run, uuids + run->row);
        }
    }
    arena_close(scratch);
    progress_add(builder->context, 1);
    return true;
}

/* The targets of all portions share one array. It lies on huge pages, which later stages can reuse,
 * whereas the memory of many small arrays would stay in the heap. */
static bool allocate_targets(Builder *builder) {
    size_t rows = 0;
    VECTOR_EACH(portion, &builder->portions) {
        rows += portion->stored_rows;
    }
    uint32_t *numbers;
    TRY(ALLOCATE_ZEROED(builder->scratch, builder->targets, builder->portions.count) &&
        ALLOCATE(builder->scratch, numbers, rows));
    for (size_t i = 0; i < builder->portions.count; i++) {
        builder->targets[i].numbers = numbers;
        numbers += builder->portions.items[i].stored_rows;
    }
    return true;
}

bool builder_read_edges(Builder *builder) {
    const Ownership *ownership = &builder->projection->ownership;
    TRY(uuid_index_number(builder->scratch, ownership, &builder->own));
    TRY(ALLOCATE(builder->scratch, builder->sources_for, (size_t)ownership->ranks));
    for (int rank = 0; rank < ownership->ranks; rank++) {
        TRY(ALLOCATE_ZEROED(builder->scratch, builder->sources_for[rank],
                            bitmap_words(builder->own.count)));
    }
    return allocate_targets(builder) &&
           threads_run(builder->context, builder->portions.count, read_portion, builder);
}

/* Counts in-degrees. Each lane is one task with its own counters. They are bytes, so that more of
 * them fit in the cache, and carry into the shared degrees when they overflow. */
typedef struct Counting {
    Builder *builder;
    uint8_t *counters[MOST_COUNTERS];
    size_t lanes;
    uint32_t stride; /* One target in so many is counted. */
} Counting;

VECTORISED static bool number_targets(void *job, size_t index, int thread) {
    (void)thread;
    const Builder *builder = job;
    const CountedWord *provisional = builder->provisional;
    const Targets targets = builder->targets[index];
    for (size_t i = 0; i < targets.count; i++) {
        targets.numbers[i] = (uint32_t)counted_place(provisional, target_slot(targets, i));
    }
    return true;
}

static inline void count_edges(uint8_t *counters, uint32_t *degrees, uint32_t number,
                               uint32_t edges) {
    uint32_t sum = counters[number] + edges;
    counters[number] = (uint8_t)sum;
    if (sum > UINT8_MAX) {
        __atomic_fetch_add(&degrees[number], sum & ~UINT8_MAX, __ATOMIC_RELAXED);
    }
}

/* Counts every stride-th target of the rank. The sample runs on across portions, so that the order
 * of the vertices does not depend on how parts were grouped: a later job must find the same. */
static bool count_lane(void *job, size_t lane, int thread) {
    (void)thread;
    const Counting *counting = job;
    const Builder *builder = counting->builder;
    uint8_t *counters = counting->counters[lane];
    uint32_t *degrees = builder->degrees;
    size_t stride = counting->stride;
    size_t earlier_targets = 0;
    for (size_t index = 0; index < builder->portions.count; index++) {
        const Targets targets = builder->targets[index];
        size_t first = (stride - earlier_targets % stride) % stride;
        earlier_targets += targets.count;
        if (index % counting->lanes != lane) {
            continue;
        }
        for (size_t i = first; i < targets.count; i += stride) {
            __builtin_prefetch(
                counters + targets.numbers[SMALLER(i + LOOK_AHEAD * stride, targets.count - 1)], 1);
            count_edges(counters, degrees, targets.numbers[i], (uint32_t)stride);
        }
    }
    return true;
}

static bool sum_lanes(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Counting *counting = job;
    uint32_t *degrees = counting->builder->degrees;
    for (size_t i = begin; i < end; i++) {
        degrees[i] += counting->builder->lengths[i];
    }
    for (size_t lane = 0; lane < counting->lanes; lane++) {
        const uint8_t *counters = counting->counters[lane];
        for (size_t i = begin; i < end; i++) {
            degrees[i] += counters[i];
        }
    }
    return true;
}

/* Whether a source may have runs both in this portion and in the one before. */
static bool continues_shard(const Portions *portions, size_t index) {
    TRY(index > 0 && index < portions->count);
    const Portion *earlier = &portions->items[index - 1];
    return earlier->parts[earlier->part_count - 1]->stored->shard ==
           portions->items[index].parts[0]->stored->shard;
}

/* Numbers the sources of runs, and gives each run its offset in its source's row. The task of a
 * shard's first portion does this for all of them. */
static bool measure_rows(void *job, size_t index, int thread) {
    (void)thread;
    const Builder *builder = job;
    uint32_t *lengths = builder->lengths;
    for (bool goes_on = !continues_shard(&builder->portions, index); goes_on;
         goes_on = continues_shard(&builder->portions, ++index)) {
        VECTOR_EACH(run, &builder->portions.items[index].runs) {
            uint32_t number = builder_number(builder, run->source);
            run->numbered = (NumberedSource){number, lengths[number]};
            if ((uint64_t)lengths[number] + run->count >= UINT32_MAX) {
                return fail(builder->context, ERROR_LIMIT, "a vertex has 2^32 out-edges or more");
            }
            lengths[number] += run->count;
        }
    }
    return true;
}

/* One edge in how many is counted towards its target's degree. Counting costs a cache miss for each
 * edge, and an estimate is enough to order the vertices. */
static uint32_t sample_stride(const Projection *projection) {
    uint64_t sampled = projection->totals[KIND_VERTEX] * SAMPLED_PER_VERTEX + 1;
    return (uint32_t)SMALLER(LARGER(snapshot_count(projection->snapshot, KIND_EDGE) / sampled, 1),
                             WIDEST_SAMPLE);
}

bool builder_count_degrees(Builder *builder) {
    Context *context = builder->context;
    bool numbered = builder->provisionals == builder->projection->ownership.slots;
    TRY(numbered || threads_run(context, builder->portions.count, number_targets, builder));

    TRY(ALLOCATE_ZEROED(builder->scratch, builder->lengths, builder->provisionals) &&
        threads_run(context, builder->portions.count, measure_rows, builder));

    Counting counting = {builder, .lanes = SMALLER((size_t)context->threads, MOST_COUNTERS),
                         sample_stride(builder->projection)};
    for (size_t lane = 0; lane < counting.lanes; lane++) {
        TRY(ALLOCATE_ZEROED(builder->scratch, counting.counters[lane], builder->provisionals));
    }
    TRY(ALLOCATE_ZEROED(builder->scratch, builder->degrees, builder->provisionals));
    TRY(threads_run(context, counting.lanes, count_lane, &counting));
    TRY(threads_run_ranges(context, builder->provisionals, SUMMED_AT_ONCE, sum_lanes, &counting));
    for (size_t lane = 0; lane < counting.lanes; lane++) {
        arena_release(counting.counters[lane]);
    }
    return true;
}
