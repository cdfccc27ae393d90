/* For each local vertex, its posting list: the owned vertices that have it as a neighbour. Finding
 * the vertices that share neighbours with a set is then a walk over the posting lists of its
 * members. A rank indexes only its own sets, so the index is as large as its edges. */
#pragma once

#include "compute/neighbour_sets.h"

enum {
    /* So many postings may be read from any place in a row, even past its end. */
    INVERTED_INDEX_SLACK = 16
};

/* The ranks on which a vertex has postings. */
typedef struct PostingRanks {
    VertexHandle vertex;
    uint64_t ranks; /* Bit r % 64 is set if rank r has any. */
} PostingRanks;

typedef struct InvertedIndex {
    EdgeIndex *starts;  /* By local vertex. */
    uint32_t *postings; /* Places in the list of indexed vertices. They ascend in each row. */
    double *weights; /* By posting, the neighbour's weight in that set, if the sets have weights. */

    PostingRanks *posting_ranks; /* By local vertex. NULL on a lone rank. */
    uint64_t skipped;            /* Vertices of all ranks whose rows were emptied. */
} InvertedIndex;

/* Collective. Indexes the sets of the listed vertices, which are all that have neighbours. A vertex
 * that has more than `most_postings` on all ranks together gets none. */
MUST_CHECK bool inverted_index_build(Engine *engine, const NeighbourSets *sets,
                                     const Indexes *vertices, uint64_t most_postings,
                                     InvertedIndex *index);

/* Local. For sets with so many neighbours in all. */
void estimate_inverted_index(MemoryEstimate *estimate, uint64_t neighbours, bool weighted);
