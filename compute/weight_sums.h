/* Adding up the properties that make an element's weight. For weights.c alone. */
#pragma once

#include "compute/weights.h"

/* One of the properties that are added up. */
typedef struct WeightTerm {
    const char *key;
    bool *applies; /* By label; NULL if to all. */
} WeightTerm;

typedef struct WeightSums {
    Arena *arena;
    ElementKind kind;
    const Weighting *weighting;
    const Elements *elements;
    Wanted wanted;
    VECTOR(WeightTerm) terms;
    bool *is_named; /* By label, whether its elements should have a weight. */
    Reducer
        *findings; /* For each thread: the least weight, and the counts of elements without one. */
} WeightSums;

/* Some adjacent rows of elements. */
typedef struct WeighedRows {
    const Rows *rows;
    Labelling labels;
    size_t begin;
    size_t end;
} WeighedRows;

/* Local. Fails unless the projection has each property, and it may hold numbers. */
MUST_CHECK bool weight_sums_check_names(const Projection *projection, ElementKind kind,
                                        const PropertyNames *names);

/* Local. */
MUST_CHECK bool weight_sums_open(Arena *arena, const Projection *projection, ElementKind kind,
                                 const Weighting *weighting, WeightSums *sums);

/* Local, from any thread. Sets a weight for each of the rows, from weights[0] on. */
MUST_CHECK bool weight_sums_add(const WeightSums *sums, WeighedRows rows, int thread,
                                double *weights);

/* Collective. Fails if a weight of any rank was missing or out of range. */
MUST_CHECK bool weight_sums_finish(const WeightSums *sums, uint64_t *skipped);
