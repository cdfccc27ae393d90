#include "projection/cache.h"

#include "base/budget.h"
#include "base/cluster.h"
#include "store/version.h"

static CacheEntry *entry_new(Arena *parent) {
    Arena *arena = arena_child(parent);
    CacheEntry *entry;
    if (!arena || !ALLOCATE(arena, entry, 1)) {
        return NULL;
    }
    *entry = (CacheEntry){arena, evictable_open(arena)};
    return entry->evictable ? entry : NULL;
}

static void entry_fill(CacheEntry *entry, Projection *projection, Arena *contents) {
    evictable_fill(entry->evictable, contents);
    entry->projection = projection;
    entry->last_use = arena_context(contents)->id;
}

/* Collective. False if there is no entry, if some rank has evicted its part, or on failure. */
static bool entry_pin(ProjectionCache *cache, CacheEntry *entry) {
    Context *context = arena_context(cache->arena);
    TRY(evictable_pin_everywhere(context, entry ? entry->evictable : NULL) && entry);
    cache->is_encumbered |= entry->last_use != context->id;
    entry->last_use = context->id;
    return true;
}

/* Sets `*later` to the current version, unless the cache has that already. */
static bool open_later(const ProjectionCache *cache, Arena *scratch, Snapshot **later) {
    if (cache->current) {
        const Manifest *manifest;
        uint64_t held;
        uint64_t stored;
        TRY((manifest = database_lease(cache->database, scratch, NULL)) &&
            version_fingerprint(scratch, manifest, &stored) &&
            version_fingerprint(scratch, cache->current->manifest, &held));
        if (held == stored) {
            return true;
        }
    }
    return (*later = snapshot_open(cache->database, scratch, NULL)) &&
           cluster_agree(arena_context(scratch));
}

/* No statement is using the private projection, since the version is not pinned. */
static void replace_current(ProjectionCache *cache, Snapshot *later) {
    CacheEntry *private = cache->private;
    if (private && evictable_pin(private->evictable)) {
        bool advanced = projection_advance(private->projection, later);
        (advanced ? evictable_unpin : evictable_evict)(private->evictable);
    }
    arena_close(cache->current ? cache->current->arena : NULL);
    arena_move(later->arena, cache->arena);
    cache->current = later;
}

Snapshot *cache_snapshot(ProjectionCache *cache) {
    if (!cache->is_current_pinned) {
        Arena *scratch = arena_child(cache->arena);
        Snapshot *later = NULL;
        cache->is_current_pinned = scratch && open_later(cache, scratch, &later);
        if (cache->is_current_pinned && later) {
            replace_current(cache, later);
        }
        arena_close(scratch);
    }
    return cache->is_current_pinned ? cache->current : NULL;
}

static bool build_private(ProjectionCache *cache, Arena *scratch, bool edges) {
    if (!cache->private) {
        TRY(cache->private = entry_new(scratch));
        arena_move(cache->private->arena, cache->arena);
    }
    evictable_evict(cache->private->evictable);

    Projection *projection;
    TRY(projection = projection_build(cache->current, edges));
    entry_fill(cache->private, projection, projection->arena);
    return true;
}

Projection *cache_private(ProjectionCache *cache, bool edges) {
    bool was_encumbered = cache->is_encumbered;
    if (entry_pin(cache, cache->private) &&
        (!edges || cache->private->projection->direction != DIRECTION_NONE)) {
        return cache->private->projection;
    }
    cache->is_encumbered = was_encumbered;
    Context *context = arena_context(cache->arena);
    Arena *scratch = context->failed ? NULL : arena_child(cache->arena);
    bool built = scratch && build_private(cache, scratch, edges);
    arena_close(scratch);
    return built ? cache->private->projection : NULL;
}

static CacheEntry *find_named(const ProjectionCache *cache, const char *name) {
    for (size_t i = 0; i < cache->named_count; i++) {
        if (strcmp(cache->named[i]->name, name) == 0) {
            return cache->named[i];
        }
    }
    return NULL;
}

static void remove_named(ProjectionCache *cache, const CacheEntry *entry) {
    size_t kept = 0;
    for (size_t i = 0; i < cache->named_count; i++) {
        if (cache->named[i] != entry) {
            cache->named[kept++] = cache->named[i];
        }
    }
    cache->named_count = kept;
}

void cache_forget(ProjectionCache *cache, const char *name) {
    CacheEntry *entry = find_named(cache, name);
    if (entry) {
        remove_named(cache, entry);
        arena_close(entry->arena);
    }
}

static bool adopt(ProjectionCache *cache, Arena *scratch, Projection *projection,
                  const char *version) {
    CacheEntry *entry;
    TRY((entry = entry_new(scratch)) &&
        (entry->name = arena_copy(entry->arena, text_of(projection->name))) &&
        (entry->version = arena_copy(entry->arena, text_of(version))));
    TRY(cluster_agree(arena_context(scratch)));

    cache_forget(cache, entry->name);
    if (cache->named_count == MOST_CACHED_NAMES) {
        cache_forget(cache, cache->named[0]->name);
    }
    entry_fill(entry, projection, projection->snapshot->arena);
    arena_move(entry->arena, cache->arena);
    cache->named[cache->named_count++] = entry;
    return true;
}

bool cache_adopt(ProjectionCache *cache, Projection *projection, const char *version) {
    Arena *scratch = arena_child(cache->arena);
    bool adopted = scratch && adopt(cache, scratch, projection, version);
    arena_close(scratch);
    return adopted;
}

static bool pin_named(ProjectionCache *cache, Arena *scratch, const char *name) {
    const CatalogEntry *listed;
    TRY(listed = catalog_find(cache->database, scratch, name));
    CacheEntry *entry = find_named(cache, name);
    if (entry_pin(cache, entry && strcmp(entry->version, listed->pin) == 0 ? entry : NULL)) {
        remove_named(cache, entry);
        cache->named[cache->named_count++] = entry;
        return true;
    }
    TRY(!arena_context(scratch)->failed);

    cache_forget(cache, name);
    Projection *projection;
    return (projection = catalog_open(cache->database, scratch, &listed)) &&
           adopt(cache, scratch, projection, listed->pin);
}

Projection *cache_named(ProjectionCache *cache, const char *name) {
    const CacheEntry *entry = find_named(cache, name);
    if (!entry || !evictable_is_pinned(entry->evictable)) {
        Arena *scratch = arena_child(cache->arena);
        entry = scratch && pin_named(cache, scratch, name) ? find_named(cache, name) : NULL;
        arena_close(scratch);
    }
    return entry ? entry->projection : NULL;
}

void cache_unpin(ProjectionCache *cache) {
    evictables_unpin_all(&arena_context(cache->arena)->process->memory);
}

static void evict_if_used(const CacheEntry *entry, const Context *context) {
    if (entry && entry->last_use == context->id) {
        evictable_evict(entry->evictable);
    }
}

void cache_end_statement(ProjectionCache *cache) {
    const Context *context = arena_context(cache->arena);
    if (cache->is_encumbered && budget_ran_out(context)) {
        evict_if_used(cache->private, context);
        for (size_t i = 0; i < cache->named_count; i++) {
            evict_if_used(cache->named[i], context);
        }
    }
    cache_unpin(cache);
    cache->is_current_pinned = cache->is_encumbered = false;
}

void cache_clear(ProjectionCache *cache) {
    arena_clear(cache->arena);
    *cache = (ProjectionCache){cache->arena, cache->database};
    database_forget_footers(cache->database);
}
