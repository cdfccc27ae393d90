#include "programs/page_rank.h"

#include "base/progress.h"
#include "compute/undirected.h"
#include "programs/algorithm.h"

#include <float.h>
#include <math.h>

enum {
    SINK_RANK,
    CHANGE,
    EXTREME, /* Whether a vertex's weights have a sum that is unsafe to divide by. */
    SUMS,
    UPDATES_THAT_REPAY_TILES = 3,
    UPDATES_WITH_TOLERANCE = 1000,
};

typedef struct Ranking {
    const PageRank *program;
    Flow *flow;
    /* The share of its rank that a vertex sends along an edge of weight 1; 0 for a sink. */
    double *shares;
    double jump_rank;
    bool records; /* Whether this update's ranks are kept, and their change is summed. */
} Ranking;

static bool send_first_ranks(void *state, Visit visit) {
    const Ranking *ranking = state;
    const PageRank *program = ranking->program;
    const EdgeSelection *selection = &ranking->flow->selection;
    bool extreme = false;
    double sink_rank = 0;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        double weight = flow_degree(ranking->flow, (VertexIndex)vertex);
        double divisor = selection->weights_by_sender ? 1 : weight + program->weakening;
        extreme |= weight > 0 && (divisor < 0x1p-128 || divisor > 0x1p128);
        ranking->shares[vertex] = weight > 0 ? 1 / divisor : 0;
        ranking->flow->outbox[vertex].real = program->ranks[vertex] * ranking->shares[vertex];
        sink_rank += weight > 0 ? 0 : program->ranks[vertex];
    }
    visit.reducers[SINK_RANK].real = sink_rank;
    visit.reducers[EXTREME].word = extreme;
    return true;
}

/* Replaces each w(u, v) by w(u, v) / (W(u) + c). Dividing by the heaviest first keeps all in range.
 */
static bool normalise_weights(void *state, Visit visit) {
    const Ranking *ranking = state;
    const EdgeSelection *selection = &ranking->flow->selection;
    double *weights[] = {(double *)selection->weights[SIDE_OUT],
                         (double *)selection->weights[SIDE_IN]};
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        EdgeRange rows[SIDES];
        double heaviest = DBL_TRUE_MIN;
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            rows[side] = edge_selection_row(selection, ranking->flow->engine->projection,
                                            (VertexIndex)vertex, side);
            for (EdgeIndex edge = rows[side].begin; edge < rows[side].end; edge++) {
                heaviest = LARGER(heaviest, weights[side][edge]);
            }
        }
        double divisor = ranking->program->weakening / heaviest;
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            for (EdgeIndex edge = rows[side].begin; edge < rows[side].end; edge++) {
                divisor += weights[side][edge] /= heaviest;
            }
        }
        for (Side side = SIDE_OUT; side < SIDES && divisor > 0; side++) {
            for (EdgeIndex edge = rows[side].begin; edge < rows[side].end; edge++) {
                weights[side][edge] /= divisor;
            }
        }
    }
    return true;
}

/* A vertex usually sends its rank divided by W(u) + c, and each edge multiplies that by its weight.
 * Where that quotient might overflow or underflow, the weights are divided instead. */
static bool start_all(Engine *engine, Ranking *ranking, Reducer *sums) {
    size_t owned = engine->projection->owned;
    TRY(engine_visit(engine, owned, send_first_ranks, ranking, sums, SUMS));
    if (!sums[EXTREME].word) {
        return true;
    }
    ranking->flow->selection.weights_by_sender = true;
    sums[SINK_RANK].real = 0;
    return engine_visit_rows(engine, owned, normalise_weights, ranking, NULL, 0) &&
           engine_visit(engine, owned, send_first_ranks, ranking, sums, SUMS);
}

ALWAYS_INLINE void update_as(const Ranking ranking, Visit visit, bool records, bool personal) {
    const PageRank program = *ranking.program;
    Message *messages = ranking.flow->inbox;
    double sink_rank = 0;
    double change = 0;
#pragma omp simd reduction(+ : sink_rank, change)
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        double jump = personal ? program.jumps[vertex] : program.jump;
        double rank = jump * ranking.jump_rank + program.damping * messages[vertex].real;
        if (records) {
            change += fabs(rank - program.ranks[vertex]);
            program.ranks[vertex] = rank;
        }
        sink_rank += ranking.shares[vertex] == 0 ? rank : 0;
        messages[vertex].real = rank * ranking.shares[vertex];
    }
    visit.reducers[SINK_RANK].real = sink_rank;
    visit.reducers[CHANGE].real = change;
}

