/* Reading and changing what belongs to any vertices, wherever they are owned.
 *
 * Everything here is collective. A handle names an item of the array or column that its rank
 * passes. One that is listed several times travels once, so no owner is swamped. */
#pragma once

#include "base/column.h"
#include "compute/edge_selection.h"
#include "compute/engine.h"

typedef struct Handles {
    const VertexHandle *items;
    size_t count;
} Handles;

/* `found[i]` becomes the word of the i-th handle. It may be the array of the handles. */
MUST_CHECK bool remote_read(Engine *engine, const int64_t *words, Handles handles, int64_t *found);

/* Lowers the word of the i-th handle to `offers[i]`, unless it is less. */
MUST_CHECK bool remote_lower(Engine *engine, int64_t *words, Handles handles,
                             const int64_t *offers);

/* Adds a row to `found` for each handle. `column` may be NULL on a rank that has no values. */
MUST_CHECK bool remote_values(Engine *engine, const Column *column, Handles handles, Column *found);

/* `found[i]` becomes the number of edges that the i-th vertex has on the edge selection. */
MUST_CHECK bool remote_degrees(Engine *engine, const EdgeSelection *selection, Handles handles,
                               uint64_t *found);

/* Fetches the far ends of those edges, given their numbers, into one array in the engine's arena.
 * The neighbours of the i-th vertex begin at `starts[i]`. */
MUST_CHECK bool remote_neighbours(Engine *engine, const EdgeSelection *selection, Handles handles,
                                  const uint64_t *degrees, uint64_t *starts, Words *neighbours);
