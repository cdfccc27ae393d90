/* The local clustering coefficient (Watts and Strogatz, 1998): of the k(k - 1) ordered pairs of a
 * vertex's neighbours, the share that is linked. Each triangle, found as in triangles.h, adds the
 * links between two of its corners to the count of the third. */
#include "programs/algorithm.h"
#include "programs/triangles.h"

enum {
    /* Each thread has counters of its own for so many batches of the first hubs. */
    HUB_BATCHES = 64,
    DEFERRED = 64,
    PLANES = 8,
};

typedef struct DeferredLinks {
    uint32_t position;
    uint32_t links;
} DeferredLinks;

/* What one thread has yet to add to the shared link counts. */
typedef struct ThreadCounts {
    uint64_t *hubs;                   /* By position. */
    DeferredLinks deferred[DEFERRED]; /* Additions whose counters are being prefetched. */
    size_t waiting;

    /* Counts the triangles at the vertices of hub bitmaps. Each vertex has a byte, so that one
     * addition of words counts for eight: that of bit 8i + j of a word is byte i of the word in
     * plane j. */
    uint64_t planes[PLANES][HUB_BITMAP_WORDS];
    size_t words;
    size_t hub_bitmaps; /* Added since the planes were emptied, and so a bound on each byte. */
    char padding[128];
} ThreadCounts;

typedef struct Clustering {
    const Orientation *orientation;
    bool directed;
    size_t hubs;
    size_t threads;
    uint64_t *link_counts;       /* By position. */
    ThreadCounts *thread_counts; /* By thread. */
    uint64_t *links;             /* By local vertex, as are the degrees. */
    uint64_t *degrees;
    double *coefficients;
} Clustering;

static void add_deferred(const Clustering *clustering, ThreadCounts *counts) {
    for (size_t i = 0; i < counts->waiting; i++) {
        DeferredLinks deferred = counts->deferred[i];
        if (deferred.position < clustering->hubs) {
            counts->hubs[deferred.position] += deferred.links;
        } else {
            __atomic_fetch_add(&clustering->link_counts[deferred.position], deferred.links,
                               __ATOMIC_RELAXED);
        }
    }
    counts->waiting = 0;
}

/* Queues an addition to a counter that is unlikely to be in a cache, and prefetches the counter. */
ALWAYS_INLINE void defer(const Clustering *clustering, ThreadCounts *counts, uint32_t position,
                         uint32_t links) {
    __builtin_prefetch(
        (position < clustering->hubs ? counts->hubs : clustering->link_counts) + position, 1);
    counts->deferred[counts->waiting++] = (DeferredLinks){position, links};
    if (counts->waiting == DEFERRED) {
        add_deferred(clustering, counts);
    }
}

ALWAYS_INLINE void add_links(const Clustering *clustering, ThreadCounts *counts, uint32_t position,
                             uint32_t links) {
    if (position < clustering->hubs) {
        counts->hubs[position] += links;
    } else {
        defer(clustering, counts, position, links);
    }
}

static void empty_planes(const Clustering *clustering, ThreadCounts *counts) {
    for (size_t plane = 0; plane < PLANES; plane++) {
        uint8_t *bytes = (uint8_t *)counts->planes[plane];
        for (size_t i = 0; i < counts->words * sizeof(uint64_t); i++) {
            /* A hub bitmap may reach past the last vertex, but has no bit there. */
            add_links(clustering, counts, bytes[i] ? (uint32_t)(i * PLANES + plane) : 0,
                      2U * bytes[i]);
        }
        memset(bytes, 0, counts->words * sizeof(uint64_t));
    }
    counts->words = counts->hub_bitmaps = 0;
}

ALWAYS_INLINE void count_hub_bitmap(const Clustering *clustering, ThreadCounts *restrict counts,
                                    const uint64_t *restrict bits, size_t words) {
    for (size_t stride = 0; stride < words; stride += HUB_BITMAP_STRIDE) {
        for (size_t plane = 0; plane < PLANES; plane++) {
            for (size_t word = stride; word < stride + HUB_BITMAP_STRIDE; word++) {
                counts->planes[plane][word] += bits[word] >> plane & 0x0101010101010101U;
            }
        }
    }
    counts->words = LARGER(counts->words, words);
    if (++counts->hub_bitmaps == UINT8_MAX) {
        empty_planes(clustering, counts);
    }
}

VECTORISED static bool count_group(void *program, const TriangleGroup *group, int thread) {
    const Clustering clustering = *(const Clustering *)program;
    const SimpleRows *above = &clustering.orientation->above;
    const uint32_t *row = above->rows.neighbours + group->row.begin;
    ThreadCounts *counts = &clustering.thread_counts[thread];
    uint32_t low = clustering.orientation->positions[group->low];
    uint32_t for_high = clustering.directed ? above->links[group->row.end] : 2;
    uint32_t for_middle =
        clustering.directed ? 0 : 2 * ((uint32_t)group->count + group->hub_bitmap.count);
    uint32_t for_low = for_middle;
    for (size_t i = 0, count = group->count; i < count; i++) {
        add_links(&clustering, counts, row[group->places[i]], for_high);
    }
    for (size_t i = 0; clustering.directed && i < group->count; i++) {
        for_middle += above->links[group->row.begin + group->places[i]];
        for_low += group->marks[row[group->places[i]]];
    }
    if (group->hub_bitmap.count) {
        count_hub_bitmap(&clustering, counts, group->hub_bitmap.bits, group->hub_bitmap.words);
    }
    add_links(&clustering, counts, group->middle, for_middle);
    defer(&clustering, counts, low, for_low);
    return true;
}

