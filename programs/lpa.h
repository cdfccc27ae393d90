/* Synchronous label propagation (Raghavan, Albert and Kumara, 2007; LDBC's CDLP), for algo(lpa) and
 * Gremlin's peerPressure(). In a round each vertex takes the label with the most votes, and of
 * several the smallest. One that gets no vote keeps its own. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/sorted_dictionary.h"

typedef struct Voting {
    /* The edges along which a vertex sends its vote. Weights need both directions. */
    EdgeSelection selection;
    const double *strengths; /* By local vertex, the weight of its votes; NULL for 1. */
    bool needs_strength;     /* A vote of no weight is not cast, and so wins no tie. */
    bool votes_for_itself;
    uint64_t most_rounds; /* It stops sooner once no label changes. */

    int64_t *labels;  /* By owned vertex, the key of its first label, and then of its last. */
    uint64_t changed; /* How many labels changed in the last round. */
} Voting;

/* Collective. No vote is cast by a vertex whose label is NO_KEY or whose strength is negative, nor
 * along an edge whose weight is negative. */
MUST_CHECK bool voting_run(Engine *engine, Voting *voting);
