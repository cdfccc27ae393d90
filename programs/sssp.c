/* Shortest paths by delta-stepping (Meyer and Sanders, 2003). A rank empties the current bucket on
 * its own before ranks exchange anything, and a mirror holds the best distance that was sent to its
 * owner, so only improvements travel. */
#include "base/sort.h"
#include "base/threads.h"
#include "compute/buckets.h"
#include "compute/distances.h"
#include "compute/joined.h"
#include "compute/mail.h"
#include "programs/bfs.h"

#include <math.h>

enum {
    SAMPLES = 1 << 9,
    MOST_DEGREE =
        1 << 8, /* Caps the degree in choose_width: narrower buckets would only add supersteps. */
    SPARSE_DEGREE = 16, /* Below it, choose_width widens the buckets further. */
    CHUNK = 128,        /* Entries that go through the stages of relaxing together. */
    SHORT_ROW = 4,      /* So many edges are read at once, whether or not they are the row's. */
    LOOK_AHEAD = 4,
    OFFERS_AHEAD = 16,
    OFFERS = 256,
    PREFETCHED_EDGES = 64,
};

typedef struct Search {
    const Projection *projection;
    EdgeSelection selection;
    const Adjacency *sides;
    SideWeights weights[SIDES];
    double *distances; /* By local vertex. */
    uint16_t
        *sketches; /* The sketch_of each distance, or of a greater one. They fit a smaller cache. */
    bool sketched; /* The sketches are updated. On a sparse graph too few rows would read them. */
    bool contended;
    Buckets buckets;
    Mail *mail;
    uint64_t *reached; /* At the end, a bit for each owned vertex. */
} Search;

/* A distance's exponent and the first five bits of its fraction, which order as distances do. */
ALWAYS_INLINE uint16_t sketch_of(double distance) {
    return (uint16_t)(value_of_double(distance).word >> 47);
}

