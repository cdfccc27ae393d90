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

typedef struct TileEdges {
    TileEdge *items;
    size_t count;
} TileEdges;

/* One thread's scratch memory for making tiles. It begins zeroed. */
typedef struct TileWriter {
    VECTOR(uint16_t) senders; /* The tile's senders, sorted by receiver. */

    /* These two are by receiver, and are zero between tiles. */
    uint32_t counts[LARGEST_BLOCK];
    uint32_t ends[LARGEST_BLOCK];

    /* The receivers that have edges, and how many each has. */
    uint16_t receivers[LARGEST_BLOCK];
    uint32_t lengths[LARGEST_BLOCK];
} TileWriter;

/* Fills a zeroed tile, in `arena`, for a block of `width` receivers. The `reversed` edges count as
 * if their ends were exchanged, and must ascend by their `sender`. */
MUST_CHECK bool tile_write(TileWriter *writer, TileEdges edges, TileEdges reversed, size_t width,
                           Arena *scratch, Arena *arena, Tile *tile);
