/* Finding the vertices of ids that lie on any ranks. */
#pragma once

#include "compute/engine.h"

typedef struct IdLookup {
    Indexes vertices; /* The owned ones among those found, each once, in the order of their ids. */
    uint64_t sought;  /* Distinct ids, over all ranks. */
    uint64_t found;
} IdLookup;

/* Collective. The ids meet those of the projection on the rank of their hash, so each rank handles
 * only its share of both. */
MUST_CHECK bool id_lookup(Engine *engine, const Values *ids, IdLookup *lookup);
