/* Other forms of a projection's edges, built when they are first asked for and kept with it. All
 * here is collective, and charged to the project phase. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/engine.h"
#include "projection/forms.h"

/* Makes `selection` lead from each vertex to each of its other neighbours once: direction, labels,
 * self-loops and parallel edges are gone. Its rows are those of the out side. */
MUST_CHECK bool view_simple(Engine *engine, EdgeSelection *selection);

/* Turns an edge selection without weights around. If the projection was made without the side that
 * this takes, the edge selection gets a view that has it. */
MUST_CHECK bool view_reverse(Engine *engine, EdgeSelection *selection);

/* Local. The walk of a form that is a view whose two sides are the same rows. */
MUST_CHECK bool view_walk_symmetric(Walk *walk, Projection *projection, void *form);

typedef struct SimpleRows {
    Adjacency rows; /* Each ascends. */
    uint8_t *links; /* For each neighbour, 2 if edges lead both ways, and otherwise 1. */
} SimpleRows;

/* Builds the simple graph in `arena`, from both sides, which are in memory. If `positions` is not
 * NULL, it renumbers the local vertices in the rows, a row has only those before its own vertex,
 * and there are links. This one is local. */
MUST_CHECK bool view_build_simple(Engine *engine, Arena *arena, const uint32_t *positions,
                                  SimpleRows *simple);
