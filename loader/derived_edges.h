/* Edges that only a projection has: those that stand for parallel ones, and those that a traversal
 * gives. They are written to a commit that will be set aside as the projection's own version, so
 * whatever reads that later, on any number of ranks, needs to know nothing of how they were made.
 */
#pragma once

#include "store/commit.h"
#include "store/shuffle.h"

/* An optional column of longs: how many equal edges each row stands for. */
#define FACET_BULK FACET_ORIGIN

typedef enum MergeFunction {
    MERGE_COUNT,
    MERGE_SUM,
    MERGE_MIN,
    MERGE_MAX,
    MERGE_FUNCTIONS,
} MergeFunction;

/* One property of a merged edge. */
typedef struct MergeRule {
    MergeFunction function;
    const char *name;
    const char *key; /* The key that is aggregated; NULL for a count. */
} MergeRule;

typedef VECTOR(MergeRule) MergeRules;

typedef struct DerivedEdges {
    Commit *commit;
    bool merges; /* Edges with the same label and ends become one. */
    MergeRules rules;
    Shuffle *shuffle;
    /* The labels whose stored edges are merged. They keep only the keys that the commit has. */
    Names stored_labels;
    /* By rule, whether any edge had its key. A last word says whether any edge was merged. */
    uint64_t *made;
} DerivedEdges;

/* Local, on all ranks. The caller has set `commit`, `merges` and `rules`. If edges are merged, the
 * commit's edge labels become empty, and their edges have to be added again. */
MUST_CHECK bool derived_edges_open(DerivedEdges *edges);

/* Local. The columns to read of the stored edges that are merged. */
MUST_CHECK bool derived_edges_want(const DerivedEdges *edges, Wanted *wanted);

/* Collective. Adds all stored edges that are merged, from the commit's base. */
MUST_CHECK bool derived_edges_add_stored(DerivedEdges *edges);

/* Local, on all ranks. Adds a label that the commit does not have. */
MUST_CHECK bool derived_edges_add_label(DerivedEdges *edges, const char *label);

/* Local, from any thread. The rows have the uuids of their ends. They wait on this rank until
 * the shuffle is delivered. */
MUST_CHECK bool derived_edges_add(const DerivedEdges *edges, const char *label, const Rows *rows);

/* Collective. Writes the edges to the commit. It fails if no label has the key of some rule. */
MUST_CHECK bool derived_edges_finish(DerivedEdges *edges);
