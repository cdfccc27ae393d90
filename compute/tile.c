#include "compute/tile.h"

/* Sorts the edges by receiver. Lists the receivers, whose `counts` become the ends of their
 * senders, and counts the pieces. */
VECTORISED static size_t sort_edges(TileWriter *writer, size_t width, Tile *tile) {
    const TileEdge *edges = writer->edges.items;
    size_t count = writer->edges.count;
    uint32_t *counts = writer->counts;
    for (size_t i = 0; i < count; i++) {
        counts[edges[i].receiver]++;
    }

    size_t receivers = 0;
    for (size_t receiver = 0; receiver < width; receiver++) {
        writer->receivers[receivers] = (uint16_t)receiver;
        receivers += counts[receiver] > 0;
    }
    uint32_t place = 0;
    uint32_t sixteens = 0;
    uint32_t by_rest[16] = {0};
    for (size_t i = 0; i < receivers; i++) {
        uint32_t length = counts[writer->receivers[i]];
        sixteens += length / 16;
        by_rest[length % 16]++;
        counts[writer->receivers[i]] = place;
        place += length;
    }
    tile->counts[0] = sixteens;
    for (uint32_t rest = 1; rest < 16; rest++) {
        tile->counts[1] += rest & 8 ? by_rest[rest] : 0;
        tile->counts[2] += rest & 4 ? by_rest[rest] : 0;
        tile->counts[TILE_CLASSES - LARGER(rest % 4, 1)] += rest % 4 ? by_rest[rest] : 0;
    }

    uint16_t *senders = writer->by_receiver.items;
    for (size_t i = 0; i < count; i++) {
        senders[counts[edges[i].receiver]++] = edges[i].sender;
    }
    return receivers;
}

ALWAYS_INLINE void add_piece(uint16_t **next, uint16_t receiver, const uint16_t **senders,
                             size_t length) {
    **next = receiver;
    memcpy(*next + 1, *senders, length * sizeof **senders);
    *next += length + 1;
    *senders += length;
}

static void write_pieces(TileWriter *writer, size_t receivers, const Tile *tile, uint16_t *pieces) {
    uint16_t *next[TILE_CLASSES];
    for (size_t i = 0; i < TILE_CLASSES; i++) {
        next[i] = pieces;
        pieces += (size_t)tile->counts[i] * (TILE_LENGTHS[i] + 1);
    }

    const uint16_t *senders = writer->by_receiver.items;
    for (size_t i = 0; i < receivers; i++) {
        uint16_t receiver = writer->receivers[i];
        size_t left = writer->counts[receiver] - (size_t)(senders - writer->by_receiver.items);
        writer->counts[receiver] = 0;
        for (; left >= 16; left -= 16) {
            add_piece(&next[0], receiver, &senders, 16);
        }
        if (left & 8) {
            add_piece(&next[1], receiver, &senders, 8);
        }
        if (left & 4) {
            add_piece(&next[2], receiver, &senders, 4);
        }
        if (left % 4 == 1) {
            add_piece(&next[5], receiver, &senders, 1);
        } else if (left % 4 == 2) {
            add_piece(&next[4], receiver, &senders, 2);
        } else if (left % 4 == 3) {
            add_piece(&next[3], receiver, &senders, 3);
        }
    }
}

/* With few edges for each receiver, few could share a piece, so each is one as it stands. */
bool tile_write(TileWriter *writer, size_t receivers, Arena *scratch, Arena *arena, Tile *tile) {
    size_t count = writer->edges.count;
    uint16_t *pieces;
    if (count < receivers) {
        tile->counts[TILE_CLASSES - 1] = (uint32_t)count;
        TRY(tile->pieces = ALLOCATE(arena, pieces, tile_size(tile)));
        memcpy(pieces, writer->edges.items, count * sizeof(TileEdge));
        return true;
    }
    TRY(VECTOR_RESERVE(scratch, &writer->by_receiver, count));
    size_t reached = sort_edges(writer, receivers, tile);
    TRY(tile->pieces = ALLOCATE(arena, pieces, tile_size(tile)));
    write_pieces(writer, reached, tile, pieces);
    return true;
}
