#include "programs/traversal/access/access.h"

#include "base/cluster.h"

#define KEPT_AS "vector access"

static void clear(Access *access) {
    arena_clear(access->arena);
    *access = (Access){access->arena, access->context, access->projection};
}

void access_clear(Projection *projection) {
    Access *access = projection_derived(projection, KEPT_AS);
    if (access) {
        clear(access);
    }
}

static bool keep_new(Projection *projection, Access **access) {
    Arena *home;
    TRY((home = arena_child(projection->arena)) && ALLOCATE(home, *access, 1));
    **access = (Access){arena_child(home), arena_context(home), projection};
    return (*access)->arena && projection_keep(projection, KEPT_AS, home, *access);
}

static bool refresh(Access *access) {
    uint64_t advances = access->projection->advances;
    if (!access->value_arena) {
        Phase phase = meter_enter(access->context, PHASE_PROJECT);
        TRY(numbering_build(access->arena, access->projection, &access->numbering) &&
            (access->value_arena = arena_child(access->arena)));
        meter_enter(access->context, phase);
    }
    if (access->advances != advances) {
        arena_clear(access->value_arena);
        memset(&access->attributes, 0, sizeof access->attributes);
        access->advances = advances;
    }
    return true;
}

Access *access_open(Projection *projection) {
    Access *access = projection_derived(projection, KEPT_AS);
    return (access || keep_new(projection, &access)) && refresh(access) ? access : NULL;
}
