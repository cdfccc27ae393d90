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
    const char *key; /* That it is made from; NULL for a count. */
} MergeRule;

typedef VECTOR(MergeRule) MergeRules;

typedef struct DerivedEdges {
    Commit *commit;
    bool merges; /* Edges with the same label and ends become one. */
    MergeRules rules;
    Shuffle *shuffle;
    Names stored_labels; /* Whose edges are merged. They keep only the keys that the commit has. */
    uint64_t *made; /* By rule: whether any edge has had its key. Last, whether there is any. */
} DerivedEdges;

/* Local, on all ranks, with the first three set. If it merges, the commit's edge labels become
 * empty, and their edges are to be added again. */
MUST_CHECK bool derived_edges_open(DerivedEdges *edges);

/* Local. The keys to read of those edges. */
MUST_CHECK bool derived_edges_want(const DerivedEdges *edges, Wanted *wanted);

/* Collective. Adds all of those edges from the commit's base. */
MUST_CHECK bool derived_edges_add_stored(DerivedEdges *edges);

/* Local, on all ranks. Adds a label that the commit does not have. */
MUST_CHECK bool derived_edges_add_label(DerivedEdges *edges, const char *label);

/* Local, from any thread. The rows have the uuids of their ends. They wait on this rank until
 * the shuffle is delivered. */
MUST_CHECK bool derived_edges_add(const DerivedEdges *edges, const char *label, const Rows *rows);

/* Collective. Writes them to the commit. It fails if a rule's key is unknown to all labels. */
MUST_CHECK bool derived_edges_finish(DerivedEdges *edges);
