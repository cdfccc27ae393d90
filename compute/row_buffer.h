/* A buffer of rows, held as packed batches. Everything here is local, and may be called from any
 * thread. */
#pragma once

#include "base/spill.h"
#include "compute/batch.h"

typedef struct SpilledBatch {
    SpillExtent extent;
    size_t rows;
} SpilledBatch;

typedef struct RowBuffer {
    Arena *arena;
    pthread_mutex_t lock;
    VECTOR(Text) packed_batches;
    uint64_t rows;
    size_t bytes;
    bool lasts; /* Readers leave the rows in place, since they will be read again. */

    /* Optional. Past the allowance, which all buffers of one spill share, packed batches go to its
     * file, and have a length but no data. */
    Spill *spill;
    VECTOR(SpilledBatch) spilled; /* By packed batch, if there is a spill. */
} RowBuffer;

/* It has an arena of its own, and ends when that is closed. */
MUST_CHECK RowBuffer *row_buffer_open(Arena *parent);

/* Like row_buffer_open, with a spill of its own. */
MUST_CHECK RowBuffer *row_buffer_open_spilling(Arena *parent);

/* Adds a packed batch of the listed rows, or of the first `count` if `rows` is NULL. */
MUST_CHECK bool row_buffer_add_rows(RowBuffer *row_buffer, const Batch *batch, LaneSet lanes,
                                    const uint32_t *rows, size_t count);

MUST_CHECK static inline bool row_buffer_add(RowBuffer *row_buffer, const Batch *batch,
                                             LaneSet lanes) {
    return row_buffer_add_rows(row_buffer, batch, lanes, NULL, batch->count);
}

/* Adds a copy of each packed batch in `bytes`. */
MUST_CHECK bool row_buffer_add_packed(RowBuffer *row_buffer, Text bytes);

/* No thread may be adding during the functions below. */

/* How many rows a packed batch has. */
size_t row_buffer_batch_rows(const RowBuffer *row_buffer, size_t index);

/* Unpacks a packed batch. */
MUST_CHECK Batch *row_buffer_read(const RowBuffer *row_buffer, size_t index, Arena *parent);

/* Unpacks a packed batch, and frees the packed form. */
MUST_CHECK Batch *row_buffer_take(RowBuffer *row_buffer, size_t index, Arena *parent);
