/* The graph in the forms that vector operators read: codes for vertices, a compact adjacency for
 * each set of edge labels, and columns of codes. Each is built when a statement first needs it, and
 * then kept with the projection. Together they are one derived form of the projection, which is
 * evicted when its memory is needed. */
#pragma once

#include "programs/traversal/access/numbering.h"

typedef struct Access {
    Arena *arena; /* Holds everything that is kept. */
    Context *context;
    Projection *projection;
    Numbering numbering;
    VECTOR(struct EdgeSet *) edge_sets;

    /* The attributes, which are discarded when the projection advances to new property values. */
    Arena *value_arena;
    uint64_t advances;
    VECTOR(struct Attribute *) attributes;

    /* The arena's count of allocations when all ranks last agreed that no build had failed. */
    uint64_t agreed_allocations;
} Access;

/* Local. The labels of the vertices or of the edges, as the manifest lists them. */
static inline const Elements *access_elements(const Access *access, ElementKind kind) {
    return access->projection->snapshot->manifest->elements[kind];
}

/* Collective. The projection must have its out side, unless no edge is to be read. The access is
 * pinned until access_close or the end of the statement. A new one belongs to `arena` until it is
 * completely built. */
MUST_CHECK Access *access_open(Arena *arena, Projection *projection);

/* Collective. Returns whether no rank has failed. If so, all that has been built so far is kept
 * even if the statement fails later. */
MUST_CHECK bool access_agree(Access *access);

/* Local. Call it before a change that does not begin by allocating, so that access_close notices
 * the change if it is left unfinished. */
MUST_CHECK static inline bool access_note_change(Access *access) {
    return arena_allocate(access->arena, 1, 1);
}

/* Local, on all ranks. Unpins the access. If it has changed since the last access_agree it may be
 * incomplete, and is freed instead. */
void access_close(Access *access);

/* Local, on all ranks. Frees the access. */
void access_clear(Access *access);
