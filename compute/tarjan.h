/* The strong components of the edges among a rank's own vertices. */
#pragma once

#include "compute/engine.h"

typedef struct LocalComponents {
    uint32_t count;
    uint32_t *of;    /* By owned vertex; NOT_FOUND if it was left out. */
    Indexes members; /* Component by component. Edges lead only to earlier components. */
} LocalComponents;

/* Local, by one thread. It leaves out the vertices whose bit is set, if there is a bitmap. */
MUST_CHECK bool tarjan_run(Engine *engine, const Adjacency *rows, const uint64_t *left_out,
                           LocalComponents *components);