static bool improve(Search *search, VertexIndex vertex, double distance, int thread) {
    double *best = &search->distances[vertex];
    double old;
    __atomic_load(best, &old, __ATOMIC_RELAXED);
    do {
        if (distance >= old) {
            return true;
        }
    } while (search->contended && !__atomic_compare_exchange(best, &old, &distance, true,
                                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    if (!search->contended) {
        *best = distance;
    }
    if (search->sketched) {
        __atomic_store_n(&search->sketches[vertex], sketch_of(distance), __ATOMIC_RELAXED);
    }
    if (vertex < search->projection->owned) {
        return buckets_add(&search->buckets, thread, (BucketEntry){distance, vertex});
    }
    VertexHandle handle = mirrors_handle(&search->projection->mirrors, vertex);
    BucketEntry entry = {distance, handle_index(handle)};
    return buffer_append(mail_box(search->mail, thread, handle_rank(handle)), &entry, sizeof entry);
}

ALWAYS_INLINE double distance_of(const double *distances, VertexIndex vertex) {
    double distance;
    __atomic_load(&distances[vertex], &distance, __ATOMIC_RELAXED);
    return distance;
}

/* Keeps the entries that would improve their vertex or, if `current`, that hold its distance. */
ALWAYS_INLINE size_t filter_entries(const Search *search, BucketEntry *entries, size_t count,
                                    bool current) {
    const double *distances = search->distances;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        BucketEntry entry = entries[i];
        double distance = distance_of(distances, entry.vertex);
        entries[kept] = entry;
        kept += current ? entry.priority <= distance : entry.priority < distance;
    }
    return kept;
}

/* An offer is a tentative distance for a vertex, from an edge or from another rank. */
static bool apply_offers(void *program, const void *records, size_t count, int sender, int thread) {
    (void)sender;
    const BucketEntry *entries = records;
    const Search *search = program;
    for (size_t i = 0; i < count; i++) {
        VertexIndex later = entries[SMALLER(i + OFFERS_AHEAD, count - 1)].vertex;
        __builtin_prefetch(&search->distances[later]);
        if (search->sketched) {
            __builtin_prefetch(&search->sketches[later]);
        }
        TRY(improve(program, entries[i].vertex, entries[i].priority, thread));
    }
    return true;
}

/* The edges of a vertex on one side, and its distance. */
typedef struct WeightedRow {
    const VertexIndex *neighbours;
    const char *weights;
    size_t count;
    double distance;
} WeightedRow;

ALWAYS_INLINE void prefetch_row(WeightedRow row, size_t width) {
    for (size_t edge = 0; edge < SMALLER(row.count, PREFETCHED_EDGES); edge += 16) {
        __builtin_prefetch(row.neighbours + edge);
        __builtin_prefetch(row.weights + edge * width);
        __builtin_prefetch(row.weights + (edge + 8) * width);
    }
}

/* Lists the offers of up to OFFERS edges, but for those that the sketch of the target rules out. It
 * has no branch, which would wait for each sketch to load. */
ALWAYS_INLINE size_t list_offers(const uint16_t *sketches, WeightedRow row, size_t width,
                                 size_t begin, BucketEntry *offers) {
    BucketEntry *next = offers;
    for (size_t edge = begin, end = SMALLER(row.count, begin + OFFERS); edge < end; edge++) {
        double distance = row.distance + weight_at(row.weights, width, edge);
        VertexIndex vertex = row.neighbours[edge];
        *next = (BucketEntry){distance, vertex};
        next += sketch_of(distance) <= __atomic_load_n(&sketches[vertex], __ATOMIC_RELAXED);
    }
    return (size_t)(next - offers);
}

ALWAYS_INLINE bool relax_long_rows(Search *search, const WeightedRow *rows, size_t count,
                                   size_t width, int thread) {
    BucketEntry offers[2 * OFFERS];
    size_t offered = 0;
    for (size_t i = 0, fetched = 0; i < count; i++) {
        for (; fetched < SMALLER(count, i + LOOK_AHEAD); fetched++) {
            prefetch_row(rows[fetched], width);
        }
        for (size_t edge = 0; edge < rows[i].count; edge += OFFERS) {
            offered += list_offers(search->sketches, rows[i], width, edge, offers + offered);
            if (offered >= OFFERS) {
                TRY(apply_offers(search, offers, filter_entries(search, offers, offered, false), 0,
                                 thread));
                offered = 0;
            }
        }
    }
    return apply_offers(search, offers, filter_entries(search, offers, offered, false), 0, thread);
}

/* Short rows become one list of offers, since a loop over each would mispredict its end. */
ALWAYS_INLINE bool relax_short_rows(Search *search, const WeightedRow *rows, size_t count,
                                    size_t width, int thread) {
    BucketEntry offers[SIDES * CHUNK * SHORT_ROW];
    size_t offered = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(rows[i].neighbours);
        __builtin_prefetch(rows[i].weights);
        __builtin_prefetch(rows[i].weights + (SHORT_ROW - 1) * width);
    }
    for (size_t i = 0; i < count; i++) {
        WeightedRow row = rows[i];
        for (size_t edge = 0; edge < SHORT_ROW; edge++) {
            offers[offered + edge] = (BucketEntry){
                row.distance + weight_at(row.weights, width, edge), row.neighbours[edge]};
        }
        offered += row.count;
    }
    return apply_offers(search, offers, filter_entries(search, offers, offered, false), 0, thread);
}

/* Each stage runs over the whole chunk, so that its cache misses overlap. */
ALWAYS_INLINE bool relax_chunk_as(Search *search, BucketEntry *entries, size_t count, int thread,
                                  size_t width) {
    WeightedRow short_rows[SIDES * CHUNK];
    WeightedRow long_rows[SIDES * CHUNK];
    size_t shorts = 0;
    size_t longs = 0;
    count = filter_entries(search, entries, count, true);
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const EdgeIndex *starts = search->sides[side].starts;
        for (size_t i = 0; direction_has(search->selection.direction, side) && i < count; i++) {
            __builtin_prefetch(starts + entries[i].vertex);
        }
    }
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const Adjacency rows = search->sides[side];
        EdgeIndex edges = direction_has(search->selection.direction, side)
                              ? rows.starts[search->projection->owned]
                              : 0;
        for (size_t i = 0; direction_has(search->selection.direction, side) && i < count; i++) {
            EdgeRange range = adjacency_row(&rows, entries[i].vertex);
            WeightedRow row = {rows.neighbours + range.begin,
                               (const char *)search->weights[side].items + range.begin * width,
                               range.end - range.begin, entries[i].priority};
            bool is_long = (row.count > SHORT_ROW) | (range.begin + SHORT_ROW > edges);
            short_rows[shorts] = row;
            long_rows[longs] = row;
            shorts += !is_long & (row.count > 0);
            longs += is_long;
        }
    }
    return relax_short_rows(search, short_rows, shorts, width, thread) &&
           relax_long_rows(search, long_rows, longs, width, thread);
}

