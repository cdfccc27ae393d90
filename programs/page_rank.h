/* PageRank (Brin and Page, 1998) by the power method, for algo(page_rank) and Gremlin's pageRank():
 *
 *     r'(v) = jump(v) * ((1 - d) * total + d * sinks)
 *             + d * sum over u -> v of r(u) * w(u, v) / (W(u) + c)
 *
 * W(u) is the weight of the edges that leave u, and `sinks` the rank of vertices that have none. */
#pragma once

#include "compute/flow.h"

typedef struct PageRank {
    EdgeSelection selection; /* With weights, it has no labels and no view. */
    double damping;
    double weakening;    /* The c of the formula. */
    double jump;         /* For every vertex... */
    const double *jumps; /* ...unless this has one for each. */
    double total;
    bool keeps_sink_rank; /* The rank of sinks is spread like the jumps, and not lost. */
    uint64_t most_updates;
    double tolerance; /* It stops once an update changes the ranks by less than this in all. */

    double *ranks; /* By owned vertex: where it starts, and then the result. */
    double residual;
} PageRank;

/* Collective. */
MUST_CHECK bool page_rank_run(Engine *engine, PageRank *program);
