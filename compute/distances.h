/* Distances that are too large for a double. Searches take infinity to mean "not reached", so
 * without a check they would leave out the vertices that lie so far away. */
#pragma once

#include "compute/edge_selection.h"
#include "compute/engine.h"

#include <math.h>

/* Whether adding a finite number can make this distance infinite. A sum overflows only if both
 * terms are at least 2^970. */
static inline bool distance_can_overflow(double distance) {
    return (distance >= 0x1p970) & (distance < INFINITY);
}

/* Local. Lists the far end of each edge of an owned vertex whose weight makes `distance` overflow.
 */
MUST_CHECK bool distance_list_overflows(const Engine *engine, const EdgeSelection *selection,
                                        VertexIndex vertex, double distance, Words *handles);

/* Collective. Fails if a search has left a vertex unreached only because its distance overflowed.
 * `distances` is by owned vertex. It scans them all, so call it only if one can overflow. */
MUST_CHECK bool distances_check(Engine *engine, const EdgeSelection *selection,
                                const double *distances);
