/* The sizes that a rank's part of a projection would have, found without building it. A size
 * estimate reads the ends of the edges once, and keeps a few bits for each vertex of the graph. */
#pragma once

#include "projection/projection.h"

typedef struct SizeEstimate {
    Projection *outline; /* It has its owners, and nothing else. */

    uint64_t owned;
    uint64_t mirrors;
    uint64_t shared;    /* Mirrors of the owned vertices on other ranks. */
    uint64_t pointed;   /* Mirrors that out-edges lead to. */
    uint64_t mentioned; /* The same, of other ranks to here. */
    uint64_t id_bytes;
    bool has_text_ids;

    uint64_t edges[SIDES];
    uint64_t arriving; /* In-edges from other ranks. */
    uint64_t runs;     /* See EdgeRun. */
    double simplicity; /* In the whole graph, adjacent pairs for each edge. It is 3% off, or so. */
} SizeEstimate;

/* Collective. Of the vertices, and of the edges if asked. It lies in the snapshot's arena. */
MUST_CHECK bool size_estimate_take(Snapshot *snapshot, bool edges, SizeEstimate *sizes);

/* Local. What the wanted properties would take, by a sample of each label. */
MUST_CHECK bool size_estimate_properties(const SizeEstimate *sizes, ElementKind kind,
                                         const Wanted *wanted, uint64_t *bytes);

/* Local. The reals_exact_width of the wanted numbers in the first part of the edges. */
MUST_CHECK bool size_estimate_weight_width(const SizeEstimate *sizes, const Wanted *wanted,
                                           uint64_t *width);
