#include "base/spill_buffer.h"

#include "base/compression.h"
#include "base/protobuf.h"

enum {
    FRAME_BYTES = 1 << 19,
    FEWEST_SPILLED = 1 << 12, /* Less would not be worth the record of its frame. */
};

typedef struct SpillFrame {
    SpillExtent extent;
    size_t length; /* Once expanded. */
} SpillFrame;

static bool write_frame(Spill *spill, Text plain, Buffer *packed, SpillFrame *frame) {
    packed->count = 0;
    frame->length = plain.length;
    return compression_append(packed, plain) &&
           spill_write(spill, buffer_text(packed), &frame->extent);
}

/* The frames get their places under the lock, and are written while other threads go on adding. */
bool spill_buffer_spill(SpillBuffer *buffer) {
    Arena *arena = buffer->newest.arena;
    pthread_mutex_lock(&buffer->lock);
    Buffer taken = buffer->newest;
    size_t first = buffer->frames.count;
    size_t count = divide_up(taken.count, FRAME_BYTES);
    bool placed = VECTOR_RESERVE(arena, &buffer->frames, count);
    if (placed) {
        buffer->frames.count += count;
        buffer->newest = (Buffer){arena};
    }
    pthread_mutex_unlock(&buffer->lock);
    TRY(placed);

    Buffer packed = {arena};
    for (size_t i = 0; i < count; i++) {
        Text rest = text_from(buffer_text(&taken), i * FRAME_BYTES);
        SpillFrame frame;
        TRY(write_frame(buffer->spill, (Text){rest.data, SMALLER(rest.length, FRAME_BYTES)},
                        &packed, &frame));
        pthread_mutex_lock(&buffer->lock);
        buffer->frames.items[first + i] = frame;
        pthread_mutex_unlock(&buffer->lock);
    }
    buffer_release(&packed);
    buffer_release(&taken);
    return true;
}

bool spill_buffer_add(SpillBuffer *buffer, Text bytes) {
    Buffer *newest = &buffer->newest;
    pthread_mutex_lock(&buffer->lock);
    if (newest->capacity - newest->count < bytes.length + LONGEST_VARINT &&
        newest->count >= FEWEST_SPILLED && spill_is_due(buffer->spill)) {
        pthread_mutex_unlock(&buffer->lock);
        TRY(spill_buffer_spill(buffer));
        pthread_mutex_lock(&buffer->lock);
    }
    /* After a spill, start with a large block: an arena cannot free the small ones that a buffer
     * outgrows. */
    bool added =
        (!buffer->frames.count || newest->capacity || buffer_reserve(newest, FEWEST_SPILLED)) &&
        buffer_add_sized(newest, bytes);
    pthread_mutex_unlock(&buffer->lock);
    return added;
}

static bool read_frame(const Spill *spill, const SpillFrame *frame, char *packed, Buffer *whole) {
    TRY(spill_read(spill, frame->extent, packed));
    if (!compression_expand((Text){packed, frame->extent.size}, whole->items + whole->count,
                            frame->length)) {
        return fail_damaged(spill->file->context, spill->file->path);
    }
    whole->count += frame->length;
    return true;
}

bool spill_buffer_read_back(SpillBuffer *buffer) {
    if (buffer->frames.count == 0) {
        return true;
    }
    Buffer whole = {buffer->newest.arena};
    size_t length = buffer->newest.count;
    size_t largest = FEWEST_SPILLED;
    VECTOR_EACH(frame, &buffer->frames) {
        length += frame->length;
        largest = LARGER(largest, frame->extent.size);
    }
    char *packed;
    TRY(buffer_reserve(&whole, length) && ALLOCATE(whole.arena, packed, largest));
    VECTOR_EACH(frame, &buffer->frames) {
        TRY(read_frame(buffer->spill, frame, packed, &whole));
    }
    TRY(buffer_add_text(&whole, buffer_text(&buffer->newest)));
    arena_release(packed);
    buffer_release(&buffer->newest);
    buffer->newest = whole;
    buffer->frames.count = 0;
    return true;
}
