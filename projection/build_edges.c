#include "base/progress.h"
#include "base/threads.h"
#include "projection/builder.h"

enum {
    MOST_COUNTERS = 16, /* Arrays of counters, each written by one thread. */
    LOOK_AHEAD = 48,
    RUNS_AHEAD = 8,
    SUMMED_AT_ONCE = 1 << 16,
};

/* Notes which other ranks the run's source has an edge to, and which of their slots. */
static void mark_remote(const Builder *builder, const EdgeRun *run, const Uuid *targets) {
    const Ownership ownership = builder->projection->ownership;
    uint64_t source = uuid_index_position(&builder->own, run->source);
    uint64_t *known = builder->known_slots;
    uint64_t seen = 0; /* Of the first 64 ranks, those that are noted already. */
    for (uint32_t i = 0; i < run->count; i++) {
        int rank = ownership_rank(&ownership, targets[i]);
        bitmap_claim(known, ownership_slot(&ownership, targets[i]));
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
    TRY(share_read(builder->projection, portion, &(Wanted){0}, builder->scratch, scratch));
    TRY(!(ownership.slots >> 32) ||
        ALLOCATE(builder->scratch, targets->highs, portion->rows.count));

    const Uuid *uuids = rows_words(&portion->rows, FACET_TARGET);
    for (size_t next = 0; next < portion->runs.count;) {
        EdgeRange rows = portion_take_adjacent(portion, &next);
        list_slots(ownership, uuids + rows.begin, rows.end - rows.begin, targets);
    }
    for (size_t i = 0; ownership.ranks > 1 && i < portion->runs.count; i++) {
        mark_remote(builder, &portion->runs.items[i], uuids + portion->runs.items[i].row);
    }
    arena_close(scratch);
    progress_add(builder->context, 1);
    return true;
}

/* One array lies on huge pages, which the next stage can use again. Pieces would stay in the heap.
 */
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

/* Each lane counts in bytes, which fit a smaller cache, and carries into the degrees. */
typedef struct Counting {
    Builder *builder;
    uint8_t *counters[MOST_COUNTERS];
    size_t lanes;
} Counting;

static bool number_targets(void *job, size_t index, int thread) {
    (void)thread;
    const Builder *builder = job;
    const CountedWord *provisional = builder->provisional;
    const Targets targets = builder->targets[index];
    for (size_t i = 0; i < targets.count; i++) {
        uint64_t high = targets.highs ? (uint64_t)targets.highs[i] << 32 : 0;
        targets.numbers[i] = (uint32_t)counted_place(provisional, high | targets.numbers[i]);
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

static bool count_lane(void *job, size_t lane, int thread) {
    (void)thread;
    const Counting *counting = job;
    const Builder *builder = counting->builder;
    uint8_t *counters = counting->counters[lane];
    uint32_t *degrees = builder->degrees;
    for (size_t index = lane; index < builder->portions.count; index += counting->lanes) {
        const Targets targets = builder->targets[index];
        for (size_t i = 0; i < targets.count; i++) {
            count_edges(counters, degrees, targets.numbers[i], 1);
        }
        VECTOR_EACH(run, &builder->portions.items[index].runs) {
            run->source = builder_number(builder, run->source);
            count_edges(counters, degrees, (uint32_t)run->source, run->count);
        }
    }
    return true;
}

static bool sum_lanes(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Counting *counting = job;
    uint32_t *degrees = counting->builder->degrees;
    for (size_t lane = 0; lane < counting->lanes; lane++) {
        const uint8_t *counters = counting->counters[lane];
        for (size_t i = begin; i < end; i++) {
            degrees[i] += counters[i];
        }
    }
    return true;
}

bool builder_count_degrees(Builder *builder) {
    Context *context = builder->context;
    bool numbered = builder->provisionals == builder->projection->ownership.slots;
    TRY(numbered || threads_run(context, builder->portions.count, number_targets, builder));

    Counting counting = {builder, .lanes = SMALLER((size_t)context->threads, MOST_COUNTERS)};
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

/* Whether a source may have runs both in this portion and in an earlier one. */
static bool continues_shard(const Portions *portions, size_t index) {
    TRY(index > 0 && index < portions->count);
    const Portion *earlier = &portions->items[index - 1];
    return earlier->parts[earlier->part_count - 1]->stored->shard ==
           portions->items[index].parts[0]->stored->shard;
}

/* Gives each run its place in its source's row, and leaves the source's index in the run. The task
 * of a shard's first portion does this for all of them. */
static bool place_runs(void *job, size_t index, int thread) {
    (void)thread;
    const Builder *builder = job;
    EdgeIndex *lengths = builder->projection->sides[SIDE_OUT].starts + 1;
    for (bool goes_on = !continues_shard(&builder->portions, index); goes_on;
         goes_on = continues_shard(&builder->portions, ++index)) {
        Portion *portion = &builder->portions.items[index];
        EdgeIndex *destinations;
        TRY(builder->targets[index].destinations =
                ALLOCATE(builder->scratch, destinations, portion->runs.count));
        VECTOR_EACH(run, &portion->runs) {
            run->source = builder->indexes[run->source];
            *destinations++ = lengths[run->source];
            lengths[run->source] += run->count;
        }
    }
    return true;
}

static bool lay_out_rows(Builder *builder, EdgeIndex *starts) {
    TRY(threads_run(builder->context, builder->portions.count, place_runs, builder));
    for (VertexIndex vertex = 0; vertex < builder->projection->owned; vertex++) {
        if (starts[vertex + 1] >= UINT32_MAX) {
            return fail(builder->context, ERROR_LIMIT, "a vertex has 2^32 out-edges or more");
        }
        starts[vertex + 1] += starts[vertex];
    }
    return true;
}

static bool place_portion(void *job, size_t index, int thread) {
    (void)thread;
    const Builder *builder = job;
    Adjacency *side = &builder->projection->sides[SIDE_OUT];
    const Portion *portion = &builder->portions.items[index];
    const Targets *targets = &builder->targets[index];
    const VertexIndex *indexes = builder->indexes;
    uint32_t *numbers = targets->numbers;
    for (size_t i = 0, count = targets->count; i < count; i++) {
        __builtin_prefetch(indexes + numbers[SMALLER(i + LOOK_AHEAD, count - 1)], 0, 2);
        numbers[i] = indexes[numbers[i]];
    }
    for (size_t i = 0; i < portion->runs.count; i++) {
        targets->destinations[i] += side->starts[portion->runs.items[i].source];
    }
    for (size_t i = 0; i < portion->runs.count; i++) {
        const EdgeRun *run = &portion->runs.items[i];
        EdgeIndex first = targets->destinations[i];
        __builtin_prefetch(
            side->neighbours +
                targets->destinations[SMALLER(i + RUNS_AHEAD, portion->runs.count - 1)],
            1);
        memcpy(side->neighbours + first, numbers, run->count * sizeof *numbers);
        for (uint32_t k = 0; side->labels.width && k < run->count; k++) {
            labelling_set(&side->labels, first + k, portion_label(portion, run->row + k));
        }
        numbers += run->count;
    }
    progress_add(builder->context, 1);
    return true;
}

bool builder_place_edges(Builder *builder) {
    Projection *projection = builder->projection;
    Adjacency *side = &projection->sides[SIDE_OUT];
    TRY(ALLOCATE_ZEROED(projection->arena, side->starts, (size_t)projection->owned + 1));
    TRY(lay_out_rows(builder, side->starts));
    EdgeIndex edges = side->starts[projection->owned];
    TRY(ALLOCATE(projection->arena, side->neighbours, edges));
    TRY(builder_labelling(builder, KIND_EDGE, edges, &side->labels));
    return threads_run(builder->context, builder->portions.count, place_portion, builder);
}
