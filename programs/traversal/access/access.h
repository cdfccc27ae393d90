/* The graph in the forms that vectors are read from: codes for vertices, a compact adjacency for
 * each set of edge labels, and columns of codes. Each is built when a statement first needs it, and
 * then kept with the projection. Together they are one of its derived forms, which is evicted when
 * its memory is needed. */
#pragma once

#include "programs/traversal/access/numbering.h"

typedef struct Access {
    Arena *arena; /* Of all that is kept. */
    Context *context;
    Projection *projection;
    Numbering numbering;
    VECTOR(struct EdgeSet *) edge_sets;

    /* These go when properties are written. */
    Arena *value_arena;
    uint64_t advances;
    VECTOR(struct Attribute *) attributes;

    uint64_t whole_at; /* The arena's allocations when all ranks last agreed that it was whole. */
} Access;

/* Collective. The projection has its out side, unless no edge is to be read. The access is pinned
 * until access_close or the end of the statement. `arena` holds it while it is new and not yet
 * whole. */
MUST_CHECK Access *access_open(Arena *arena, Projection *projection);

/* Collective. Whether no rank has failed. If so, all that has been built will outlast a failure. */
MUST_CHECK bool access_agree(Access *access);

/* Local. For a change that begins without allocating: it is not whole until the next agreement. */
MUST_CHECK static inline bool access_note_change(Access *access) {
    return arena_allocate(access->arena, 1, 1);
}

/* Local, on all ranks. Unpins it, or frees it if something has been added since the last agreement.
 */
void access_close(Access *access);

/* Local, on all ranks. Frees it. */
void access_clear(Access *access);