VECTORISED static bool update(void *state, Visit visit) {
    const Ranking *ranking = state;
    if (ranking->program->jumps) {
        update_as(*ranking, visit, true, true);
    } else if (ranking->records) {
        update_as(*ranking, visit, true, false);
    } else {
        update_as(*ranking, visit, false, false);
    }
    return true;
}

/* A checkpoint has the ranks, from which the messages follow. */
static void restore_messages(void *state) {
    const Ranking *ranking = state;
    for (size_t vertex = 0; vertex < ranking->flow->engine->projection->owned; vertex++) {
        ranking->flow->outbox[vertex].real =
            ranking->program->ranks[vertex] * ranking->shares[vertex];
    }
}

bool page_rank_run(Engine *engine, PageRank *program) {
    size_t owned = engine->projection->owned;
    Ranking ranking = {program};
    Reducer sums[SUMS] = {{REDUCE_REAL_SUM}, {REDUCE_REAL_SUM}, {REDUCE_OR}};
    program->selection.repeated = program->most_updates >= UPDATES_THAT_REPAY_TILES;
    TRY(ranking.flow = flow_open_dense(engine, &COMBINE_REAL_SUM, program->selection));
    TRY(ALLOCATE(engine->arena, ranking.shares, owned));
    TRY(start_all(engine, &ranking, sums));

    uint64_t done = 0;
    Checkpoint checkpoint = {engine, .after_restore = restore_messages, .hook_data = &ranking};
    TRY(CHECKPOINT_KEEP(&checkpoint, program->ranks, owned) &&
        CHECKPOINT_KEEP(&checkpoint, &sums[SINK_RANK].real, 1) &&
        CHECKPOINT_KEEP(&checkpoint, &done, 1));

    program->residual = INFINITY;
    progress_expect_supersteps(engine->context, program->tolerance > 0 ? 0 : program->most_updates);
    for (; done < program->most_updates && program->residual >= program->tolerance; done++) {
        TRY(checkpoint_pass(&checkpoint));
        ranking.jump_rank =
            (1 - program->damping) * program->total +
            (program->keeps_sink_rank ? program->damping * sums[SINK_RANK].real : 0);
        sums[SINK_RANK].real = sums[CHANGE].real = 0;
        /* Unless it may stop early, only the last update's change counts. */
        ranking.records = program->tolerance > 0 || engine->context->checkpoints ||
                          done + 2 >= program->most_updates;
        TRY(flow_iterate(ranking.flow, update, &ranking, sums, LENGTH(sums)));
        program->residual = sums[CHANGE].real;
        TRY(isfinite(program->residual) ||
            fail(engine->context, ERROR_LIMIT,
                 "the ranks overflow: they are too large for a double; lower `init_value`"));
    }

    /* Writing the ranks can then use this memory. */
    arena_release(ranking.shares);
    arena_release(ranking.flow->inbox);
    arena_release(ranking.flow->outbox);
    return true;
}

static bool check_settings(const Settings *settings) {
    bool normalized = settings_integer(settings, "normalized");
    const char *misplaced = !normalized ? (settings_given(settings, "ids") ? "ids" : NULL)
                            : settings_integer(settings, "weaken") != 1 ? "weaken"
                            : settings_given(settings, "init_value")    ? "init_value"
                                                                        : NULL;
    return !misplaced ||
           fail(arena_context(settings->arena), ERROR_INVALID, "%s: `%s` %s normalized: true",
                settings->subject, misplaced, normalized ? "does not go with" : "needs");
}

static bool personalise(Engine *engine, const Settings *settings, PageRank *program) {
    Indexes sources;
    double *jumps;
    TRY(settings_vertices(settings, "ids", engine->projection, &sources));
    Reducer total = {REDUCE_SUM, .word = sources.count};
    TRY(engine_reduce(engine, &total, 1));
    TRY(program->jumps = ALLOCATE_ZEROED(engine->arena, jumps, engine->projection->owned));
    VECTOR_EACH(vertex, &sources) {
        jumps[*vertex] = 1 / (double)total.word;
    }
    return true;
}

typedef struct FirstRanks {
    const PageRank *program;
    double rank; /* Of each vertex, unless the jumps are personalised. */
} FirstRanks;

static bool set_first_ranks(void *job, Visit visit) {
    const FirstRanks first = *(const FirstRanks *)job;
    const double *jumps = first.program->jumps;
    double *ranks = first.program->ranks;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        ranks[vertex] = jumps ? jumps[vertex] : first.rank;
    }
    return true;
}

