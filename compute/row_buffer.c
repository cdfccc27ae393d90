#include "compute/row_buffer.h"

RowBuffer *row_buffer_open(Arena *parent) {
    Arena *arena = arena_child(parent);
    RowBuffer *row_buffer;
    if (!arena || !ALLOCATE(arena, row_buffer, 1)) {
        return NULL;
    }
    *row_buffer = (RowBuffer){arena, PTHREAD_MUTEX_INITIALIZER};
    return row_buffer;
}

RowBuffer *row_buffer_open_spilling(Arena *parent) {
    RowBuffer *row_buffer = row_buffer_open(parent);
    return row_buffer && (row_buffer->spill = spill_open(row_buffer->arena, NULL)) ? row_buffer
                                                                                   : NULL;
}

/* Points the packed batch at a copy, or at nothing if it goes to the file. */
static bool store(RowBuffer *row_buffer, Text *packed_batch, SpillExtent *extent) {
    Spill *spill = row_buffer->spill;
    Text bytes = *packed_batch;
    if (spill && spill->held + bytes.length > spill_allowance(arena_context(spill->arena))) {
        packed_batch->data = NULL;
        return spill_write(spill, bytes, extent);
    }
    if (spill) {
        spill->held += bytes.length;
    }
    return (packed_batch->data = arena_copy(row_buffer->arena, bytes));
}

bool row_buffer_add_packed(RowBuffer *row_buffer, Text bytes) {
    while (bytes.length) {
        Text packed_batch = packed_batch_next(&bytes);
        SpilledBatch spilled = {.rows = packed_batch_rows(packed_batch)};
        TRY(store(row_buffer, &packed_batch, &spilled.extent));
        pthread_mutex_lock(&row_buffer->lock);
        bool added =
            (!row_buffer->spill || VECTOR_PUSH(row_buffer->arena, &row_buffer->spilled, spilled)) &&
            VECTOR_PUSH(row_buffer->arena, &row_buffer->packed_batches, packed_batch);
        row_buffer->rows += spilled.rows;
        row_buffer->bytes += packed_batch.length;
        pthread_mutex_unlock(&row_buffer->lock);
        TRY(added);
    }
    return true;
}

bool row_buffer_add_rows(RowBuffer *row_buffer, const Batch *batch, LaneSet lanes,
                         const uint32_t *rows, size_t count) {
    if (count == 0) {
        return true;
    }
    Buffer packed_batch = {0};
    TRY(packed_batch.arena = arena_child(row_buffer->arena));
    TRY(packed_batch_pack(&packed_batch, batch, lanes, rows, count));
    TRY(row_buffer_add_packed(row_buffer, buffer_text(&packed_batch)));
    arena_close(packed_batch.arena);
    return true;
}

size_t row_buffer_batch_rows(const RowBuffer *row_buffer, size_t index) {
    return row_buffer->spill ? row_buffer->spilled.items[index].rows
                             : packed_batch_rows(row_buffer->packed_batches.items[index]);
}

Batch *row_buffer_read(const RowBuffer *row_buffer, size_t index, Arena *parent) {
    Text packed_batch = row_buffer->packed_batches.items[index];
    if (packed_batch.data) {
        return packed_batch_unpack(parent, packed_batch);
    }
    Arena *scratch = arena_child(parent);
    char *bytes;
    if (!scratch || !ALLOCATE(scratch, bytes, packed_batch.length) ||
        !spill_read(row_buffer->spill, row_buffer->spilled.items[index].extent, bytes)) {
        return NULL;
    }
    Batch *batch = packed_batch_unpack(parent, (Text){bytes, packed_batch.length});
    arena_close(scratch);
    return batch;
}

Batch *row_buffer_take(RowBuffer *row_buffer, size_t index, Arena *parent) {
    Batch *batch = row_buffer_read(row_buffer, index, parent);
    arena_release(row_buffer->packed_batches.items[index].data);
    return batch;
}
