#include "compute/count_spmv.h"

#include "base/threads.h"

enum {
    RUN_EDGES = 1 << 10, /* The running sums of so many edges stay in the nearest cache. */
    TASKS_PER_THREAD = 32,
    EDGES_PER_BATCH_ROW = 8,
    STREAM_AHEAD = 512,
    COUNTS_AHEAD = 128,
    ROWS_AHEAD = 16,
    LISTED = 256,
};

typedef struct CountProduct {
    const Adjacency *rows;
    VertexIndex owned;
    uint64_t *counts;
    void *narrow; /* By local vertex. */
    size_t width;
    size_t tasks;
    uint64_t kept; /* All ones if sums are added to the counts, and 0 if they replace them. */
} CountProduct;

static bool narrow_counts(void *job, Visit visit) {
    const CountProduct product = *(const CountProduct *)job;
    for (size_t i = visit.begin; product.width == sizeof(uint8_t) && i < visit.end; i++) {
        ((uint8_t *)product.narrow)[i] = (uint8_t)product.counts[i];
    }
    for (size_t i = visit.begin; product.width == sizeof(uint32_t) && i < visit.end; i++) {
        ((uint32_t *)product.narrow)[i] = (uint32_t)product.counts[i];
    }
    return true;
}

ALWAYS_INLINE uint64_t count_of(const void *narrow, VertexIndex vertex, size_t width) {
    return width == sizeof(uint8_t) ? ((const uint8_t *)narrow)[vertex]
                                    : ((const uint32_t *)narrow)[vertex];
}

/* Sets sums[i] to sums[0] plus the counts of the first `i` neighbours. `readable` neighbours, at
 * least `count`, may be read for prefetching. */
ALWAYS_INLINE void run_sum(const void *narrow, const VertexIndex *neighbours, size_t count,
                           size_t readable, uint64_t *restrict sums, size_t width) {
    enum {
        LINE = 16
    };
    uint64_t sum = sums[0];
    size_t i = 0;
    for (; i + LINE <= count && i + LINE + COUNTS_AHEAD <= readable; i += LINE) {
        __builtin_prefetch(neighbours + i + STREAM_AHEAD);
#pragma GCC unroll 16
        for (size_t k = 0; k < LINE; k++) {
            if (width > sizeof(uint8_t)) {
                __builtin_prefetch((const char *)narrow + neighbours[i + k + COUNTS_AHEAD] * width,
                                   0, 2);
            }
            sums[i + k + 1] = sum += count_of(narrow, neighbours[i + k], width);
        }
    }
    for (; i < count; i++) {
        sums[i + 1] = sum += count_of(narrow, neighbours[i], width);
    }
}

ALWAYS_INLINE void sum_rows(CountProduct product, size_t task, size_t width) {
    const EdgeIndex *starts = product.rows->starts;
    VertexIndex vertex = adjacency_cut(product.rows, product.owned, task, product.tasks);
    VertexIndex end = adjacency_cut(product.rows, product.owned, task + 1, product.tasks);
    uint64_t sums[RUN_EDGES + 1];
    uint64_t before = 0;
    sums[0] = 0;
    for (EdgeIndex first = starts[vertex]; vertex < end; first += RUN_EDGES) {
        size_t count = SMALLER(starts[end] - first, RUN_EDGES);
        run_sum(product.narrow, product.rows->neighbours + first, count,
                starts[product.owned] - first, sums, width);
        for (; vertex < end && starts[vertex + 1] <= first + count; vertex++) {
            uint64_t after = sums[starts[vertex + 1] - first];
            product.counts[vertex] = (product.counts[vertex] & product.kept) + after - before;
            before = after;
        }
        sums[0] = sums[count];
    }
}

static bool pull_counts(void *job, size_t task, int thread) {
    (void)thread;
    const CountProduct *product = job;
    if (product->width == sizeof(uint8_t)) {
        sum_rows(*product, task, sizeof(uint8_t));
    } else {
        sum_rows(*product, task, sizeof(uint32_t));
    }
    return true;
}

bool count_spmv_extend(Engine *engine, const EdgeSelection *selection, uint64_t most,
                       uint64_t *counts) {
    const Projection *projection = engine->projection;
    Context *context = engine->context;
    CountProduct product = {.owned = projection->owned,
                            .counts = counts,
                            .width = most <= UINT8_MAX ? sizeof(uint8_t) : sizeof(uint32_t)};
    size_t locals = mirrors_locals(&projection->mirrors);
    TRY(product.narrow = arena_allocate(engine->arena, locals, product.width));
    TRY(engine_visit(engine, product.owned, narrow_counts, &product, NULL, 0));
    TRY(engine_update_mirrors(engine, product.narrow, product.width));

    for (Side side = SIDE_OUT; side < SIDES; side++) {
        if (direction_has(direction_reverse(selection->direction), side)) {
            product.rows = &edge_selection_sides(selection, projection)[side];
            uint64_t work = product.rows->starts[product.owned] + product.owned;
            product.tasks =
                SMALLER(work / (context->chunk_sizes.batch_rows * EDGES_PER_BATCH_ROW) + 1,
                        (size_t)context->threads * TASKS_PER_THREAD);
            TRY(threads_run(context, product.tasks, pull_counts, &product));
            product.kept = UINT64_MAX;
        }
    }
    arena_release(product.narrow);
    context->meter.supersteps++;
    return true;
}

