#include "projection/cache.h"

#include "base/budget.h"
#include "base/cluster.h"
#include "projection/projection_image.h"
#include "store/named_snapshot.h"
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
    cache->reuses_projection |= entry->last_use != context->id;
    entry->last_use = context->id;
    return true;
}

/* Sets `*later` to the current version, unless the cache has that already, and `*descends` to
 * whether it descends from the projected one. */
static bool open_later(const ProjectionCache *cache, Arena *scratch, FileStamp *stamp,
                       Snapshot **later, bool *descends) {
    Arena *arena;
    Manifest *manifest;
    TRY((arena = arena_child(scratch)) &&
        database_lease_if_new(cache->database, arena, stamp, &manifest));
    return !manifest || ((!cache->projected ||
                          version_shares_ancestor(scratch, cache->current->manifest, manifest,
                                                  cache->projected->manifest->version, descends)) &&
                         (*later = snapshot_in(cache->database, arena, manifest)) &&
                         cluster_agree(arena_context(scratch)));
}

static void set_projected(ProjectionCache *cache, Snapshot *projected) {
    if (cache->projected && cache->projected != cache->current) {
        arena_close(cache->projected->arena);
    }
    cache->projected = projected;
}

static void forget_private(ProjectionCache *cache) {
    if (cache->private) {
        evictable_evict(cache->private->evictable);
    }
    set_projected(cache, NULL);
}

static void set_current(ProjectionCache *cache, Snapshot *current, FileStamp stamp) {
    cache->stamp = stamp;
    if (cache->current && cache->current != cache->projected) {
        arena_close(cache->current->arena);
    }
    cache->current = current;
}

/* While the version is not pinned no statement is using the private projection, so it may be
 * evicted here. */
