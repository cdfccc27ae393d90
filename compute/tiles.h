/* The edges of a rank, laid out for supersteps in which every vertex sends.
 *
 * Senders and receivers are each cut into blocks whose values fit in a cache, and a tile holds the
 * edges from one block to another, as 16-bit offsets. Within a tile the edges into one receiver are
 * cut into pieces of a few fixed lengths, and pieces of a length lie together. So the kernel reads
 * under three bytes an edge, in order, and takes no branch that it could mispredict. */
#pragma once

#include "compute/engine.h"

enum {
    TILE_CLASSES = 6
};

static const uint32_t TILE_LENGTHS[TILE_CLASSES] = {16, 8, 4, 3, 2, 1};

typedef struct Tile {
    const uint16_t *pieces; /* Each is a receiver and then its senders. */
    uint32_t counts[TILE_CLASSES];
} Tile;

typedef struct Tiles {
    Indexes senders;   /* Where each block of owned vertices begins, and the end. */
    Indexes receivers; /* Likewise of local vertices. */
    Tile *tiles;       /* By block of receivers, then of senders. */
} Tiles;

/* Collective. The tiles for messages that leave by the sides in `direction`, which are in memory.
 * Unless the projection has them, they are built only if `build` and the graph is large enough to
 * gain by it; otherwise `*tiles` is NULL. */
MUST_CHECK bool tiles_find(Engine *engine, Direction direction, bool build, const Tiles **tiles);
