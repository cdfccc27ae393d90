/* Betweenness centrality by Brandes's algorithm (2001), for 16 sources at a time in the lanes of a
 * vector. A sample of the sources gives the estimate of Brandes and Pich (2007).
 *
 *     forwards:   σ(v) = the sum of σ(u) over the neighbours one level nearer
 *     backwards:  δ(v) = σ(v) × the sum of (1 + δ(w)) / σ(w) over those one level farther
 *
 * A level's values are published only once all are computed, so a neighbour on the same level, or
 * on one still to come, adds zero, and a sum needs no test. */
#include "compute/mirror_sync.h"
#include "compute/multi_source_bfs.h"
#include "compute/view.h"
#include "programs/algorithm.h"

#include <math.h>

enum {
    SOURCES = 16,
    /* The distinct levels that a vertex is on for the sources of one wave, for the memory estimate:
     * from 3 in a small world to 16 on a road network. */
    USUAL_LEVELS = 8,
};

typedef struct Lanes {
    double of[SOURCES];
} Lanes;

typedef struct Betweenness {
    Engine *engine;
    const Adjacency *rows;
    MultiSourceBfs bfs;
    MirrorSync published;
    Lanes *own;     /* By owned vertex: σ, and then (1 + δ) / σ. */
    double *scores; /* The sum of δ. */

    /* The levels, one after another: vertices, and the sources that each is on that level for. */
    Indexes vertices;
    Indexes sources;
    Words level_starts;
    size_t first; /* Where the current level begins in `vertices`. */
    bool first_level;
    bool backwards;
} Betweenness;

VECTORISED static bool sum_neighbours(void *program, Visit visit) {
    const Betweenness *run = program;
    const Lanes *published = run->published.values;
    for (size_t i = run->first + visit.begin; i < run->first + visit.end; i++) {
        VertexIndex vertex = run->vertices.items[i];
        EdgeRange row = adjacency_row(run->rows, vertex);
        Lanes sums = {{0}};
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            const Lanes *neighbour = &published[run->rows->neighbours[edge]];
            for (int lane = 0; lane < SOURCES; lane++) {
                sums.of[lane] += neighbour->of[lane];
            }
        }
        for (uint32_t lanes = run->sources.items[i]; lanes; lanes &= lanes - 1) {
            double sum = sums.of[__builtin_ctz(lanes)];
            double *own = &run->own[vertex].of[__builtin_ctz(lanes)];
            run->scores[vertex] += run->backwards ? *own * sum : 0;
            *own = run->backwards ? 1 / *own + sum : run->first_level ? 1 : sum;
            TRY(isfinite(*own) ||
                fail(run->engine->context, ERROR_LIMIT,
                     "two vertices have more than 10^308 shortest paths, too many to count"));
        }
    }
    return true;
}

static bool copy_own(void *program, Visit visit) {
    const Betweenness *run = program;
    Lanes *published = run->published.values;
    for (size_t i = run->first + visit.begin; i < run->first + visit.end; i++) {
        VertexIndex vertex = run->vertices.items[i];
        for (uint32_t lanes = run->sources.items[i]; lanes; lanes &= lanes - 1) {
            published[vertex].of[__builtin_ctz(lanes)] = run->own[vertex].of[__builtin_ctz(lanes)];
        }
    }
    return true;
}

static bool compute_level(Betweenness *run, size_t level) {
    run->first = run->level_starts.items[level];
    run->first_level = level == 0;
    size_t count = run->level_starts.items[level + 1] - run->first;
    return engine_visit_rows(run->engine, count, sum_neighbours, run, NULL, 0) &&
           engine_visit(run->engine, count, copy_own, run, NULL, 0) &&
           mirror_sync_publish(&run->published, run->vertices.items + run->first, count);
}

static bool note_level(Betweenness *run) {
    Arena *arena = run->engine->arena;
    VECTOR_EACH(vertex, &run->bfs.level) {
        TRY(VECTOR_PUSH(arena, &run->vertices, *vertex) &&
            VECTOR_PUSH(arena, &run->sources,
                        (uint32_t)multi_source_bfs_arrivals(&run->bfs, *vertex)));
    }
    return VECTOR_PUSH(arena, &run->level_starts, run->vertices.count);
}

static bool add_wave(Betweenness *run) {
    run->vertices.count = run->sources.count = 0;
    run->level_starts.count = 1;
    for (bool ended = false; !ended;) {
        TRY(note_level(run) && multi_source_bfs_advance(&run->bfs, &ended));
    }
    size_t levels = run->level_starts.count - 2; /* The last is empty. */

    run->backwards = false;
    for (size_t level = 0; level < levels; level++) {
        TRY(compute_level(run, level));
    }
    mirror_sync_clear(&run->published);
    run->backwards = true;
    for (size_t level = levels - 1; level > 0; level--) {
        TRY(compute_level(run, level));
    }
    mirror_sync_clear(&run->published);
    return true;
}

