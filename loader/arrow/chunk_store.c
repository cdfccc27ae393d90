#include "loader/arrow/chunk_store.h"

#include "base/pages.h"

enum {
    BLOCK_HEADER = 256, /* More than an arena puts before a block. */
    LARGEST_BLOCK = 4 * HUGE_PAGE,
};

ChunkStore *chunk_store_open(Arena *arena, size_t allowance, const char *folder) {
    ChunkStore *store;
    if (!ALLOCATE(arena, store, 1)) {
        return NULL;
    }
    *store = (ChunkStore){arena, allowance, spill_open(arena, folder), PTHREAD_MUTEX_INITIALIZER};
    return store->spill ? store : NULL;
}

/* Sets `*room` unless the chunk must spill. Blocks double, so that a small result takes little, and
 * a large one lies on huge pages. */
static bool find_room(ChunkStore *store, size_t size, char **room) {
    if (size > store->free_size) {
        size_t whole = SMALLER(store->held, LARGEST_BLOCK);
        whole -= whole > HUGE_PAGE ? whole % HUGE_PAGE + BLOCK_HEADER : 0;
        whole = LARGER(whole, size);
        if (store->held + whole > store->allowance || spill_is_due(store->spill)) {
            return true;
        }
        char *block;
        TRY(ALLOCATE(store->arena, block, whole));
        store->free = block;
        store->free_size = whole;
        store->held += whole;
    }
    *room = store->free;
    store->free += size;
    store->free_size -= size;
    return true;
}

bool chunk_store_put(ChunkStore *store, const Chunk *chunk, StoredChunk *stored) {
    char *room = NULL;
    pthread_mutex_lock(&store->lock);
    bool succeeded = find_room(store, chunk->size, &room);
    pthread_mutex_unlock(&store->lock);
    *stored = (StoredChunk){room ? memcpy(room, chunk, chunk->size) : NULL, .total = chunk->total};
    return succeeded && (room || spill_write(store->spill, chunk_bytes(chunk), &stored->extent));
}

const Chunk *chunk_store_get(const ChunkStore *store, StoredChunk stored, Arena *arena) {
    if (stored.kept) {
        return stored.kept;
    }
    File file = *store->spill->file;
    file.context = arena_context(arena);
    void *copy = arena_allocate(arena, stored.extent.size, 1);
    return copy && spill_read(&(Spill){.file = &file}, stored.extent, copy) ? copy : NULL;
}

bool copy_arena_error(Context *context, const Arena *arena) {
    Context *failed = arena_context(arena);
    pthread_mutex_lock(&failed->error_lock);
    Error error = failed->error;
    pthread_mutex_unlock(&failed->error_lock);
    return failed != context && failed->failed && fail(context, error.kind, "%s", error.message);
}
