/* The edges of a rank, laid out for supersteps in which every vertex sends.
 *
 * The local vertices are cut into blocks whose values fit in a cache, and a tile holds the messages
 * from one block to another (tile.h). Tiles are made from one side of the edges, whichever way the
 * messages go. An edge between two ranks is swept by the one that hybrid_cut.h chooses. */
#pragma once

#include "compute/mirror_exchange.h"
#include "compute/tile.h"

typedef struct Tiles {
    Indexes blocks; /* Where each begins among the local vertices, and the end. */
    /* Where each group of blocks begins, and the end. A group's inbox fits in a cache. */
    Indexes groups;
    uint32_t owned_blocks;
    uint32_t owned_groups;
    Tile *tiles;
    uint64_t *degrees; /* By owned vertex, the edges by which its messages leave. */
    MirrorRoutes routes;
} Tiles;

/* How many blocks may send to a block. Mirrors do not send to mirrors. */
static inline size_t tiles_senders(const Tiles *tiles, size_t to) {
    return to < tiles->owned_blocks ? tiles->blocks.count - 1 : tiles->owned_blocks;
}

/* The place of a tile. With `to` past the last block, and `from` 0, it is their number. */
static inline size_t tiles_place(const Tiles *tiles, size_t to, size_t from) {
    size_t owned = SMALLER(to, tiles->owned_blocks);
    return owned * (tiles->blocks.count - 1) + (to - owned) * tiles->owned_blocks + from;
}

/* Collective. The tiles for messages that leave by the sides in `direction`. Unless the projection
 * has them, they are built only if `build` and the graph is large enough to gain by it; otherwise
 * `*tiles` is NULL. */
MUST_CHECK bool tiles_find(Engine *engine, Direction direction, bool build, const Tiles **tiles);
