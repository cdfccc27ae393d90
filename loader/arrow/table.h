/* The rows of one result, kept until they are read as Arrow batches or as values. Rows must wait,
 * since the last of them may change the type of a column. Everything here is local. */
#pragma once

#include "loader/arrow/chunk_store.h"
#include "loader/arrow/schema.h"

/* It lies in the arena of its store, and never changes once it is collected. */
typedef struct ResultTable {
    const ChunkStore *store;
    VECTOR(StoredChunk) chunks; /* This rank's. */
    uint64_t rows;
    bool is_one_map; /* Its rows are the entries of the one value that this rank has. */

    /* These are the same on all ranks. */
    Names names;               /* The columns that the statement named; none for plain values. */
    const InferredType *split; /* The type of plain values, if its fields became the columns. */
    SchemaColumns columns;     /* Their types are not settled. */
} ResultTable;

/* Adds the columns of a table to a schema. Those of the same name become one. */
MUST_CHECK bool table_add_to_schema(Arena *arena, const ResultTable *table, TableSchema *schema);

/* Settles the type of each column, once all tables have been added. */
MUST_CHECK bool table_settle_schema(Arena *arena, TableSchema *schema);

/* How far a chunk has been read. */
typedef struct ChunkPosition {
    size_t row;
    uint64_t repeats; /* How often that row has been read, of its bulk. */
} ChunkPosition;

/* Whether the chunk becomes a single batch, which may point into it. Other batches are copies. */
bool table_batch_borrows_chunk(const Chunk *chunk);

/* The next rows of a chunk of the table, as a batch with the columns of a settled schema. Those
 * that the table lacks are null. A chunk that the batch borrows must last as long as the owner. */
MUST_CHECK bool table_read_batch(const ResultTable *table, const TableSchema *schema,
                                 const Chunk *chunk, ChunkPosition *position, ArrowOwner *owner,
                                 struct ArrowArray *batch);
