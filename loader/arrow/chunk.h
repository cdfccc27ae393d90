/* Some thousand rows in one block of bytes, which can be kept, sent or spilled as it is. A chunk is
 * made before the types of its table are known, so it has types of its own and loses nothing. A
 * column of one flat type lies as Arrow has it, and then mostly needs no copy to become an array.
 * Everything here is local. */
#pragma once

#include "loader/arrow/flat.h"
#include "loader/arrow/inferred_type.h"
#include "loader/results.h"

#define CHUNK_ENCODED VALUE_TYPES

/* Its buffers are given by their offsets in the chunk, and 0 is none. */
typedef struct ChunkColumn {
    uint32_t type; /* A flat one; VALUE_ABSENT if all are missing; or CHUNK_ENCODED. */
    uint32_t variant;
    uint64_t missing;
    uint64_t validity;
    uint64_t offsets;
    uint64_t data;
} ChunkColumn;

typedef struct Chunk {
    uint64_t size;
    uint64_t rows;
    uint64_t total;     /* With each row as often as it counts. */
    uint64_t widest;    /* No row has more bytes. */
    uint64_t bulks;     /* The offset of the bulk of each row; 0 if all are 1. */
    uint64_t row_sizes; /* The offset of the bytes of each row; 0 if all rows are narrow. */

    /* Plain values that are all maps, entries, vertices or edges are taken apart, into a column for
     * each of the encoded `keys`. Otherwise the type is VALUE_ABSENT. */
    uint64_t record_type;
    uint64_t keys;

    uint64_t count;
    ChunkColumn columns[];
} Chunk;

/* What a thread has seen of a table. */
typedef struct TypeNotes {
    Arena *arena;
    size_t columns;      /* 0 for plain values... */
    InferredType *types; /* ...which have one. */
} TypeNotes;

/* Packs a piece that has rows into `scratch`, and notes their types. */
MUST_CHECK Chunk *chunk_pack(Arena *scratch, const ResultPiece *piece, TypeNotes *notes);

static inline Text chunk_bytes(const Chunk *chunk) {
    return (Text){(const char *)chunk, chunk->size};
}

static inline uint64_t chunk_bulk(const Chunk *chunk, size_t row) {
    return chunk->bulks ? ((const uint64_t *)((const char *)chunk + chunk->bulks))[row] : 1;
}

/* At least the bytes of a row. */
static inline uint64_t chunk_row_size(const Chunk *chunk, size_t row) {
    return chunk->row_sizes ? ((const uint64_t *)((const char *)chunk + chunk->row_sizes))[row]
                            : chunk->widest;
}

FlatBuffers chunk_buffers(const Chunk *chunk, size_t column);

/* What the rest give lies in `arena`, or points into the chunk. */

/* The list of the keys, if it has records. */
MUST_CHECK bool chunk_keys(const Chunk *chunk, Arena *arena, Value *keys);

MUST_CHECK bool chunk_column(const Chunk *chunk, size_t column, Arena *arena, Value **values);

/* A value for each row: what it was if it is plain, and otherwise a map by the table's `names`. */
MUST_CHECK bool chunk_values(const Chunk *chunk, const Names *names, Arena *arena, Value **values);