static void flush_thread_counts(void *program) {
    const Clustering *clustering = program;
    for (size_t thread = 0; thread < clustering->threads; thread++) {
        ThreadCounts *counts = &clustering->thread_counts[thread];
        empty_planes(clustering, counts);
        add_deferred(clustering, counts);
        for (size_t position = 0; position < clustering->hubs; position++) {
            clustering->link_counts[position] += counts->hubs[position];
            counts->hubs[position] = 0;
        }
    }
}

/* Copies this rank's part of each local vertex's link count and degree from the arrays by
 * position. */
static bool copy_by_vertex(void *program, Visit visit) {
    const Clustering *clustering = program;
    const Orientation *orientation = clustering->orientation;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        uint32_t position = orientation->positions[vertex];
        clustering->links[vertex] = clustering->link_counts[position];
        clustering->degrees[vertex] =
            orientation->below[position + 1] - orientation->below[position];
    }
    return true;
}

/* The orientation's lists of lower neighbours leave out the first edge of each row, so this adds
 * those edges to the degrees. */
static void count_first_neighbours(const Clustering *clustering, VertexIndex owned) {
    const Orientation *orientation = clustering->orientation;
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        EdgeRange row = adjacency_row(&orientation->above.rows, vertex);
        if (row.begin < row.end) {
            clustering
                ->degrees[orientation->vertices[orientation->above.rows.neighbours[row.begin]]]++;
        }
    }
}

static bool divide(void *program, Visit visit) {
    const Clustering *clustering = program;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        double k =
            (double)(clustering->degrees[vertex] +
                     adjacency_degree(&clustering->orientation->above.rows, (VertexIndex)vertex));
        clustering->coefficients[vertex] =
            k > 1 ? (double)clustering->links[vertex] / (k * (k - 1)) : 0;
    }
    return true;
}

static size_t count_hubs(const Context *context, size_t locals) {
    return SMALLER(locals, context->chunk_sizes.batch_rows * HUB_BATCHES);
}

static bool run_clustering(Engine *engine, const Settings *settings, Answer *answer) {
    Arena *arena = engine->arena;
    size_t locals = mirrors_locals(&engine->projection->mirrors);
    size_t threads = (size_t)engine->context->threads;
    Clustering clustering = {orientation_find(engine),
                             settings_direction(settings) != DIRECTION_BOTH,
                             count_hubs(engine->context, locals), threads};
    Checkpoint checkpoint = {engine, .before_save = flush_thread_counts, .hook_data = &clustering};
    uint64_t total;
    TRY(clustering.orientation && ALLOCATE_ZEROED(arena, clustering.link_counts, locals) &&
        ALLOCATE_ZEROED(arena, clustering.thread_counts, threads));
    for (size_t thread = 0; thread < threads; thread++) {
        TRY(ALLOCATE_ZEROED(arena, clustering.thread_counts[thread].hubs, clustering.hubs));
    }
    TriangleVisitor visitor = {count_group, &clustering, !clustering.directed};
    TRY(CHECKPOINT_KEEP(&checkpoint, clustering.link_counts, locals) &&
        triangles_find(&checkpoint, clustering.orientation, visitor, &total));
    flush_thread_counts(&clustering);

    TRY(ALLOCATE(arena, clustering.links, locals) && ALLOCATE(arena, clustering.degrees, locals));
    TRY(engine_visit(engine, locals, copy_by_vertex, &clustering, NULL, 0));
    count_first_neighbours(&clustering, engine->projection->owned);
    TRY(engine_add_mirrors(engine, clustering.links) &&
        engine_add_mirrors(engine, clustering.degrees));
    TRY(clustering.coefficients = answer_array(engine, answer, "coefficient", VALUE_DOUBLE));
    return engine_visit(engine, engine->projection->owned, divide, &clustering, NULL, 0);
}

static bool estimate_clustering(MemoryEstimate *estimate, const Settings *settings) {
    estimate_orientation(estimate);
    estimate_array(estimate, estimate->locals, sizeof(uint64_t));
    estimate_array(estimate, estimate->locals, 2 * sizeof(uint64_t));
    size_t hubs = count_hubs(arena_context(settings->arena), estimate->locals);
    estimate_pieces(estimate, estimate->threads * hubs * sizeof(uint64_t));
    estimate_words(estimate);
    return true;
}

const Algorithm CLUSTERING_COEFFICIENT = {
    "clustering_coefficient",
    "The linked ordered pairs of a vertex's k neighbours, divided by k(k - 1); 0 if k is under 2. "
    "Self-loops and parallel edges are ignored.",
    "coefficient",
    (const Parameter[]){
        DIRECTION_PARAMETER("both", "with out or in, an edge links a pair in only one order; "
                                    "neighbours are those on either side"),
        {NULL},
    },
    VALUE_DOUBLE,
    run_clustering,
    estimate_clustering,
};