typedef struct Reaching {
    const Projection *projection;
    EdgeSelection reverse;
    uint64_t *counts;
    uint64_t *senders; /* A bit for each local vertex. */
} Reaching;

static bool mark_senders(void *job, Visit visit) {
    const Reaching reaching = *(const Reaching *)job;
    for (size_t word = visit.begin; word < visit.end; word++) {
        uint64_t bits = 0;
        for (size_t i = SMALLER(reaching.projection->owned, word * 64 + 64); i-- > word * 64;) {
            bits = bits << 1 | (reaching.counts[i] > 0);
        }
        reaching.senders[word] = bits;
    }
    return true;
}

ALWAYS_INLINE bool is_reached(const Reaching *reaching, VertexIndex vertex) {
    for (size_t i = edge_selection_slices(&reaching->reverse); i-- > 0;) {
        Slice slice = edge_selection_slice(&reaching->reverse, reaching->projection, vertex, i);
        for (size_t k = 0; k < slice.count; k++) {
            if (bitmap_has(reaching->senders, slice.items[k])) {
                return true;
            }
        }
    }
    return false;
}

static bool seek_senders(void *job, Visit visit) {
    const Reaching reaching = *(const Reaching *)job;
    const Adjacency first = edge_selection_sides(
        &reaching.reverse, reaching.projection)[direction_has(reaching.reverse.direction, SIDE_IN)];
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        __builtin_prefetch(first.neighbours +
                           first.starts[SMALLER(vertex + ROWS_AHEAD, visit.end)]);
        reaching.counts[vertex] = is_reached(&reaching, (VertexIndex)vertex);
    }
    return true;
}

bool count_spmv_reach(Engine *engine, const EdgeSelection *selection, uint64_t *counts) {
    const Projection *projection = engine->projection;
    Reaching reaching = {projection, *selection, counts};
    reaching.reverse.direction = direction_reverse(selection->direction);
    TRY(ALLOCATE_ZEROED(engine->arena, reaching.senders,
                        bitmap_words(mirrors_locals(&projection->mirrors))));
    TRY(engine_visit_rows(engine, bitmap_words(projection->owned), mark_senders, &reaching, NULL,
                          0));
    TRY(engine_update_mirror_bits(engine, reaching.senders) &&
        engine_visit(engine, projection->owned, seek_senders, &reaching, NULL, 0));
    arena_release(reaching.senders);
    engine->context->meter.supersteps++;
    return true;
}

typedef struct MissingEdges {
    const Projection *projection;
    EdgeSelection selection;
    const uint64_t *counts;
    uint64_t *missing; /* By local vertex. */
} MissingEdges;

static void add_missing(uint64_t *missing, const VertexIndex *ends, size_t count) {
    for (size_t i = 0; i < count; i++) {
        __atomic_fetch_add(&missing[ends[i]], 1, __ATOMIC_RELAXED);
    }
}

/* Appends a slice to the `count` ends that wait to be counted, and counts them whenever the list is
 * full. Returns how many wait afterwards. */
ALWAYS_INLINE size_t list_ends(uint64_t *missing, VertexIndex *ends, size_t count, Slice slice) {
    for (size_t i = 0; i < slice.count; i++) {
        __builtin_prefetch(&missing[slice.items[i]], 1);
        ends[count++] = slice.items[i];
        if (count == LISTED) {
            add_missing(missing, ends, count);
            count = 0;
        }
    }
    return count;
}

/* Lists the vertices of count 0, and then the ends of their edges, before it counts those. A branch
 * on the count would be unpredictable, and an atomic addition stalls on a cache miss. */
static bool count_missing_edges(void *job, Visit visit) {
    const MissingEdges search = *(const MissingEdges *)job;
    const EdgeIndex *starts = edge_selection_starts(&search.selection, search.projection);
    VertexIndex zeros[LISTED] = {0};
    VertexIndex ends[LISTED];
    size_t count = 0;
    for (size_t vertex = visit.begin; vertex < visit.end;) {
        size_t zero_count = 0;
        for (size_t end = SMALLER(visit.end, vertex + LISTED); vertex < end; vertex++) {
            zeros[zero_count] = (VertexIndex)vertex;
            zero_count +=
                (search.counts[vertex] == 0) & (!starts || starts[vertex + 1] > starts[vertex]);
        }
        for (size_t slice = 0; slice < edge_selection_slices(&search.selection); slice++) {
            for (size_t i = 0; i < zero_count; i++) {
                count = list_ends(
                    search.missing, ends, count,
                    edge_selection_slice(&search.selection, search.projection, zeros[i], slice));
            }
        }
    }
    add_missing(search.missing, ends, count);
    return true;
}

uint64_t *count_spmv_missing(Engine *engine, const EdgeSelection *selection,
                             const uint64_t *counts) {
    const Projection *projection = engine->projection;
    MissingEdges search = {projection, *selection, counts};
    engine->context->meter.supersteps++;
    return ALLOCATE_ZEROED(engine->arena, search.missing, mirrors_locals(&projection->mirrors)) &&
                   engine_visit(engine, projection->owned, count_missing_edges, &search, NULL, 0) &&
                   engine_add_mirrors(engine, search.missing)
               ? search.missing
               : NULL;
}
