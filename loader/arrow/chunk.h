/* A few thousand rows in one block of bytes, which can be kept, sent or spilled as it is. A chunk
 * is made before the types of its table are known, so it has types of its own and loses nothing. A
 * column of one flat type (flat.h) has Arrow's layout, and then mostly becomes an array without a
 * copy. Everything here is local. */
#pragma once

#include "loader/arrow/flat.h"
#include "loader/arrow/inferred_type.h"
#include "loader/results.h"

/* The type of a column whose values are stored by value_encode, one after another. */
#define CHUNK_ENCODED VALUE_TYPES

/* One column. Its buffers are given by their offsets in the chunk, and 0 means none. */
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
    uint64_t total;     /* The sum of the rows' bulks. */
    uint64_t widest;    /* No row has more bytes. */
    uint64_t bulks;     /* The offset of the bulk of each row; 0 if all are 1. */
    uint64_t row_sizes; /* The offset of the bytes of each row; 0 if all rows are narrow. */

    /* A result without columns whose values are all maps, entries, vertices or edges has this
     * record type, and a column for each of the encoded `keys`. Otherwise it is VALUE_ABSENT. */
    uint64_t record_type;
    uint64_t keys;

    uint64_t count;
    ChunkColumn columns[];
} Chunk;

/* The types that one thread has seen in a table. */
typedef struct TypeNotes {
    Arena *arena;
    size_t columns;      /* 0 for a result of plain values. */
    InferredType *types; /* By column; plain values have one. */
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

/* The values that the next three functions give lie in `arena`, or point into the chunk. */

/* The list of the keys of a chunk of records. */
MUST_CHECK bool chunk_keys(const Chunk *chunk, Arena *arena, Value *keys);

MUST_CHECK bool chunk_column(const Chunk *chunk, size_t column, Arena *arena, Value **values);

/* A value for each row: the plain value that it was, or else a map with the table's `names` as
 * keys. */
MUST_CHECK bool chunk_values(const Chunk *chunk, const Names *names, Arena *arena, Value **values);
