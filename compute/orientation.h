/* The simple graph with each edge directed to its end of higher degree, for programs that intersect
 * neighbours. No vertex then has more than √(2 × edges) neighbours above it.
 *
 * Local vertices are known here by position: their place in an order that all ranks agree on, hubs
 * first. "Above" means at a lower position. */
#pragma once

#include "compute/hub_bitmaps.h"
#include "compute/view.h"

/* An owned vertex that has a given vertex above it, after `before` others in its row. The first
 * edge of each row is left out: no earlier neighbour can form a triangle with it. */
typedef struct LowerNeighbour {
    VertexIndex vertex;
    uint32_t before;
} LowerNeighbour;

typedef struct Orientation {
    uint32_t *positions;    /* By local vertex. */
    VertexIndex *vertices;  /* By position. */
    SimpleRows above;       /* By owned vertex, the positions of the neighbours above it. */
    HubBitmaps hub_bitmaps; /* Of those rows. */
    EdgeIndex *below;       /* By position, and one more: where its lower neighbours begin. */
    LowerNeighbour *lower_neighbours;
} Orientation;

/* Collective. It is kept with the projection, and needs both sides. */
MUST_CHECK const Orientation *orientation_find(Engine *engine);
