/* Rows of codes in row-major form, for buffering, sorting and exchange. Each row is a record of a
 * fixed number of words. */
#pragma once

#include "compute/vector/encoding.h"

enum {
    MOST_VECTOR_ROWS = 1024 /* A few vectors of this length fit in the first-level cache. */
};

static inline size_t vector_rows(const Context *context) {
    return SMALLER(context->chunk_sizes.batch_rows, (size_t)MOST_VECTOR_ROWS);
}

typedef struct RecordBlock {
    const Code *words;
    size_t count;
} RecordBlock;

typedef VECTOR(RecordBlock) RecordBlocks;

/* Records that one thread appends. The padding keeps threads off each other's cache lines. */
typedef struct RecordBuffer {
    Words words;
    size_t count;
    char padding[32];
} RecordBuffer;

/* Local. Room for `count` more records, for the caller to fill. */
MUST_CHECK static inline Code *record_buffer_extend(Arena *arena, RecordBuffer *buffer,
                                                    size_t width, size_t count) {
    if (!VECTOR_RESERVE(arena, &buffer->words, width * count + 1)) {
        return NULL;
    }
    buffer->count += count;
    buffer->words.count += width * count;
    return buffer->words.items + buffer->words.count - width * count;
}

static inline void record_buffer_clear(RecordBuffer *buffer) {
    buffer->words.count = buffer->count = 0;
}

static inline void record_copy(Code *to, const Code *from, size_t width) {
    for (size_t i = 0; i < width; i++) {
        to[i] = from[i];
        /* Keeps the compiler from calling memcpy, which is slower for a few words. */
        __asm__ volatile("");
    }
}

ALWAYS_INLINE bool records_agree(const Code *a, const Code *b, size_t width) {
    for (size_t i = 0; i < width; i++) {
        TRY(a[i] == b[i]);
    }
    return true;
}

/* Local. Lists the records of some buffers, without copying them. */
MUST_CHECK bool record_blocks_add(Arena *arena, RecordBlocks *blocks, const RecordBuffer *buffers,
                                  size_t count);

/* Local. */
size_t record_blocks_count(const RecordBlocks *blocks);

/* Collective. `buffers` has, for each of `senders` threads in turn, the records for each rank.
 * Appends to `blocks` what all ranks have sent here; this rank's own records are not copied. The
 * width must not be 0. */
MUST_CHECK bool records_exchange(Arena *arena, const RecordBuffer *buffers, size_t senders,
                                 size_t width, RecordBlocks *blocks);

/* Local. Copies the records to one block, in the order of their first `key_width` words. */
MUST_CHECK bool records_sort(Arena *arena, const RecordBlocks *blocks, size_t width,
                             size_t key_width, RecordBlock *result);
