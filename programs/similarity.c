/* Node similarity: each vertex is the set of its neighbours, or the vector of its edges' weights,
 * and is paired with the most similar others. The weighted Jaccard index is Ružička's. Only
 * vertices that share a neighbour are compared, by the method of compute/similarity_join.c. */
#include "compute/similarity_join.h"
#include "programs/algorithm.h"

#include <math.h>

static SimilarityQuery read_query(const Settings *settings) {
    return (SimilarityQuery){
        (SimilarityMeasure)settings_integer(settings, "type"),
        (uint64_t)settings_integer(settings, "top_k"),
        (uint64_t)settings_integer(settings, "min_common"),
        settings_real(settings, "cutoff"),
        settings_given(settings, "max_degree") ? (uint64_t)settings_integer(settings, "max_degree")
                                               : UINT64_MAX,
    };
}

static bool run_similarity(Engine *engine, const Settings *settings, Answer *answer) {
    bool for_all = !settings_given(settings, "ids");
    Indexes sources;
    EdgeSelection selection = {settings_direction(settings), settings->edge_labels};
    Weighting weighting = {.labels = settings->edge_labels};
    TRY(for_all || settings_vertices(settings, "ids", engine->projection, &sources));
    TRY(settings_weighting(settings, "edge_property", &weighting) &&
        weights_of_edges(engine, &weighting, &selection));

    const int64_t *keys;
    SimilarSets *similar;
    TRY((keys = id_order_keys(engine)) && ALLOCATE(engine->arena, similar, 1) &&
        similar_sets_open(engine, &selection, keys, read_query(settings), similar));
    uint64_t skipped = similar->index.skipped;
    TRY(!settings_given(settings, "max_degree") ||
        (answer->summary = arena_format(engine->arena, "max_degree skipped %lu neighbour%s",
                                        skipped, skipped == 1 ? "" : "s")));
    return VECTOR_PUSH(engine->arena, &answer->names, "similarity") &&
           similarity_join_open(engine, similar, for_all ? NULL : &sources, &answer->stream);
}

static bool estimate_similarity(MemoryEstimate *estimate, const Settings *settings) {
    PropertyNames names;
    TRY(settings_properties(settings, "edge_property", &names) &&
        estimate_weights(estimate, &names, settings_direction(settings)));
    estimate_keys(estimate);
    estimate_array(estimate, estimate->locals, sizeof(int64_t));
    estimate_similar_sets(estimate, settings_direction(settings), names.count);
    estimate_similarity_join(estimate, read_query(settings).top_k);
    return true;
}

const Algorithm SIMILARITY = {
    "similarity",
    "For each vertex, the others whose sets of neighbours are most like its own: the best first, "
    "and ties by id.",
    "only _from, _to and similarity",
    (const Parameter[]){
        {"type", PARAMETER_CHOICE, "jaccard",
         "divides the common neighbours by the union of the two sets, by the smaller set, or by "
         "the geometric mean of their sizes",
         .choices = "jaccard overlap cosine"},
        DIRECTION_PARAMETER("both", "the edges that lead to a vertex's neighbours"),
        {"top_k", PARAMETER_INTEGER, "10", "the most pairs for each vertex", 1, INFINITY},
        {"min_common", PARAMETER_INTEGER, "1", "the fewest common neighbours of a pair", 1,
         INFINITY},
        {"cutoff", PARAMETER_REAL, "0", "the least similarity of a pair", 0, 1},
        {"max_degree", PARAMETER_INTEGER, NULL,
         "a neighbour of more vertices than this is not taken as common to any", 1, INFINITY},
        EDGE_PROPERTY_PARAMETER("weights, which make each set a vector"),
        DEFAULT_WEIGHT_PARAMETER(0, INFINITY, "edge_property"),
        {"ids", PARAMETER_IDS, NULL, "the only vertices that are _from; any may be _to"},
        {NULL},
    },
    VALUE_DOUBLE,
    run_similarity,
    estimate_similarity,
    .tabular = true,
    .gives_pairs = true,
};
