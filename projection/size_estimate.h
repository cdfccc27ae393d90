/* The sizes that a rank's part of a projection would have, found without building it. A size
 * estimate reads the ends of the edges once, and keeps a few bits for each vertex of the graph. */
#pragma once

#include "projection/projection.h"

typedef struct SizeEstimate {
    Projection *outline; /* A projection with only its ownership set. */

    uint64_t owned;
    uint64_t mirrors;
    uint64_t shared;    /* Mirrors of the owned vertices on other ranks. */
    uint64_t pointed;   /* Mirrors that out-edges lead to. */
    uint64_t mentioned; /* Mirrors of owned vertices that other ranks' out-edges lead to. */
    uint64_t id_bytes;
    bool has_text_ids;

    uint64_t edges[SIDES];
    uint64_t arriving; /* In-edges from other ranks. */
    uint64_t runs;     /* See EdgeRun. */
    /* Distinct adjacent pairs per edge in the whole graph, within about 3%. */
    double simplicity;
} SizeEstimate;

/* Collective. Estimates the sizes of the vertices, and of the edges if asked. What `sizes` points
 * to lies in the snapshot's arena. */
MUST_CHECK bool size_estimate_take(Snapshot *snapshot, bool edges, SizeEstimate *sizes);

/* Local. What the wanted properties would take, by a sample of each label. */
MUST_CHECK bool size_estimate_properties(const SizeEstimate *sizes, ElementKind kind,
                                         const Wanted *wanted, uint64_t *bytes);

/* Local. The reals_exact_width of the wanted numbers in the first part of the edges. */
MUST_CHECK bool size_estimate_weight_width(const SizeEstimate *sizes, const Wanted *wanted,
                                           uint64_t *width);