static bool relax_chunk(Search *search, BucketEntry *entries, size_t count, int thread) {
    return FOR_WIDTH(search->weights[SIDE_OUT].width, relax_chunk_as, search, entries, count,
                     thread);
}

/* A thread goes on with what it adds to the current bucket while that is little, which saves a
 * barrier (bucket fusion: Zhang et al., 2020). */
static bool relax(void *program, size_t begin, size_t end, int thread) {
    Search *search = program;
    BucketEntry own[CHUNK];
    TRY(relax_chunk(search, search->buckets.taken.items + begin, end - begin, thread));
    for (size_t count; (count = buckets_take_own(&search->buckets, thread, own, CHUNK));) {
        TRY(relax_chunk(search, own, count, thread));
    }
    return true;
}

/* A bucket's width is twice the typical weight over the degree at the end of a typical edge: few
 * vertices are then relaxed twice. Where rows are short, as on roads, it is wider, so that a thread
 * stays a while in one region. The typical weight is the geometric mean, which outliers hardly
 * move. */
static bool choose_width(Engine *engine, const Search *search, double *width) {
    const EdgeSelection *selection = &search->selection;
    const Projection *projection = engine->projection;
    Side side = direction_has(selection->direction, SIDE_OUT) ? SIDE_OUT : SIDE_IN;
    const Adjacency *rows = &projection->sides[side];
    uint64_t edges = projection_edges(projection, side);
    Reducer sums[] = {{REDUCE_REAL_SUM}, {REDUCE_REAL_SUM}, {REDUCE_REAL_SUM}};
    for (EdgeIndex edge = 0; edge < edges; edge += edges / SAMPLES + 1) {
        double weight = weight_at(search->weights[side].items, search->weights[side].width, edge);
        if (weight > 0 && isfinite(weight)) {
            size_t vertex = sorted_count_through(rows->starts, projection->owned, edge) - 1;
            sums[0].real += 1;
            sums[1].real += log(weight);
            sums[2].real += edge_selection_degree(&(EdgeSelection){selection->direction},
                                                  projection, (VertexIndex)vertex);
        }
    }
    TRY(engine_reduce(engine, sums, LENGTH(sums)));
    double count = sums[0].real;
    double degree = fmin(sums[2].real / count, MOST_DEGREE);
    *width =
        count > 0 ? exp(sums[1].real / count) * 2 / degree * fmax(SPARSE_DEGREE / degree, 1) : 1;
    return true;
}

static bool reset_distances(void *program, Visit visit) {
    const Search *search = program;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        search->distances[vertex] = INFINITY;
        search->sketches[vertex] = sketch_of(INFINITY);
    }
    return true;
}

static bool search_from(Engine *engine, Search *search, const Indexes *sources) {
    Context *context = engine->context;
    size_t stride = SMALLER(context->chunk_sizes.batch_rows, CHUNK);
    size_t locals = mirrors_locals(&search->projection->mirrors);
    Checkpoint checkpoint = {engine};
    TRY(buckets_keep(&search->buckets, &checkpoint) &&
        CHECKPOINT_KEEP(&checkpoint, search->distances, locals) &&
        CHECKPOINT_KEEP(&checkpoint, search->sketches, locals));
    TRY(engine_visit(engine, locals, reset_distances, search, NULL, 0));
    VECTOR_EACH(source, sources) {
        TRY(improve(search, *source, 0, 0));
    }
    for (bool empty = false; !empty;) {
        const BucketEntries *taken = &search->buckets.taken;
        TRY(checkpoint_pass(&checkpoint));
        do {
            TRY(buckets_take(&search->buckets) &&
                threads_run_shares(context, taken->count, stride, relax, search));
        } while (taken->count);
        TRY(context->ranks == 1 ||
            mail_read(search->mail, sizeof(BucketEntry), apply_offers, search));
        TRY(buckets_advance(&search->buckets, &empty));
    }
    return true;
}

