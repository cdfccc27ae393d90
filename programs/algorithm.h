/* The vertex programs that algo() runs. Each is a file with one descriptor, listed in algorithm.c.
 */
#pragma once

#include "compute/memory_estimates.h"
#include "programs/algorithm_answer.h"

typedef struct Algorithm {
    const char *name;
    const char *summary;
    const char *columns;         /* Describes the columns after the vertex's id. */
    const Parameter *parameters; /* Besides COMMON_PARAMETERS. */
    ValueType yields;            /* The usual type of its result; absent if it is not a number. */

    /* Collective. It checks what depends on the graph before it begins any work. */
    bool (*run)(Engine *engine, const Settings *settings, Answer *answer);

    /* Local. Adds the memory that `run` takes to that of the projection. A plugin has none. */
    bool (*estimate)(MemoryEstimate *estimate, const Settings *settings);

    /* Local, and optional. Refuses settings that do not go together, before any graph is opened. */
    bool (*check)(const Settings *settings);

    bool tabular;     /* Its answer is a table of its own, or a stream. */
    bool gives_pairs; /* Its answer is a stream of pairs, which can be stored as edges. */
    const struct shoal_program *plugin; /* Set in place of `run` for a user's program. */
} Algorithm;

/* The algorithms that a user has added. */
typedef struct Algorithms {
    VECTOR(const Algorithm *) each;
} Algorithms;

extern const Parameter COMMON_PARAMETERS[];

enum {
    PARAMETER_TABLES = 4
};

/* Local. Whether its first column is `community_id` or `label`, so that it takes `size` and
 * `min_size`. A plugin that has a parameter of either name keeps its own instead. */
bool algorithm_gives_communities(const Algorithm *algorithm);

/* Local. Lists the tables of an algorithm's parameters, for settings_read. COMMON_PARAMETERS come
 * last. */
void algorithm_parameters(const Algorithm *algorithm, const Parameter *tables[PARAMETER_TABLES]);

extern const Algorithm DEGREE;
extern const Algorithm PAGE_RANK;
extern const Algorithm WCC;
extern const Algorithm SCC;
extern const Algorithm BFS;
extern const Algorithm SSSP;
extern const Algorithm LPA;
extern const Algorithm LEIDEN;
extern const Algorithm LOUVAIN;
extern const Algorithm K_CORE;
extern const Algorithm TRIANGLE_COUNTING;
extern const Algorithm CLUSTERING_COEFFICIENT;
extern const Algorithm CLOSENESS_CENTRALITY;
extern const Algorithm BETWEENNESS_CENTRALITY;
extern const Algorithm SIMILARITY;
extern const Algorithm RANDOM_WALK;
extern const Algorithm FAST_RP;

/* Local. The built-in algorithms, then those added, which may be NULL, and then NULL. */
const Algorithm *algorithm_at(const Algorithms *added, size_t index);

/* Local. The algorithm, or an error that suggests another; see algorithm_names.c. */
MUST_CHECK const Algorithm *algorithm_find(Context *context, const Algorithms *added,
                                           const char *name);
