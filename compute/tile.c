#include "compute/tile.h"

enum {
    PLACED_AT_ONCE = 512,
    LONGEST_PIECE = 16,
};

/* Lists the receivers and their lengths. It sets `counts` to where the senders of each receiver's
 * edges begin, and `ends` to how far those of its reversed edges, which follow, have to move. */
VECTORISED static size_t measure_receivers(TileWriter *writer, TileEdges edges, TileEdges reversed,
                                           size_t width) {
    uint32_t *counts = writer->counts;
    uint32_t *ends = writer->ends;
    for (size_t i = 0; i < edges.count; i++) {
        counts[edges.items[i].receiver]++;
    }
    for (size_t i = 0; i < reversed.count; i++) {
        ends[reversed.items[i].sender] = (uint32_t)i + 1;
    }

    size_t receivers = 0;
    for (size_t receiver = 0; receiver < width; receiver++) {
        writer->receivers[receivers] = (uint16_t)receiver;
        receivers += (counts[receiver] | ends[receiver]) > 0;
    }

    uint32_t passed = 0;
    uint32_t passed_reversed = 0;
    for (size_t i = 0; i < receivers; i++) {
        size_t receiver = writer->receivers[i];
        uint32_t start = passed + passed_reversed;
        passed += counts[receiver];
        passed_reversed = LARGER(passed_reversed, ends[receiver]);
        writer->lengths[i] = passed + passed_reversed - start;
        counts[receiver] = start;
        ends[receiver] = passed;
    }
    return receivers;
}

/* Finding the places and writing to them are two loops. In one, each look-up would wait until the
 * address of the write before it is known. */
static void sort_senders(TileWriter *writer, TileEdges edges, TileEdges reversed) {
    uint16_t *senders = writer->senders.items;
    for (size_t done = 0; done < edges.count; done += PLACED_AT_ONCE) {
        const TileEdge *items = edges.items + done;
        size_t count = SMALLER(edges.count - done, PLACED_AT_ONCE);
        uint32_t places[PLACED_AT_ONCE];
        for (size_t i = 0; i < count; i++) {
            places[i] = writer->counts[items[i].receiver]++;
            __builtin_prefetch(senders + places[i], 1);
        }
        for (size_t i = 0; i < count; i++) {
            senders[places[i]] = items[i].sender;
        }
    }

    for (size_t i = 0; i < reversed.count; i++) {
        senders[i + writer->ends[reversed.items[i].sender]] = reversed.items[i].receiver;
    }
}

/* Counts the pieces of each of the TILE_LENGTHS that the receivers are cut into. */
VECTORISED static void count_pieces(const uint32_t *lengths, size_t receivers, Tile *tile) {
    uint32_t counts[TILE_CLASSES] = {0};
    for (size_t i = 0; i < receivers; i++) {
        counts[0] += lengths[i] / 16;
        counts[1] += lengths[i] / 8 % 2;
        counts[2] += lengths[i] / 4 % 2;
        counts[3] += lengths[i] % 4 == 3;
        counts[4] += lengths[i] % 4 == 2;
        counts[5] += lengths[i] % 4 == 1;
    }
    memcpy(tile->counts, counts, sizeof counts);
}

/* Adds a piece if it `is_due`, and otherwise writes it to `spare`, since a branch would be
 * unpredictable. */
ALWAYS_INLINE void add_piece(uint16_t **next, uint16_t *spare, size_t is_due, uint16_t receiver,
                             const uint16_t **senders, size_t length) {
    uint16_t *places[] = {spare, *next};
    uint16_t *piece = places[is_due];
    *piece = receiver;
    memcpy(piece + 1, *senders, length * sizeof **senders);
    *next += is_due * (length + 1);
    *senders += is_due * length;
}

static void write_pieces(TileWriter *writer, size_t receivers, const Tile *tile, uint16_t *pieces) {
    uint16_t *next[TILE_CLASSES];
    for (size_t i = 0; i < TILE_CLASSES; i++) {
        next[i] = pieces;
        pieces += (size_t)tile->counts[i] * (TILE_LENGTHS[i] + 1);
    }

    uint16_t spare[LONGEST_PIECE + 1];
    const uint16_t *senders = writer->senders.items;
    for (size_t i = 0; i < receivers; i++) {
        uint16_t receiver = writer->receivers[i];
        size_t left = writer->lengths[i];
        writer->counts[receiver] = writer->ends[receiver] = 0;
        if (left >= 4) {
            for (; left >= 16; left -= 16) {
                add_piece(&next[0], spare, true, receiver, &senders, 16);
            }
            add_piece(&next[1], spare, left / 8 % 2, receiver, &senders, 8);
            add_piece(&next[2], spare, left / 4 % 2, receiver, &senders, 4);
        }
        add_piece(&next[3], spare, left % 4 == 3, receiver, &senders, 3);
        add_piece(&next[4], spare, left % 4 == 2, receiver, &senders, 2);
        add_piece(&next[5], spare, left % 4 == 1, receiver, &senders, 1);
    }
}

/* Writes each edge as a piece of its own, for a tile so sparse that few edges share a receiver. */
static bool write_single_edges(TileEdges edges, TileEdges reversed, Arena *arena, Tile *tile) {
    TileEdge *pieces;
    TRY(ALLOCATE(arena, pieces, edges.count + reversed.count));
    for (size_t i = 0; i < edges.count; i++) {
        pieces[i] = edges.items[i];
    }
    for (size_t i = 0; i < reversed.count; i++) {
        pieces[edges.count + i] = (TileEdge){reversed.items[i].sender, reversed.items[i].receiver};
    }
    tile->counts[TILE_CLASSES - 1] = (uint32_t)(edges.count + reversed.count);
    tile->pieces = (const uint16_t *)pieces;
    return true;
}

bool tile_write(TileWriter *writer, TileEdges edges, TileEdges reversed, size_t width,
                Arena *scratch, Arena *arena, Tile *tile) {
    size_t count = edges.count + reversed.count;
    if (count < width) {
        return count == 0 || write_single_edges(edges, reversed, arena, tile);
    }

    TRY(VECTOR_RESERVE(scratch, &writer->senders, count + LONGEST_PIECE));
    size_t receivers = measure_receivers(writer, edges, reversed, width);
    sort_senders(writer, edges, reversed);
    count_pieces(writer->lengths, receivers, tile);

    uint16_t *pieces;
    TRY(tile->pieces = ALLOCATE(arena, pieces, tile_size(tile)));
    write_pieces(writer, receivers, tile, pieces);
    return true;
}