static bool add_sources(Betweenness *run, const VertexSample *sample) {
    uint64_t first = 0;
    Checkpoint checkpoint = {run->engine};
    TRY(multi_source_bfs_keep(&run->bfs, &checkpoint) && CHECKPOINT_KEEP(&checkpoint, &first, 1) &&
        CHECKPOINT_KEEP(&checkpoint, run->scores, run->engine->projection->owned));
    for (; first < sample->total; first += SOURCES) {
        TRY(multi_source_bfs_begin(&run->bfs, sample, first, SOURCES) &&
            checkpoint_pass(&checkpoint) && add_wave(run));
    }
    return true;
}

/* A source contributes nothing to its own score. So if the sample is one vertex, that vertex gets
 * its score from the one that would be sampled next. */
static bool score_lone_source(Betweenness *run, const VertexSample *sample, uint64_t seed) {
    Engine *engine = run->engine;
    double *scores = run->scores;
    VertexSample pair;
    TRY(sample_draw(engine, 2, seed, &pair) &&
        ALLOCATE_ZEROED(engine->arena, run->scores, engine->projection->owned));
    TRY(multi_source_bfs_begin(&run->bfs, &pair, 0, SOURCES) && add_wave(run));
    VECTOR_EACH(source, &sample->vertices) {
        scores[*source] = run->scores[*source];
    }
    run->scores = scores;
    return true;
}

/* A vertex's score is a mean over the sources other than itself, and n - 2 targets for each. */
static bool average_scores(const Betweenness *run, const VertexSample *sample) {
    const Projection *projection = run->engine->projection;
    double targets = (double)(LARGER(projection->totals[KIND_VERTEX], 3) - 2);
    uint64_t *is_source;
    TRY(ALLOCATE_ZEROED(run->engine->arena, is_source, bitmap_words(projection->owned)));
    VECTOR_EACH(source, &sample->vertices) {
        bitmap_set(is_source, *source);
    }
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        uint64_t sources = LARGER(sample->total - bitmap_has(is_source, vertex), 1);
        run->scores[vertex] = fmin(run->scores[vertex] / ((double)sources * targets), 1);
    }
    return true;
}

static bool run_betweenness(Engine *engine, const Settings *settings, Answer *answer) {
    const Projection *projection = engine->projection;
    uint64_t size = settings_given(settings, "sample_size")
                        ? (uint64_t)settings_integer(settings, "sample_size")
                        : UINT64_MAX;
    uint64_t seed = (uint64_t)settings_integer(settings, "seed");
    Betweenness run = {engine};
    EdgeSelection simple;
    VertexSample sample;
    TRY(view_simple(engine, &simple) &&
        multi_source_bfs_open(engine, (EdgeSelection){DIRECTION_BOTH}, &run.bfs));
    run.rows = &simple.view[SIDE_OUT];
    TRY(sample_draw(engine, size, seed, &sample));
    TRY(mirror_sync_open(engine, sizeof(Lanes), &run.published) &&
        ALLOCATE(engine->arena, run.own, projection->owned));
    TRY(VECTOR_PUSH(engine->arena, &run.level_starts, 0) &&
        VECTOR_RESERVE(engine->arena, &run.vertices, 1));
    TRY(run.scores = answer_array(engine, answer, "betweenness_centrality", VALUE_DOUBLE));
    return add_sources(&run, &sample) &&
           (sample.total != 1 || score_lone_source(&run, &sample, seed)) &&
           average_scores(&run, &sample);
}

static bool estimate_betweenness(MemoryEstimate *estimate, const Settings *settings) {
    (void)settings;
    const SizeEstimate *sizes = &estimate->sizes;
    estimate_simple_view(estimate);
    estimate_multi_source_bfs(estimate, DIRECTION_BOTH);
    estimate_array(estimate, estimate->locals, sizeof(Lanes));
    estimate_array(estimate, sizes->owned, sizeof(Lanes));
    estimate_words(estimate);
    estimate_vector(estimate, sizes->owned * USUAL_LEVELS, 2 * sizeof(uint32_t));
    estimate_vector(estimate, sizes->shared + sizes->mirrors, sizeof(Lanes));
    return true;
}

const Algorithm BETWEENNESS_CENTRALITY = {
    "betweenness_centrality",
    "The share of the shortest paths between two other vertices that pass through a vertex, "
    "averaged over all (n - 1)(n - 2) / 2 pairs. Direction and parallel edges are ignored.",
    "betweenness_centrality",
    (const Parameter[]){
        {"sample_size", PARAMETER_INTEGER, NULL,
         "estimates it from the paths that begin at so many vertices, in place of all", 1,
         INFINITY},
        SEED_PARAMETER,
        {NULL},
    },
    VALUE_DOUBLE,
    run_betweenness,
    estimate_betweenness,
};