static bool mark_reached(void *program, Visit visit) {
    const Search search = *(const Search *)program;
    bool can_overflow = false;
    for (size_t word = visit.begin; word < visit.end; word++) {
        uint64_t bits = 0;
        for (size_t i = SMALLER(search.projection->owned, word * 64 + 64); i-- > word * 64;) {
            bits = bits << 1 | (search.distances[i] < INFINITY);
            can_overflow |= distance_can_overflow(search.distances[i]);
        }
        search.reached[word] = bits;
    }
    visit.reducers->word = can_overflow;
    return true;
}

static bool report_distances(Engine *engine, Search *search, Answer *answer) {
    size_t words = bitmap_words(engine->projection->owned);
    Reducer can_overflow = {REDUCE_OR};
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        /* distances_check reads these as doubles. It runs only on distances that no sum of narrower
         * weights can reach. */
        search->selection.weights[side] = search->weights[side].items;
    }
    return answer_adopt(engine, answer, "distance", VALUE_DOUBLE, search->distances) &&
           (answer->members = ALLOCATE(engine->arena, search->reached, words)) &&
           engine_visit_rows(engine, words, mark_reached, search, &can_overflow, 1) &&
           (!can_overflow.word || distances_check(engine, &search->selection, search->distances));
}

static bool run_sssp(Engine *engine, const Settings *settings, Answer *answer) {
    Search search = {engine->projection, {settings_direction(settings)}};
    Weighting weighting = {.skipped_weight = INFINITY};
    Indexes sources;
    TRY(settings_weighting(settings, "edge_property", &weighting));
    if (weighting.names.count == 0) {
        return bfs_answer(engine, settings, "distance", VALUE_DOUBLE, answer);
    }
    TRY(settings_vertices(settings, "ids", engine->projection, &sources));
    TRY(weights_of_sides(engine, &weighting, search.selection.direction, search.weights));

    double width = settings_real(settings, "delta");
    TRY(settings_given(settings, "delta") || choose_width(engine, &search, &width));
    TRY(joined_selection(engine, &search.selection));
    TRY(!search.selection.view || joined_weights(engine, search.weights));
    search.sketched = !search.selection.view;
    search.contended = engine->context->threads > 1;
    search.sides = edge_selection_sides(&search.selection, engine->projection);
    TRY(buckets_open(engine, width, &search.buckets) && (search.mail = mail_open(engine->arena)));
    size_t locals = mirrors_locals(&engine->projection->mirrors);
    TRY(ALLOCATE(engine->arena, search.distances, locals) &&
        ALLOCATE(engine->arena, search.sketches, locals));
    return search_from(engine, &search, &sources) && report_distances(engine, &search, answer);
}

static bool estimate_sssp(MemoryEstimate *estimate, const Settings *settings) {
    PropertyNames names;
    TRY(settings_properties(settings, "edge_property", &names));
    if (names.count == 0) {
        return bfs_estimate(estimate, settings);
    }
    uint64_t width;
    TRY(estimate_side_weights(estimate, &names, settings_direction(settings), &width));
    estimate_joined(estimate, settings_direction(settings), width);
    estimate_array(estimate, estimate->locals, sizeof(double));
    estimate_array(estimate, estimate->locals, sizeof(uint16_t));
    estimate_vector(estimate, estimate->locals, sizeof(BucketEntry));
    return true;
}

const Algorithm SSSP = {
    "sssp",
    "The length of the shortest path from a source to each vertex that it reaches.",
    "distance",
    (const Parameter[]){
        SOURCES_PARAMETER,
        DIRECTION_PARAMETER("both", "the way that edges are followed"),
        EDGE_PROPERTY_PARAMETER("lengths, in place of 1"),
        DEFAULT_WEIGHT_PARAMETER(0, INFINITY, "edge_property"),
        {"delta", PARAMETER_REAL, NULL,
         "the width of a bucket, which changes only the speed; chosen from a sample of the edges",
         0, INFINITY, .above_least = true},
        {NULL},
    },
    VALUE_DOUBLE,
    run_sssp,
    estimate_sssp,
};
