/* Fast random projection (Chen et al., 2019). Each vertex starts with a sparse random vector, and
 * in each iteration takes the weighted mean of its neighbours' vectors. Its embedding is a weighted
 * sum of its vectors after each iteration, each scaled to length 1.
 *
 * Vectors are cut into slabs of a few dimensions, and mirrors hold only one slab at a time. Sums
 * are doubles, in which a product of two floats is exact, so a fused multiply-add changes nothing.
 */
#include "base/cancellation.h"
#include "base/progress.h"
#include "compute/checkpoint.h"
#include "compute/transitions.h"
#include "programs/algorithm.h"

#include <math.h>

enum {
    SLAB_WIDTH = 32,
    SPARSENESS = 3, /* One in so many starting numbers is not 0 (Achlioptas, 2003). */
    LOOK_AHEAD = 16,
    MOST_DIMENSIONS = 1 << 14,
    MOST_ITERATIONS = 100,
    ENCODED_FLOAT = 9, /* Bytes in a column. */
};

typedef struct Slab {
    float items[SLAB_WIDTH];
} Slab;

typedef struct Embedding {
    Engine *engine;
    Transitions transitions;
    uint64_t *keys; /* By local vertex, a hash of the seed and its id. */
    uint64_t seed;
    size_t dimension;
    size_t slabs;

    Slab *vectors; /* Slab by slab, and then by owned vertex. */
    Slab *sent;    /* One slab, by local vertex, as it was before this iteration. */
    Slab *current; /* Where that slab lies in `vectors`. */
    double weight; /* This iteration's weight in the sum. */
    Slab *sums;    /* By owned vertex, and then slab by slab. */
} Embedding;

static inline Slab *slab_of(const Embedding *embedding, size_t vertex, size_t slab) {
    return &embedding->vectors[slab * embedding->engine->projection->owned + vertex];
}

/* The last slab is filled up with zeros. */
static bool draw_vectors(void *job, Visit visit) {
    const Embedding *embedding = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        Value id = id_normal(projection_id(embedding->engine->projection, (VertexIndex)vertex));
        embedding->keys[vertex] = hash_combine(embedding->seed, id_key(id));
        for (size_t i = 0; i < embedding->slabs * SLAB_WIDTH; i++) {
            uint64_t draw = (hash_combine(embedding->keys[vertex], i) >> 32) * 2 * SPARSENESS >> 32;
            slab_of(embedding, vertex, i / SLAB_WIDTH)->items[i % SLAB_WIDTH] =
                (float)(((draw == 0) - (draw == 1)) * (i < embedding->dimension));
        }
    }
    return true;
}

VECTORISED static bool take_means(void *job, Visit visit) {
    const Embedding embedding = *(const Embedding *)job;
    const Adjacency *rows = &embedding.transitions.rows;
    const float *shares = embedding.transitions.shares;
    EdgeIndex last = rows->starts[visit.end] - 1;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        EdgeRange row = adjacency_row(rows, (VertexIndex)vertex);
        double sums[SLAB_WIDTH] = {0};
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            const Slab *ahead = &embedding.sent[rows->neighbours[SMALLER(edge + LOOK_AHEAD, last)]];
            __builtin_prefetch(&ahead->items[0], 0, 2);
            __builtin_prefetch(&ahead->items[SLAB_WIDTH / 2], 0, 2);

            const float *items = embedding.sent[rows->neighbours[edge]].items;
            double share = shares ? shares[edge] : 1;
            for (size_t i = 0; i < SLAB_WIDTH; i++) {
                sums[i] += share * items[i];
            }
        }
        double factor = shares || row.begin == row.end ? 1 : 1 / (double)(row.end - row.begin);
        for (size_t i = 0; i < SLAB_WIDTH; i++) {
            embedding.current[vertex].items[i] = (float)(sums[i] * factor);
        }
    }
    return true;
}

static bool copy_slab(void *job, Visit visit) {
    const Embedding *embedding = job;
    memcpy(embedding->sent + visit.begin, embedding->current + visit.begin,
           (visit.end - visit.begin) * sizeof(Slab));
    return true;
}

