/* The graph in the forms that vectors are read from: codes for vertices, a compact adjacency for
 * each set of edge labels, and columns of codes. Each is built when a statement first needs it, and
 * then kept with the projection. */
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

    bool loading; /* If a failure leaves this set, the projection is not fit for use. */
} Access;

/* Collective. The projection has either no edges or both sides to offer. */
MUST_CHECK Access *access_open(Projection *projection);

/* Local, on all ranks. Frees all that is kept with the projection, after a failure or to make room.
 */
void access_clear(Projection *projection);
