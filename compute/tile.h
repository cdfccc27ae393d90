/* The edges from one block of vertices to another, as 16-bit offsets. Everything here is local.
 *
 * The edges into one receiver are cut into pieces of a few fixed lengths, and pieces of a length
 * lie together. So a sweep reads under three bytes an edge, in order, and takes no branch that it
 * could mispredict. */
#pragma once

#include "base/vector.h"

enum {
    TILE_CLASSES = 6,
    LARGEST_BLOCK = 1 << 16,
};

static const uint32_t TILE_LENGTHS[TILE_CLASSES] = {16, 8, 4, 3, 2, 1};

typedef struct Tile {
    const uint16_t *pieces; /* Each is a receiver and then its senders. */
    uint32_t counts[TILE_CLASSES];
} Tile;

/* The number of offsets in its pieces. */
static inline size_t tile_size(const Tile *tile) {
    size_t size = 0;
    for (size_t i = 0; i < TILE_CLASSES; i++) {
        size += (size_t)tile->counts[i] * (TILE_LENGTHS[i] + 1);
    }
    return size;
}

typedef struct TileEdge {
    uint16_t receiver;
    uint16_t sender;
} TileEdge;

/* One thread's means to make tiles. It begins zeroed. */
typedef struct TileWriter {
    VECTOR(TileEdge) edges;       /* The caller lists them. */
    VECTOR(uint16_t) by_receiver; /* Their senders. */
    uint32_t counts[LARGEST_BLOCK];
    uint16_t receivers[LARGEST_BLOCK];
} TileWriter;

/* Makes a zeroed tile, in `arena`, of the writer's edges into a block of so many receivers. */
MUST_CHECK bool tile_write(TileWriter *writer, size_t receivers, Arena *scratch, Arena *arena,
                           Tile *tile);
