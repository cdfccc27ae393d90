/* Rows that wait, packed into packed batches. Everything here is local, and may be called from any
 * thread. */
#pragma once

#include "compute/batch.h"

typedef struct RowBuffer {
    Arena *arena;
    pthread_mutex_t lock;
    VECTOR(Text) packed_batches;
    uint64_t rows;
    size_t bytes;
    bool lasts; /* A supply of its rows leaves them in place. */
} RowBuffer;

/* It has an arena of its own, and ends when that is closed. */
MUST_CHECK RowBuffer *row_buffer_open(Arena *parent);

/* Adds a packed batch of the listed rows, or of the first `count` if `rows` is NULL. */
MUST_CHECK bool row_buffer_add_rows(RowBuffer *row_buffer, const Batch *batch, LaneSet lanes,
                                    const uint32_t *rows, size_t count);

MUST_CHECK static inline bool row_buffer_add(RowBuffer *row_buffer, const Batch *batch,
                                             LaneSet lanes) {
    return row_buffer_add_rows(row_buffer, batch, lanes, NULL, batch->count);
}

/* Adds a copy of each packed batch in `bytes`. */
MUST_CHECK bool row_buffer_add_packed(RowBuffer *row_buffer, Text bytes);

/* Unpacks a packed batch and frees it. No thread may be adding meanwhile. */
MUST_CHECK Batch *row_buffer_take(RowBuffer *row_buffer, size_t index, Arena *parent);