static double length_of(const Embedding *embedding, size_t vertex) {
    double squares[SLAB_WIDTH] = {0};
    double sum = 0;
    for (size_t slab = 0; slab < embedding->slabs; slab++) {
        const float *items = slab_of(embedding, vertex, slab)->items;
        for (size_t i = 0; i < SLAB_WIDTH; i++) {
            squares[i] += (double)items[i] * items[i];
        }
    }
    for (size_t i = 0; i < SLAB_WIDTH; i++) {
        sum += squares[i];
    }
    return sqrt(sum);
}

static bool add_unit_vectors(void *job, Visit visit) {
    const Embedding *embedding = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        double length = length_of(embedding, vertex);
        double factor = length > 0 ? embedding->weight / length : 0;
        for (size_t slab = 0; slab < embedding->slabs; slab++) {
            const Slab from = *slab_of(embedding, vertex, slab);
            Slab *sums = &embedding->sums[vertex * embedding->slabs + slab];
            for (size_t i = 0; i < SLAB_WIDTH; i++) {
                sums->items[i] += (float)(factor * from.items[i]);
            }
        }
    }
    return true;
}

static bool iterate(Embedding *embedding, Value weights) {
    Engine *engine = embedding->engine;
    size_t owned = engine->projection->owned;
    uint64_t step = 0;
    Checkpoint checkpoint = {engine};
    TRY(CHECKPOINT_KEEP(&checkpoint, &step, 1) &&
        CHECKPOINT_KEEP(&checkpoint, embedding->vectors, embedding->slabs * owned) &&
        CHECKPOINT_KEEP(&checkpoint, embedding->sums, owned * embedding->slabs));
    progress_expect_supersteps(engine->context, weights.length * embedding->slabs);
    for (; step < weights.length * embedding->slabs; step++) {
        TRY(checkpoint_pass(&checkpoint));
        embedding->current = embedding->vectors + step % embedding->slabs * owned;
        embedding->weight = weights.items[step / embedding->slabs].real;
        TRY(engine_visit(engine, owned, copy_slab, embedding, NULL, 0) &&
            engine_update_mirrors(engine, embedding->sent, sizeof(Slab)) &&
            engine_visit_rows(engine, owned, take_means, embedding, NULL, 0));
        TRY((step + 1) % embedding->slabs || embedding->weight == 0 ||
            engine_visit_rows(engine, owned, add_unit_vectors, embedding, NULL, 0));
        TRY(engine_end_superstep(engine, NULL, 0));
    }
    progress_end(engine->context);
    return true;
}

static bool embed(Embedding *embedding, const Settings *settings) {
    Engine *engine = embedding->engine;
    Projection *projection = engine->projection;
    size_t locals = mirrors_locals(&projection->mirrors);
    EdgeSelection selection = {settings_direction(settings)};
    Weighting weighting = {0};
    TRY(settings_weighting(settings, "edge_property", &weighting) &&
        weights_of_edges(engine, &weighting, &selection) &&
        projection_load(projection, KIND_VERTEX, &(Wanted){.ids = true}));
    char *unaligned; /* An aligned slab takes two cache lines, and any other three. */
    TRY(unaligned = arena_allocate(engine->arena, locals + 1, sizeof(Slab)));
    embedding->sent = (Slab *)(unaligned + -(uintptr_t)unaligned % sizeof(Slab));
    return ALLOCATE(engine->arena, embedding->vectors, embedding->slabs * projection->owned) &&
           ALLOCATE(engine->arena, embedding->keys, locals) &&
           engine_visit_rows(engine, projection->owned, draw_vectors, embedding, NULL, 0) &&
           transitions_build(engine, &selection, embedding->keys, &embedding->transitions) &&
           iterate(embedding, settings_value(settings, "iteration_weights"));
}

static bool list_embeddings(Engine *engine, const Embedding *embedding, Column *column) {
    size_t dimension = embedding->dimension;
    size_t owned = engine->projection->owned;
    Value *items;
    TRY(ALLOCATE(engine->arena, items, dimension) &&
        buffer_reserve(&column->data, owned * (dimension + 1) * ENCODED_FLOAT));
    for (size_t vertex = 0; vertex < owned; vertex++) {
        const Slab *sums = &embedding->sums[vertex * embedding->slabs];
        for (size_t i = 0; i < dimension; i++) {
            items[i] = value_of_float(sums[i / SLAB_WIDTH].items[i % SLAB_WIDTH]);
        }
        TRY(((vertex + 1) % POLL_ROWS || cancellation_poll(engine->context)) &&
            column_append(column, value_of_items(VALUE_LIST, items, dimension)));
    }
    return true;
}