static bool run_page_rank(Engine *engine, const Settings *settings, Answer *answer) {
    const uint64_t *totals = engine->projection->totals;
    bool normalized = settings_integer(settings, "normalized");
    bool converges = settings_given(settings, "tolerance");
    double share = 1 / (double)LARGER(totals[KIND_VERTEX], 1);
    PageRank program = {
        {settings_direction(settings)},
        .damping = settings_real(settings, "damping"),
        .jump = normalized ? share : 1,
        .total = 1,
        .keeps_sink_rank = normalized,
        .most_updates = converges && !settings_given(settings, "loop_num")
                            ? UPDATES_WITH_TOLERANCE
                            : (uint64_t)settings_integer(settings, "loop_num"),
        .tolerance = converges ? settings_real(settings, "tolerance") : 0,
    };
    TRY(!settings_given(settings, "ids") || personalise(engine, settings, &program));
    Weighting weighting = {.defers_sides = true};
    TRY(settings_weighting(settings, "edge_property", &weighting));
    TRY(settings_given(settings, "direction")
            ? weights_of_edges(engine, &weighting, &program.selection)
            : undirected_select(engine, &weighting, &program.selection));
    if (settings_integer(settings, "weaken") == 2) {
        program.weakening = (double)(totals[KIND_EDGE] - weighting.skipped) * share;
    }

    double initial = normalized ? share : settings_real(settings, "init_value");
    TRY(program.ranks = answer_array(engine, answer, "rank", VALUE_DOUBLE));
    TRY(engine_visit(engine, engine->projection->owned, set_first_ranks,
                     &(FirstRanks){&program, initial}, NULL, 0));
    TRY(page_rank_run(engine, &program));
    answer->has_residual = program.most_updates > 0;
    answer->residual = program.residual;
    answer->unconverged = converges && program.residual >= program.tolerance;
    return true;
}

static bool estimate_page_rank(MemoryEstimate *estimate, const Settings *settings) {
    PropertyNames names;
    Direction direction = settings_direction(settings);
    bool has_view = false;
    TRY(settings_properties(settings, "edge_property", &names));
    MemoryEstimate by_rows = *estimate;
    TRY(settings_given(settings, "direction")
            ? estimate_weights(&by_rows, &names, direction)
            : estimate_undirected(&by_rows, &names, &direction, &has_view));
    if (names.count == 0 && !has_view && estimate_has_tiles(estimate, direction) &&
        settings_integer(settings, "loop_num") >= UPDATES_THAT_REPAY_TILES) {
        estimate_words(estimate);
        estimate_tiles(estimate, direction);
    } else {
        *estimate = by_rows;
        estimate_words(estimate);
    }
    uint64_t held = estimate->held;
    estimate_words(estimate);
    estimate_flow(estimate, false);
    estimate_release(estimate, estimate->held - held);
    return true;
}

const Algorithm PAGE_RANK = {
    "page_rank",
    "PageRank: r' = (1 - d) + d × the sum of r(u) / (outdeg(u) + c) over the edges from u.",
    "rank",
    (const Parameter[]){
        {"damping", PARAMETER_REAL, "0.8", "d", 0, 1},
        {"loop_num", PARAMETER_INTEGER, "10", "the most updates; 1000 if there is a tolerance", 0,
         INFINITY},
        {"init_value", PARAMETER_REAL, "0.2", "the rank that each vertex starts with", 0, INFINITY},
        {"weaken", PARAMETER_INTEGER, "1", "1: c is 0. 2: c is edges / vertices (ArticleRank)", 1,
         2},
        DIRECTION_PARAMETER(
            "out", "the way that rank flows; unless it is given, both ways along undirected edges"),
        EDGE_PROPERTY_PARAMETER("weights by which a vertex shares out its rank"),
        DEFAULT_WEIGHT_PARAMETER(0, INFINITY, "edge_property"),
        {"tolerance", PARAMETER_REAL, NULL,
         "stops once an update changes the ranks by less, in all", 0, INFINITY},
        {"normalized", PARAMETER_BOOL, "false",
         "starts at 1/N and sums to 1, spreading the rank of sinks"},
        {"ids", PARAMETER_IDS, NULL,
         "with normalized, the only vertices where rank starts, and that jumps and sinks lead to"},
        {NULL},
    },
    VALUE_DOUBLE,
    run_page_rank,
    estimate_page_rank,
    check_settings,
};
