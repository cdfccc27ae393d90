/* The neighbours of a list of vertices, wherever those are owned, as slices of indexes.
 *
 * An owned vertex's are read in place. The others are borrowed from their owners, as many at a time
 * as the caller chooses, and each once however often it is listed. A borrowed neighbour that is no
 * local vertex is a stranger, and has an index past the locals until the next fetch. */
#pragma once

#include "compute/remote.h"

typedef struct RemoteAdjacency {
    Arena *arena;
    Projection *projection;
    EdgeSelection selection;
    Handles vertices;
    uint32_t *numbers; /* For each of them: which of the remote ones it is, or NOT_FOUND. */

    Words remote;
    uint64_t *degrees;
    uint64_t *starts; /* In `neighbours`; UINT64_MAX unless it is chosen. */

    Arena *round;
    Indexes chosen;
    uint64_t volume; /* The edges of those. */
    VertexIndex *neighbours;
    Words strangers;
} RemoteAdjacency;

/* Collective. Closing `lists->arena` ends it. The handles must last until then. */
MUST_CHECK RemoteAdjacency *remote_adjacency_open(Arena *parent, Projection *projection,
                                                  EdgeSelection selection, Handles vertices);

/* Local, like the rest unless marked. `index` is a place in the list. */
static inline bool remote_adjacency_is_remote(const RemoteAdjacency *lists, size_t index) {
    return lists->numbers && lists->numbers[index] != NOT_FOUND;
}

static inline uint64_t remote_adjacency_degree(const RemoteAdjacency *lists, size_t index) {
    return remote_adjacency_is_remote(lists, index)
               ? lists->degrees[lists->numbers[index]]
               : edge_selection_edges(&lists->selection, lists->projection,
                                      handle_index(lists->vertices.items[index]));
}

/* Asks for a vertex's neighbours in the next fetch. */
MUST_CHECK bool remote_adjacency_choose(RemoteAdjacency *lists, size_t index);

/* Collective. */
MUST_CHECK bool remote_adjacency_fetch(RemoteAdjacency *lists);

/* Frees the lists of a fetch, so that others can be chosen. */
void remote_adjacency_release(RemoteAdjacency *lists);

/* A vertex that was chosen and fetched has this many slices. */
static inline size_t remote_adjacency_slices(const RemoteAdjacency *lists, size_t index) {
    return remote_adjacency_is_remote(lists, index) ? 1 : edge_selection_slices(&lists->selection);
}

static inline Slice remote_adjacency_slice(const RemoteAdjacency *lists, size_t index,
                                           size_t slice) {
    if (!remote_adjacency_is_remote(lists, index)) {
        return edge_selection_slice(&lists->selection, lists->projection,
                                    handle_index(lists->vertices.items[index]), slice);
    }
    uint32_t number = lists->numbers[index];
    return (Slice){lists->neighbours + lists->starts[number], lists->degrees[number]};
}

/* The indexes in slices are below this. */
static inline size_t remote_adjacency_bound(const RemoteAdjacency *lists) {
    return mirrors_locals(&lists->projection->mirrors) + lists->strangers.count;
}

static inline VertexHandle remote_adjacency_handle(const RemoteAdjacency *lists,
                                                   VertexIndex neighbour) {
    const Mirrors *mirrors = &lists->projection->mirrors;
    return neighbour < mirrors_locals(mirrors)
               ? mirrors_handle(mirrors, neighbour)
               : lists->strangers.items[neighbour - mirrors_locals(mirrors)];
}
