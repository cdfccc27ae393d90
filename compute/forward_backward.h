/* The vertices that a hub both reaches and is reached by (Fleischer, Hendrickson and Pınar, 2000).
 * In a graph of small diameter, that finds the giant strong component in a few passes. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/engine.h"

typedef struct GiantComponent {
    uint64_t *members; /* A bit for each local vertex. They are strongly connected. */
    bool is_whole;     /* Otherwise the search grew too long, and their component may be larger. */
} GiantComponent;

/* Collective. `side` is the only one that it needs in memory. */
MUST_CHECK bool forward_backward_run(Engine *engine, Side side, GiantComponent *giant);
