/* Closeness centrality: the vertices that a vertex reaches, divided by the sum of the hops to them.
 * The scaled type (Wasserman and Faust, 1994) multiplies that by the share of the vertices that it
 * reaches, and the harmonic type is the mean of 1 / hops over all other vertices.
 *
 * Searches run backwards from 64 targets at a time, so that each vertex adds up its own hops. With
 * a sample of the targets, that is the estimate of Eppstein and Wang (2001). */
#include "compute/multi_source_bfs.h"
#include "compute/view.h"
#include "programs/algorithm.h"

#include <math.h>

typedef enum ClosenessType {
    CLOSENESS_PLAIN,
    CLOSENESS_SCALED,
    CLOSENESS_HARMONIC,
} ClosenessType;

typedef struct Reach {
    uint64_t vertices;
    uint64_t sum; /* Of the hops; or of their inverses, in fixed point, if the type is harmonic. */
} Reach;

typedef struct Closeness {
    ClosenessType type;
    VertexSample targets;
    MultiSourceBfs bfs;
    uint64_t depth;
    Reach *reaches; /* By owned vertex. */
} Closeness;

/* 1 in fixed point, chosen so that a sum of 1 for each target fits a word. */
static uint64_t unit_of(const Closeness *closeness) {
    return UINT64_C(1) << (63 - bit_width(closeness->targets.total));
}

static bool add_level(void *program, Visit visit) {
    const Closeness *closeness = program;
    uint64_t term = closeness->type == CLOSENESS_HARMONIC ? unit_of(closeness) / closeness->depth
                                                          : closeness->depth;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = closeness->bfs.level.items[i];
        uint64_t targets =
            (uint64_t)__builtin_popcountll(multi_source_bfs_arrivals(&closeness->bfs, vertex));
        closeness->reaches[vertex].vertices += targets;
        closeness->reaches[vertex].sum += targets * term;
    }
    return true;
}

static bool search_from_all(Engine *engine, Closeness *closeness) {
    const VertexSample *targets = &closeness->targets;
    MultiSourceBfs *bfs = &closeness->bfs;
    uint64_t first = 0;
    Checkpoint checkpoint = {engine};
    TRY(multi_source_bfs_keep(bfs, &checkpoint) && CHECKPOINT_KEEP(&checkpoint, &first, 1) &&
        CHECKPOINT_KEEP(&checkpoint, &closeness->depth, 1) &&
        CHECKPOINT_KEEP(&checkpoint, closeness->reaches, engine->projection->owned));
    for (; first < targets->total; first += BFS_SOURCES) {
        bool ended = false;
        TRY(multi_source_bfs_begin(bfs, targets, first, BFS_SOURCES));
        for (closeness->depth = 1; !ended; closeness->depth++) {
            TRY(checkpoint_pass(&checkpoint) && multi_source_bfs_advance(bfs, &ended) &&
                engine_visit(engine, bfs->level.count, add_level, closeness, NULL, 0));
        }
    }
    return true;
}

static bool has_neighbour(const Projection *projection, Direction direction, VertexIndex vertex) {
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        EdgeRange row = edge_selection_row(&(EdgeSelection){direction}, projection, vertex, side);
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            if (projection->sides[side].neighbours[edge] != vertex) {
                return true;
            }
        }
    }
    return false;
}

/* `others` is the number of targets but for the vertex itself. */
static double score_of(const Closeness *closeness, Reach reach, uint64_t others) {
    if (reach.vertices == 0) {
        return 0;
    }
    if (closeness->type == CLOSENESS_HARMONIC) {
        return (double)reach.sum / (double)unit_of(closeness) / (double)others;
    }
    double share =
        closeness->type == CLOSENESS_SCALED ? (double)reach.vertices / (double)others : 1;
    return (double)reach.vertices / (double)reach.sum * share;
}

/* A vertex that reaches others, but none of the sample, has no plain estimate: 0 would be wrong. */
static bool report_scores(Engine *engine, Direction direction, const Closeness *closeness,
                          Answer *answer) {
    Reducer unknown = {REDUCE_SUM};
    Column *scores;
    uint64_t *is_target;
    TRY((scores = answer_column(engine, answer, "closeness_centrality")) &&
        ALLOCATE_ZEROED(engine->arena, is_target, bitmap_words(engine->projection->owned)));
    VECTOR_EACH(vertex, &closeness->targets.vertices) {
        bitmap_set(is_target, *vertex);
    }
    for (VertexIndex vertex = 0; vertex < engine->projection->owned; vertex++) {
        Reach reach = closeness->reaches[vertex];
        bool is_known = reach.vertices || closeness->type != CLOSENESS_PLAIN ||
                        !has_neighbour(engine->projection, direction, vertex);
        Value score = value_of_double(
            score_of(closeness, reach, closeness->targets.total - bitmap_has(is_target, vertex)));
        TRY(column_append(scores, is_known ? score : ABSENT_VALUE));
        unknown.word += !is_known;
    }
    TRY(engine_reduce(engine, &unknown, 1));
    if (unknown.word) {
        warn(engine->context,
             "closeness_centrality: no estimate for %lu of the vertices, from which no sampled one "
             "can be reached; raise `sample_rate`",
             unknown.word);
    }
    return true;
}

static bool run_closeness(Engine *engine, const Settings *settings, Answer *answer) {
    const Projection *projection = engine->projection;
    double size = settings_real(settings, "sample_rate") * (double)projection->totals[KIND_VERTEX];
    EdgeSelection selection = {settings_direction(settings)};
    Closeness closeness = {(ClosenessType)settings_integer(settings, "type")};
    TRY(view_reverse(engine, &selection) &&
        multi_source_bfs_open(engine, selection, &closeness.bfs));
    TRY(sample_draw(engine, (uint64_t)fmax(round(size), 2),
                    (uint64_t)settings_integer(settings, "seed"), &closeness.targets));
    TRY(ALLOCATE_ZEROED(engine->arena, closeness.reaches, projection->owned));
    return search_from_all(engine, &closeness) &&
           report_scores(engine, settings_direction(settings), &closeness, answer);
}

static bool estimate_closeness(MemoryEstimate *estimate, const Settings *settings) {
    Direction direction = settings_direction(settings);
    estimate_require(estimate, direction | direction_reverse(direction));
    estimate_multi_source_bfs(estimate, direction_reverse(direction));
    estimate_array(estimate, estimate->sizes.owned, sizeof(Reach));
    estimate_words(estimate);
    return true;
}

const Algorithm CLOSENESS_CENTRALITY = {
    "closeness_centrality",
    "The number of vertices that a vertex reaches, divided by the sum of the hops to them; 0 if it "
    "reaches none.",
    "closeness_centrality",
    (const Parameter[]){
        DIRECTION_PARAMETER("both", "the way that edges are followed from the vertex"),
        {"type", PARAMETER_CHOICE, "plain",
         "scaled multiplies that by the share of the other vertices that it reaches; harmonic is "
         "the mean of 1 / hops to all others, with 0 for those that it does not reach",
         .choices = "plain scaled harmonic"},
        {"sample_rate", PARAMETER_REAL, "1",
         "the share of the vertices that hops are counted to; at least two are", 0, 1,
         .above_least = true},
        SEED_PARAMETER,
        {NULL},
    },
    VALUE_DOUBLE,
    run_closeness,
    estimate_closeness,
};
