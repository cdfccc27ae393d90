/* Degree centrality: the number of a vertex's edges, or the sum of their weights. A self-loop is
 * one edge out and one in. */
#include "compute/edge_selection.h"
#include "programs/algorithm.h"

#include <math.h>

typedef struct Degree {
    const Projection *projection;
    EdgeSelection selection;
    int64_t *counts;
    double *sums;
} Degree;

/* Adds a vertex's weights again, scaled down, after their plain sum was not finite. With negative
 * weights a partial sum may overflow although the total does not. */
static bool add_scaled(const Degree *degree, VertexIndex vertex, double *sum) {
    double scaled = 0;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        EdgeRange row = edge_selection_row(&degree->selection, degree->projection, vertex, side);
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            scaled += degree->selection.weights[side][edge] * 0x1p-64;
        }
    }
    *sum = scaled * 0x1p64;
    return isfinite(*sum) || !isfinite(scaled) ||
           fail(arena_context(degree->projection->arena), ERROR_LIMIT,
                "a sum of weights overflows: it is too large for a double, which ends at 1.8e308; "
                "scale the weights down");
}

static bool measure(void *program, Visit visit) {
    const Degree *degree = program;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        double sum =
            edge_selection_degree(&degree->selection, degree->projection, (VertexIndex)vertex);
        if (degree->sums) {
            degree->sums[vertex] = sum;
            TRY(isfinite(sum) || add_scaled(degree, (VertexIndex)vertex, &degree->sums[vertex]));
        } else {
            degree->counts[vertex] = (int64_t)sum;
        }
    }
    return true;
}

static bool run_degree(Engine *engine, const Settings *settings, Answer *answer) {
    Projection *projection = engine->projection;
    Direction asked = settings_direction(settings);
    Degree degree = {projection, {asked & projection->direction}};
    Weighting weighting = {.any_number = true};
    TRY(settings_weighting(settings, "edge_property", &weighting) &&
        weights_of_edges(engine, &weighting, &degree.selection));
    if (degree.selection.direction != asked) {
        warn(engine->context, "projection \"%s\" has no %s side of its edges, so they count as 0",
             projection->name, direction_has(projection->direction, SIDE_IN) ? "out" : "in");
    }

    if (weighting.names.count) {
        TRY(degree.sums = answer_array(engine, answer, "degree_centrality", VALUE_DOUBLE));
    } else {
        TRY(degree.counts = answer_array(engine, answer, "degree_centrality", VALUE_LONG));
    }
    return engine_visit(engine, projection->owned, measure, &degree, NULL, 0) &&
           engine_end_superstep(engine, NULL, 0);
}

static bool estimate_degree(MemoryEstimate *estimate, const Settings *settings) {
    Direction sides = estimate->sizes.outline->name ? estimate->sides : DIRECTION_BOTH;
    PropertyNames names;
    TRY(settings_properties(settings, "edge_property", &names) &&
        estimate_weights(estimate, &names, settings_direction(settings) & sides));
    estimate_words(estimate);
    return true;
}

const Algorithm DEGREE = {
    "degree",
    "The number of a vertex's edges, or the sum of their weights.",
    "degree_centrality",
    (const Parameter[]){
        DIRECTION_PARAMETER("both", "which edges count"),
        EDGE_PROPERTY_PARAMETER("the weights to sum"),
        DEFAULT_WEIGHT_PARAMETER(0, 0, "edge_property"),
        {NULL},
    },
    VALUE_LONG,
    run_degree,
    estimate_degree,
};
