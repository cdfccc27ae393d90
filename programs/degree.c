/* Degree centrality: the number of a vertex's edges, or the sum of their weights. A self-loop is
 * one edge out and one in. */
#include "compute/edge_selection.h"
#include "programs/algorithm.h"

typedef struct Degree {
    const Projection *projection;
    EdgeSelection selection;
    int64_t *counts;
    double *sums;
} Degree;

static bool measure(void *program, Visit visit) {
    const Degree *degree = program;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        double sum =
            edge_selection_degree(&degree->selection, degree->projection, (VertexIndex)vertex);
        if (degree->sums) {
            degree->sums[vertex] = sum;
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
    Weighting weighting = {.any_sign = true};
    TRY(settings_properties(settings, "edge_property", &weighting.names) &&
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
        EDGE_PROPERTY_PARAMETER("the weights to sum; an edge without one counts as 0"),
        {NULL},
    },
    VALUE_LONG,
    run_degree,
    estimate_degree,
};
