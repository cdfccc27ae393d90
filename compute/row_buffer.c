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

bool row_buffer_add_packed(RowBuffer *row_buffer, Text bytes) {
    while (bytes.length) {
        Text packed_batch = packed_batch_next(&bytes);
        TRY(packed_batch.data = arena_copy(row_buffer->arena, packed_batch));
        pthread_mutex_lock(&row_buffer->lock);
        bool added = VECTOR_PUSH(row_buffer->arena, &row_buffer->packed_batches, packed_batch);
        row_buffer->rows += packed_batch_rows(packed_batch);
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

Batch *row_buffer_take(RowBuffer *row_buffer, size_t index, Arena *parent) {
    Batch *batch = packed_batch_unpack(parent, row_buffer->packed_batches.items[index]);
    arena_release(row_buffer->packed_batches.items[index].data);
    return batch;
}