static bool run_fast_rp(Engine *engine, const Settings *settings, Answer *answer) {
    size_t dimension = (size_t)settings_integer(settings, "dimension");
    Arena *scratch;
    Column *column;
    TRY(scratch = arena_child(engine->arena));
    Engine working = engine_of(scratch, engine->projection);
    Embedding embedding = {&working, .seed = hash_mix((uint64_t)settings_integer(settings, "seed")),
                           .dimension = dimension, .slabs = divide_up(dimension, SLAB_WIDTH)};
    TRY(ALLOCATE_ZEROED(engine->arena, embedding.sums,
                        engine->projection->owned * embedding.slabs) &&
        embed(&embedding, settings));
    arena_close(scratch);
    TRY((column = answer_column(engine, answer, "embedding")) &&
        list_embeddings(engine, &embedding, column));
    arena_release(embedding.sums);
    return true;
}

static bool estimate_fast_rp(MemoryEstimate *estimate, const Settings *settings) {
    uint64_t dimension = (uint64_t)settings_integer(settings, "dimension");
    const SizeEstimate *sizes = &estimate->sizes;
    Direction direction = settings_direction(settings);
    PropertyNames names;
    TRY(settings_properties(settings, "edge_property", &names) &&
        estimate_weights(estimate, &names, direction) &&
        estimate_load(estimate, KIND_VERTEX, &(Wanted){.ids = true}));
    uint64_t slabs = sizes->owned * divide_up(dimension, SLAB_WIDTH);
    uint64_t sums = estimate_array(estimate, slabs, sizeof(Slab));
    uint64_t working = estimate_array(estimate, slabs, sizeof(Slab)) +
                       estimate_array(estimate, estimate->locals, sizeof(Slab)) +
                       estimate_array(estimate, sizes->shared, sizeof(Slab)) +
                       estimate_array(estimate, estimate->locals + sizes->owned, sizeof(uint64_t)) +
                       estimate_array(estimate,
                                      direction_has(direction, SIDE_OUT) * sizes->edges[SIDE_OUT] +
                                          direction_has(direction, SIDE_IN) * sizes->edges[SIDE_IN],
                                      sizeof(VertexIndex) + (names.count ? sizeof(float) : 0));
    estimate_release(estimate, working);
    estimate_array(estimate, sizes->owned * (dimension + 1), ENCODED_FLOAT);
    estimate_words(estimate);
    estimate_release(estimate, sums);
    estimate->list_items = dimension;
    return true;
}

static bool check_fast_rp(const Settings *settings) {
    Value weights = settings_value(settings, "iteration_weights");
    bool has_weight = false;
    for (size_t i = 0; i < weights.length; i++) {
        has_weight |= weights.items[i].real != 0;
    }
    return (has_weight && weights.length <= MOST_ITERATIONS) ||
           fail(arena_context(settings->arena), ERROR_INVALID,
                "%s: `iteration_weights` must have from 1 to %d numbers, not all of them 0",
                settings->subject, MOST_ITERATIONS);
}

const Algorithm FAST_RP = {
    "fast_rp",
    "FastRP: a list of floats for each vertex, such that vertices with similar surroundings have "
    "similar lists. A vertex without edges has zeros.",
    "embedding",
    (const Parameter[]){
        {"dimension", PARAMETER_INTEGER, "128", "the length of a list", 1, MOST_DIMENSIONS},
        {"iteration_weights", PARAMETER_REALS, "[0, 1, 1]",
         "how much the vertices count that are 1, 2, 3… hops away", -1000, 1000},
        DIRECTION_PARAMETER("both", "the edges that lead to a vertex's neighbours"),
        EDGE_PROPERTY_PARAMETER("the weights of neighbours, in place of 1"),
        DEFAULT_WEIGHT_PARAMETER(0, INFINITY, "edge_property"),
        {"seed", PARAMETER_INTEGER, "0",
         "decides, with its id, the vector that a vertex starts with"},
        {NULL},
    },
    VALUE_ABSENT,
    run_fast_rp,
    estimate_fast_rp,
    check_fast_rp,
};
