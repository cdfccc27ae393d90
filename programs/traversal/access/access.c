#include "programs/traversal/access/access.h"

#include "base/cluster.h"

#define KEPT_AS "vector access"

static bool build(Arena *parent, Projection *projection, Access **access) {
    Context *context = arena_context(parent);
    Phase phase = meter_enter(context, PHASE_PROJECT);
    Arena *arena;
    TRY((arena = arena_child(parent)) && ALLOCATE(arena, *access, 1));
    **access = (Access){arena, context, projection, .advances = projection->advances};
    TRY(numbering_build(arena, projection, &(*access)->numbering) &&
        ((*access)->value_arena = arena_child(arena)) &&
        projection_keep(projection, KEPT_AS, arena, *access));
    meter_enter(context, phase);
    return true;
}

static void note_agreement(Access *access) {
    access->agreed_allocations = arena_usage(access->arena).allocations;
}

Access *access_open(Arena *arena, Projection *projection) {
    Access *access = projection_derived(projection, KEPT_AS);
    if (!access && (arena_context(arena)->failed || !build(arena, projection, &access))) {
        return NULL;
    }
    if (access->advances != projection->advances) {
        arena_clear(access->value_arena);
        memset(&access->attributes, 0, sizeof access->attributes);
        access->advances = projection->advances;
    }
    note_agreement(access);
    return access;
}

bool access_agree(Access *access) {
    TRY(cluster_agree(access->context));
    note_agreement(access);
    return true;
}

/* Every build begins by allocating, so the count of allocations reveals any change. A rank that
 * sees none keeps its part, and learns in the next access_open whether the others kept theirs. */
void access_close(Access *access) {
    Evictable *evictable = projection_evictable(access->projection, KEPT_AS);
    bool is_unchanged = arena_usage(access->arena).allocations == access->agreed_allocations;
    (is_unchanged ? evictable_unpin : evictable_evict)(evictable);
}

void access_clear(Access *access) {
    evictable_evict(projection_evictable(access->projection, KEPT_AS));
}
