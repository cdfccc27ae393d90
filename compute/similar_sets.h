/* Searches a rank's sets of neighbours for those most like a given set. */
#pragma once

#include "compute/inverted_index.h"

/* With weights, a size is their sum and what two sets share is the sum of the lesser weights. For
 * the cosine they are the sums of squares and of products. */
typedef enum SimilarityMeasure {
    SIMILARITY_JACCARD, /* shared / (a + b - shared) */
    SIMILARITY_OVERLAP, /* shared / min(a, b) */
    SIMILARITY_COSINE,  /* shared / sqrt(a × b) */
} SimilarityMeasure;

typedef struct SimilarityQuery {
    SimilarityMeasure measure;
    uint64_t top_k;
    uint64_t min_common; /* At least 1. */
    double cutoff;
    uint64_t max_degree; /* A neighbour that is in more sets counts only in their sizes. */
} SimilarityQuery;

typedef struct SimilarSets {
    Arena *arena;
    SimilarityQuery query;
    const Projection *projection;
    const int64_t *keys;
    NeighbourSets sets;

    /* The candidates are the owned vertices that have neighbours, numbered by ascending size. */
    Indexes vertices;
    double *sizes;
    uint32_t *id_places; /* By candidate, its place in the projection's `by_id`. */
    uint32_t *numbers;   /* By owned vertex; NOT_FOUND if it is no candidate. */
    InvertedIndex index;
    struct SearchState **states; /* By thread. */
} SimilarSets;

/* Collective. The sets have weights if the selection does. `keys` are those of id_order_keys. */
MUST_CHECK bool similar_sets_open(Engine *engine, const EdgeSelection *selection,
                                  const int64_t *keys, SimilarityQuery query, SimilarSets *similar);

/* A set to compare with. Neighbours that have no postings on this rank may be left out. */
typedef struct Probe {
    const VertexIndex *neighbours;
    const double *weights; /* They are added in this order. */
    size_t count;
    double size;
    double least_score;    /* A match must score at least this. */
    uint32_t self;         /* The candidate whose set it is, or NOT_FOUND. */
    const EdgeRange *rows; /* The neighbours' posting lists; set by similar_sets_locate. */
} Probe;

/* Local. The probe of an owned vertex that is a candidate. */
Probe similar_sets_probe(const SimilarSets *similar, VertexIndex vertex);

/* Local, from any thread. Looks up the posting lists of probes, which stay valid until that thread
 * calls this again. With several at once, their cache misses overlap. */
MUST_CHECK bool similar_sets_locate(const SimilarSets *similar, Probe *probes, size_t count,
                                    int thread);

typedef struct SimilarMatch {
    double score;
    int64_t key;
    VertexHandle vertex;
} SimilarMatch;

static inline bool match_precedes(const SimilarMatch *a, const SimilarMatch *b) {
    return a->score > b->score || (a->score == b->score && a->key < b->key);
}

/* Local, from any thread. Appends at most `top_k` matches to `found`, in order. It costs one step
 * for each posting of each of the probe's neighbours. */
MUST_CHECK bool similar_sets_search(const SimilarSets *similar, const Probe *probe, int thread,
                                    Buffer *found);

/* Local. */
void estimate_similar_sets(MemoryEstimate *estimate, Direction direction, bool weighted);
