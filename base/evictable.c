#include "base/evictable.h"

#include "base/cluster.h"

/* An evictable with contents is in one of Memory's two lists. Their lock is recursive, because
 * contents may own further evictables, which end with them. */
struct Evictable {
    Memory *memory;
    Arena *contents; /* A root, so that closing it locks no arena that is allocating. */
    bool is_pinned;
    size_t size; /* Its part of the memory's `evictable`; 0 while it is pinned. */
    TAILQ_ENTRY(Evictable) link;
};

static struct Evictables *list_of(const Evictable *evictable) {
    return evictable->is_pinned ? &evictable->memory->pinned : &evictable->memory->unpinned;
}

/* enlist and delist need the eviction lock. */
static void enlist(Evictable *evictable, bool is_pinned) {
    evictable->is_pinned = is_pinned;
    evictable->size = is_pinned ? 0 : arena_usage(evictable->contents).bytes;
    evictable->memory->evictable += evictable->size;
    TAILQ_INSERT_TAIL(list_of(evictable), evictable, link);
}

static void delist(Evictable *evictable) {
    TAILQ_REMOVE(list_of(evictable), evictable, link);
    evictable->memory->evictable -= evictable->size;
    evictable->is_pinned = false;
}

void evictable_evict(Evictable *evictable) {
    pthread_mutex_lock(&evictable->memory->eviction_lock);
    if (evictable->contents) {
        arena_close(evictable->contents);
        evictable->contents = NULL;
        delist(evictable);
    }
    pthread_mutex_unlock(&evictable->memory->eviction_lock);
}

static void dispose(void *evictable) {
    evictable_evict(evictable);
}

Evictable *evictable_open(Arena *owner) {
    Evictable *evictable;
    if (!ALLOCATE(owner, evictable, 1)) {
        return NULL;
    }
    *evictable = (Evictable){&arena_context(owner)->process->memory};
    return arena_defer(owner, dispose, evictable) ? evictable : NULL;
}

void evictable_fill(Evictable *evictable, Arena *contents) {
    arena_move(contents, NULL);
    pthread_mutex_lock(&evictable->memory->eviction_lock);
    evictable_evict(evictable);
    evictable->contents = contents;
    enlist(evictable, true);
    pthread_mutex_unlock(&evictable->memory->eviction_lock);
}

/* False if it has no contents. */
static bool set_pinned(Evictable *evictable, bool is_pinned) {
    pthread_mutex_lock(&evictable->memory->eviction_lock);
    bool is_full = evictable->contents;
    if (is_full && evictable->is_pinned != is_pinned) {
        delist(evictable);
        enlist(evictable, is_pinned);
    }
    pthread_mutex_unlock(&evictable->memory->eviction_lock);
    return is_full;
}

bool evictable_pin(Evictable *evictable) {
    return set_pinned(evictable, true);
}

void evictable_unpin(Evictable *evictable) {
    set_pinned(evictable, false);
}

bool evictable_is_pinned(const Evictable *evictable) {
    return evictable->is_pinned;
}

bool evictable_pin_everywhere(Context *context, Evictable *evictable) {
    /* What is pinned here was pinned or filled by all ranks together. */
    if (evictable && evictable->is_pinned) {
        return true;
    }
    Reducer lacking = {REDUCE_OR, .word = !evictable || !evictable_pin(evictable)};
    bool agreed = cluster_reduce(context, &lacking, 1);
    if (evictable && !agreed) {
        evictable_unpin(evictable);
    } else if (evictable && lacking.word) {
        evictable_evict(evictable);
    }
    return evictable && agreed && !lacking.word;
}

void evictables_unpin_all(Memory *memory) {
    while (!TAILQ_EMPTY(&memory->pinned)) {
        evictable_unpin(TAILQ_LAST(&memory->pinned, Evictables));
    }
}

size_t evictables_make_room(Memory *memory, size_t limit) {
    pthread_mutex_lock(&memory->eviction_lock);
    size_t charged = memory->charged;
    while (charged > limit && charged - memory->evictable <= limit) {
        evictable_evict(TAILQ_FIRST(&memory->unpinned));
        charged = memory->charged;
    }
    charged -= charged > limit ? memory->evictable : 0;
    pthread_mutex_unlock(&memory->eviction_lock);
    return charged;
}
