#include "programs/algorithm.h"

#include <math.h>

static const Algorithm *const ALGORITHMS[] = {
    &DEGREE,
    &PAGE_RANK,
    &WCC,
    &SCC,
    &BFS,
    &SSSP,
    &LPA,
    &LEIDEN,
    &LOUVAIN,
    &K_CORE,
    &TRIANGLE_COUNTING,
    &CLUSTERING_COEFFICIENT,
    &CLOSENESS_CENTRALITY,
    &BETWEENNESS_CENTRALITY,
    &SIMILARITY,
    &RANDOM_WALK,
    &FAST_RP,
};

const Parameter COMMON_PARAMETERS[] = {
    {"project", PARAMETER_TEXT, NULL, "the projection; without it, the whole graph",
     .alias = "projection"},
    {"order", PARAMETER_CHOICE, NULL,
     "sorts by the result; ties, and all rows without it, go by id", .choices = "asc desc"},
    {"limit", PARAMETER_INTEGER, "-1", "keeps so many rows; -1 keeps all", -1, INFINITY},
    {"return_id_uuid", PARAMETER_CHOICE, "id", "how a row names its vertex",
     .choices = "id uuid both"},
    {"columns", PARAMETER_NAMES, NULL, "stored properties to add to each row"},
    {NULL},
};

static const Parameter COMMUNITY_PARAMETERS[] = {
    {"size", PARAMETER_BOOL, "false", "adds a column with the size of the vertex's community"},
    {"min_size", PARAMETER_INTEGER, NULL, "leaves out the vertices of smaller communities", 1,
     INFINITY},
    {NULL},
};

bool algorithm_gives_communities(const Algorithm *algorithm) {
    for (const Parameter *own = algorithm->parameters; own->name; own++) {
        TRY(strcmp(own->name, "size") != 0 && strcmp(own->name, "min_size") != 0);
    }
    Text first = {algorithm->columns, strcspn(algorithm->columns, ",; ")};
    return text_is(first, "community_id") || text_is(first, "label");
}

void algorithm_parameters(const Algorithm *algorithm, const Parameter *tables[PARAMETER_TABLES]) {
    *tables++ = algorithm->parameters;
    if (algorithm_gives_communities(algorithm)) {
        *tables++ = COMMUNITY_PARAMETERS;
    }
    *tables++ = COMMON_PARAMETERS;
    *tables = NULL;
}

const Algorithm *algorithm_at(const Algorithms *added, size_t index) {
    if (index < LENGTH(ALGORITHMS)) {
        return ALGORITHMS[index];
    }
    index -= LENGTH(ALGORITHMS);
    return added && index < added->each.count ? added->each.items[index] : NULL;
}
