/* The projections that one job keeps between statements: the private one of the current version,
 * and the named one that it used last. Every function but the last two is collective. */
#pragma once

#include "projection/catalog.h"

typedef struct ProjectionCache {
    Arena *arena;
    Database *database;
    Snapshot *current;
    Projection *private;
    Projection *named;
    const char *pin; /* Of the named one. */
    bool is_held;    /* `current` stays, whatever other jobs commit. */
} ProjectionCache;

/* The current version. It lasts until the next call. */
MUST_CHECK Snapshot *cache_snapshot(ProjectionCache *cache);

/* The private projection of the version that cache_snapshot last gave. */
MUST_CHECK Projection *cache_private(ProjectionCache *cache, bool edges);

MUST_CHECK Projection *cache_named(ProjectionCache *cache, const char *name);

/* Local. Keeps a named projection that was just created. */
MUST_CHECK bool cache_adopt(ProjectionCache *cache, Projection *projection, const char *pin);

/* Local, on all ranks. Frees everything. */
void cache_clear(ProjectionCache *cache);
