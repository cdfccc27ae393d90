#include "projection/cache.h"

#include "store/version.h"

static bool is_stale(const ProjectionCache *cache, Arena *scratch, bool *stale) {
    const Manifest *manifest;
    uint64_t held;
    uint64_t stored;
    TRY((manifest = database_lease(cache->database, scratch, NULL)) &&
        version_fingerprint(scratch, manifest, &stored) &&
        version_fingerprint(scratch, cache->current->manifest, &held));
    *stale = held != stored;
    return true;
}

static bool refresh(ProjectionCache *cache) {
    Arena *scratch;
    bool stale = true;
    TRY((scratch = arena_child(cache->arena)) &&
        (!cache->current || is_stale(cache, scratch, &stale)));
    arena_close(scratch);
    if (!stale) {
        return true;
    }

    Snapshot *later;
    TRY(later = snapshot_open(cache->database, cache->arena, NULL));
    if (cache->private && !projection_advance(cache->private, later)) {
        cache->private = NULL;
    }
    arena_close(cache->current ? cache->current->arena : NULL);
    cache->current = later;
    return true;
}

Snapshot *cache_snapshot(ProjectionCache *cache) {
    return cache->is_held || refresh(cache) ? cache->current : NULL;
}

Projection *cache_private(ProjectionCache *cache, bool edges) {
    if (!cache->private || (edges && cache->private->direction == DIRECTION_NONE)) {
        arena_close(cache->private ? cache->private->arena : NULL);
        cache->private = projection_build(cache->current, edges);
    }
    return cache->private;
}

static void forget_named(ProjectionCache *cache) {
    arena_close(cache->named ? cache->named->snapshot->arena : NULL);
    cache->named = NULL;
}

bool cache_adopt(ProjectionCache *cache, Projection *projection, const char *pin) {
    forget_named(cache);
    TRY(cache->pin = arena_copy(projection->arena, text_of(pin)));
    arena_move(projection->snapshot->arena, cache->arena);
    cache->named = projection;
    return true;
}

static bool open_named(ProjectionCache *cache, Arena *scratch, const char *name) {
    const CatalogEntry *entry;
    TRY(entry = catalog_find(cache->database, scratch, name));
    if (cache->named && strcmp(cache->pin, entry->pin) == 0) {
        return true;
    }
    forget_named(cache);
    Projection *projection;
    return (projection = catalog_open(cache->database, scratch, &entry)) &&
           cache_adopt(cache, projection, entry->pin);
}

Projection *cache_named(ProjectionCache *cache, const char *name) {
    Arena *scratch = arena_child(cache->arena);
    bool opened = scratch && open_named(cache, scratch, name);
    arena_close(scratch);
    return opened ? cache->named : NULL;
}

void cache_clear(ProjectionCache *cache) {
    arena_clear(cache->arena);
    *cache = (ProjectionCache){cache->arena, cache->database};
}
