/* Where chunks wait to be read: in memory up to an allowance, and beyond it in a temporary file.
 * Everything here is local, and may be called from any thread. */
#pragma once

#include "base/spill.h"
#include "loader/arrow/chunk.h"

typedef struct ChunkStore {
    /* It may charge a Process of its own, and so outlive the statement and the database. */
    Arena *arena;
    size_t allowance;
    Spill *spill;

    pthread_mutex_t lock;
    size_t held;
    char *free;
    size_t free_size;
} ChunkStore;

typedef struct StoredChunk {
    const Chunk *kept; /* NULL if it is in the file. */
    SpillExtent extent;
    uint64_t total;
} StoredChunk;

/* `folder` may be NULL; see spill_open. */
MUST_CHECK ChunkStore *chunk_store_open(Arena *arena, size_t allowance, const char *folder);

/* Copies the chunk. An error goes to the context of the store's arena. */
MUST_CHECK bool chunk_store_put(ChunkStore *store, const Chunk *chunk, StoredChunk *stored);

/* The chunk where it is kept, or else a copy in `arena`, whose context gets any error. */
MUST_CHECK const Chunk *chunk_store_get(const ChunkStore *store, StoredChunk stored, Arena *arena);

/* Copies an error from the arena's context to `context`, if those differ. It is always false. */
MUST_CHECK bool copy_arena_error(Context *context, const Arena *arena);
