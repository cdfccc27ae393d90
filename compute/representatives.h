/* Chooses one vertex to represent each community whose members lie on several ranks. */
#pragma once

#include "compute/weighted_graph.h"

/* A vertex that may represent a community. */
typedef struct RepresentativeCandidate {
    uint64_t key;
    VertexHandle handle;
} RepresentativeCandidate;

/* Collective. Replaces each candidate by the one of least key that any rank has under the same
 * name. A rank's names all differ. */
MUST_CHECK bool representatives_choose(const WeightedGraph *graph, const uint64_t *names,
                                       RepresentativeCandidate *candidates, size_t count);
