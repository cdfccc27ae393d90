#include "store/footers.h"

enum {
    /* So many unused footers are never pruned. */
    FEW_UNUSED = 16
};

typedef struct SharedFooter {
    Arena *arena;
    const Segment *segment;
    atomic_size_t holders; /* Atomic, since any thread may evict a holder. */
} SharedFooter;

static void release(void *data) {
    SharedFooter *shared = data;
    if (--shared->holders == 0) {
        arena_close(shared->arena);
    }
}

static bool hold(SharedFooter *shared, Arena *holder) {
    shared->holders++;
    return arena_defer(holder, release, shared);
}

void footers_forget(Footers *footers) {
    arena_close(footers->arena);
    *footers = (Footers){footers->owner, footers->folder};
}

/* Adds a footer to the cache. After a failure its two lists may differ in length, so it is
 * emptied. */
static bool list(Footers *footers, Text name, SharedFooter *shared) {
    uint32_t ordinal;
    bool listed = (footers->arena ||
                   (footers->arena = footers->names.table.arena = arena_child(footers->owner))) &&
                  hold(shared, footers->arena) &&
                  dictionary_intern(&footers->names, name, &ordinal) &&
                  VECTOR_PUSH(footers->arena, &footers->shared, shared);
    if (!listed) {
        footers_forget(footers);
    }
    return listed;
}

const Segment *footers_hold(Footers *footers, const Disk__SegmentEntry *entry, Arena *holder) {
    uint32_t ordinal = dictionary_find(&footers->names, text_of(entry->name));
    if (ordinal != NOT_FOUND) {
        SharedFooter *shared = footers->shared.items[ordinal];
        return hold(shared, holder) ? shared->segment : NULL;
    }

    Arena *arena = arena_child(holder);
    SharedFooter *shared;
    if (!arena || !ALLOCATE(arena, shared, 1)) {
        return NULL;
    }
    *shared = (SharedFooter){arena, segment_open(arena, footers->folder, entry)};
    if (!shared->segment) {
        return NULL;
    }
    arena_move(arena, NULL);
    return hold(shared, holder) && list(footers, text_of(entry->name), shared) ? shared->segment
                                                                               : NULL;
}

bool footers_prune(Footers *footers) {
    size_t unused = 0;
    VECTOR_EACH(shared, &footers->shared) {
        unused += (*shared)->holders == 1;
    }
    if (unused <= LARGER(FEW_UNUSED, footers->shared.count / 2)) {
        return true;
    }

    Footers former = *footers;
    bool listed = true;
    *footers = (Footers){former.owner, former.folder};
    for (size_t i = 0; listed && i < former.shared.count; i++) {
        listed = former.shared.items[i]->holders == 1 ||
                 list(footers, former.names.keys.items[i], former.shared.items[i]);
    }
    footers_forget(&former);
    return listed;
}