Snapshot *cache_snapshot(ProjectionCache *cache) {
    if (!cache->is_current_pinned) {
        Arena *scratch = arena_child(cache->arena);
        Snapshot *later = NULL;
        bool descends = false;
        FileStamp stamp = cache->stamp;
        cache->is_current_pinned = scratch && open_later(cache, scratch, &stamp, &later, &descends);
        if (cache->is_current_pinned && later) {
            if (!descends) {
                forget_private(cache);
            }
            arena_move(later->arena, cache->arena);
            set_current(cache, later, stamp);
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
    forget_private(cache);
    Projection *projection;
    TRY(projection = projection_open_private(cache->current, edges));
    entry_fill(cache->private, projection, projection->arena);
    set_projected(cache, cache->current);
    return true;
}

Projection *cache_earlier(ProjectionCache *cache) {
    return entry_pin(cache, cache->private) ? cache->private->projection : NULL;
}

Projection *cache_private(ProjectionCache *cache, bool edges) {
    bool reused_projection = cache->reuses_projection;
    Projection *earlier = cache_earlier(cache);
    if (earlier && (!edges || earlier->direction != DIRECTION_NONE) &&
        (cache->projected == cache->current || projection_advance(earlier, cache->current))) {
        set_projected(cache, cache->current);
        return earlier;
    }
    cache->reuses_projection = reused_projection;
    Context *context = arena_context(cache->arena);
    Arena *scratch = context->failed ? NULL : arena_child(cache->arena);
    bool built = scratch && build_private(cache, scratch, edges);
    arena_close(scratch);
    return built ? cache->private->projection : NULL;
}

static CacheEntry *find_named(const ProjectionCache *cache, const char *name, bool is_snapshot) {
    for (size_t i = 0; i < cache->named_count; i++) {
        if (cache->named[i]->is_snapshot == is_snapshot &&
            strcmp(cache->named[i]->name, name) == 0) {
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

static void forget_entry(ProjectionCache *cache, CacheEntry *entry) {
    if (entry) {
        remove_named(cache, entry);
        arena_close(entry->arena);
    }
}

void cache_forget(ProjectionCache *cache, const char *name) {
    forget_entry(cache, find_named(cache, name, false));
}

/* Collective. Adds an entry for the projection, with the name, version and kind of `like`. */
static bool adopt(ProjectionCache *cache, Arena *scratch, Projection *projection, CacheEntry like) {
    CacheEntry *entry;
    TRY((entry = entry_new(scratch)) &&
        (entry->name = arena_copy(entry->arena, text_of(like.name))) &&
        (entry->version = arena_copy(entry->arena, text_of(like.version))));
    TRY(cluster_agree(arena_context(scratch)));

    entry->is_snapshot = like.is_snapshot;
    entry->number = projection->snapshot->manifest->version;
    forget_entry(cache, find_named(cache, entry->name, entry->is_snapshot));
    if (cache->named_count == MOST_CACHED_NAMES) {
        forget_entry(cache, cache->named[0]);
    }
    entry_fill(entry, projection, projection->snapshot->arena);
    arena_move(entry->arena, cache->arena);
    cache->named[cache->named_count++] = entry;
    return true;
}

bool cache_adopt(ProjectionCache *cache, Projection *projection, const char *version) {
    Arena *scratch = arena_child(cache->arena);
    bool adopted = scratch && adopt(cache, scratch, projection,
                                    (CacheEntry){.name = projection->name, .version = version});
    arena_close(scratch);
    return adopted;
}

/* Collective. False if the cache lacks that version, and on failure. */
static bool pin_kept(ProjectionCache *cache, CacheEntry like) {
    CacheEntry *entry = find_named(cache, like.name, like.is_snapshot);
    if (entry_pin(cache, entry && strcmp(entry->version, like.version) == 0 ? entry : NULL)) {
        remove_named(cache, entry);
        cache->named[cache->named_count++] = entry;
        return true;
    }
    forget_entry(cache, arena_context(cache->arena)->failed ? NULL : entry);
    return false;
}

static bool pin_named(ProjectionCache *cache, Arena *scratch, const char *name) {
    const CatalogEntry *listed;
    Projection *projection;
    TRY(listed = catalog_find(cache->database, scratch, name));
    return pin_kept(cache, (CacheEntry){.name = name, .version = listed->pin}) ||
           (!arena_context(scratch)->failed &&
            (projection = catalog_open(cache->database, scratch, &listed)) &&
            adopt(cache, scratch, projection, (CacheEntry){.name = name, .version = listed->pin}));
}

static bool pin_snapshot(ProjectionCache *cache, Arena *scratch, const char *name) {
    Context *context = arena_context(scratch);
    const Snapshot *current;
    const NamedSnapshot *named;
    TRY((current = cache_snapshot(cache)) &&
        (named = named_snapshot_require(context, current->manifest, name)));

    CacheEntry like = {.name = name, .version = named->file, .is_snapshot = true};
    Snapshot *snapshot;
    Projection *projection;
    return pin_kept(cache, like) ||
           (!context->failed && (snapshot = named_snapshot_open(cache->database, scratch, named)) &&
            (projection = projection_open_private(snapshot, true)) &&
            adopt(cache, scratch, projection, like));
}

static Projection *pin_by_name(ProjectionCache *cache, const char *name, bool is_snapshot) {
    const CacheEntry *entry = find_named(cache, name, is_snapshot);
    if (!entry || !evictable_is_pinned(entry->evictable)) {
        Arena *scratch = arena_child(cache->arena);
        bool pinned = scratch && (is_snapshot ? pin_snapshot : pin_named)(cache, scratch, name);
        entry = pinned ? find_named(cache, name, is_snapshot) : NULL;
        arena_close(scratch);
    }
    return entry ? entry->projection : NULL;
}

Projection *cache_named(ProjectionCache *cache, const char *name) {
    return pin_by_name(cache, name, false);
}

Projection *cache_of_snapshot(ProjectionCache *cache, const char *name) {
    return pin_by_name(cache, name, true);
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
    if (cache->reuses_projection && budget_ran_out(context)) {
        evict_if_used(cache->private, context);
        for (size_t i = 0; i < cache->named_count; i++) {
            evict_if_used(cache->named[i], context);
        }
    }
    cache_unpin(cache);
    cache->is_current_pinned = cache->reuses_projection = false;
}

/* If the current version is forgotten, the projected one takes its place: open_later tests the
 * ancestry of the next version against the current one. */
void cache_forget_after(ProjectionCache *cache, uint64_t version) {
    for (size_t i = cache->named_count; i-- > 0;) {
        forget_entry(cache, cache->named[i]->number > version ? cache->named[i] : NULL);
    }
    if (cache->projected && cache->projected->manifest->version > version) {
        forget_private(cache);
    }
    if (cache->current && cache->current->manifest->version > version) {
        set_current(cache, cache->projected, (FileStamp){0});
    }
}

void cache_clear(ProjectionCache *cache) {
    arena_clear(cache->arena);
    *cache = (ProjectionCache){cache->arena, cache->database};
    footers_forget(&cache->database->footers);
}
