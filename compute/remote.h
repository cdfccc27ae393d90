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
