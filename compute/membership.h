/* Which community each vertex of a weighted graph is in, and the volumes of those communities.
 *
 * A community is named by a vertex, its representative, who need not be a member. The
 * representative's owner keeps its volume, and tells every change to the ranks that have asked for
 * it. A rank knows the communities that its vertices and mirrors represent or have been in, and
 * gives each a label: the representative's index, or one past the mirrors if the representative is
 * not local. */
#pragma once

#include "compute/mail.h"
#include "compute/weighted_graph.h"

typedef struct CommunityMove {
    VertexIndex vertex;
    uint32_t label;
} CommunityMove;

typedef struct CommunityMoves {
    VECTOR(CommunityMove) list;
    char padding[104];
} CommunityMoves;

typedef struct Membership {
    const WeightedGraph *graph;
    Arena *arena;               /* Closing it ends the membership. */
    uint32_t *labels;           /* By local vertex. */
    VECTOR(Volume) communities; /* By label. */
    CommunityMoves *moves;      /* By thread: of owned vertices, until the next commit. */
    uint8_t *is_active;         /* By local vertex, for the caller; see membership_commit. */

    /* For a graph that is spread. */
    Mail *mail;
    HashTable far_labels;      /* Numbers the handles of representatives that are not local. */
    Words far_representatives; /* Those handles, by number. */
    size_t subscribed;         /* How many of their volumes this rank has subscribed to. */
    uint64_t **mirrored_by;    /* By rank, a bit for each owned vertex that it mirrors. */
    uint64_t **known_to;       /* By rank, a bit for each owned community whose volume it knows. */
    uint64_t *is_changed;
    PaddedIndexes *changed;
    /* By thread: moves of mirrors into communities that have no label here yet. */
    Buffer *unlabelled;
} Membership;

/* Collective. `representatives` has a handle for each owned vertex. If it is NULL, each is alone.
 */
MUST_CHECK Membership *membership_open(const WeightedGraph *graph,
                                       const VertexHandle *representatives);

/* Local. */
static inline VertexHandle membership_representative(const Membership *membership, uint32_t label) {
    const Mirrors *mirrors = &membership->graph->mirrors;
    return label < mirrors_locals(mirrors)
               ? mirrors_handle(mirrors, label)
               : membership->far_representatives.items[label - mirrors_locals(mirrors)];
}

/* Collective if the graph is spread. Makes the moves, and brings all ranks up to date. For the
 * vertices of `next_class`, it moves `is_active` from the mirrors to their originals. */
MUST_CHECK bool membership_commit(Membership *membership, uint32_t next_class);
