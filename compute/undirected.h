/* Lets a program that follows edges one way follow those of undirected labels both ways. */
#pragma once

#include "compute/weights.h"

/* Local. The sides that such a program needs. */
static inline Direction undirected_sides(const Manifest *manifest, Direction direction) {
    return schema_find_direction(manifest, true) ? DIRECTION_BOTH : direction;
}

/* Collective. As weights_of_edges, and it adds the reverse of each undirected edge to a selection
 * of all labels. If the graph has directed edges too, that takes a view of both its sides. */
MUST_CHECK bool undirected_select(Engine *engine, Weighting *weighting, EdgeSelection *selection);
