#include "base/pile.h"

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
bool pile_spill(Pile *pile) {
    Arena *arena = pile->newest.arena;
    pthread_mutex_lock(&pile->lock);
    Buffer taken = pile->newest;
    size_t first = pile->frames.count;
    size_t count = divide_up(taken.count, FRAME_BYTES);
    bool placed = VECTOR_RESERVE(arena, &pile->frames, count);
    if (placed) {
        pile->frames.count += count;
        pile->newest = (Buffer){arena};
    }
    pthread_mutex_unlock(&pile->lock);
    TRY(placed);

    Buffer packed = {arena};
    for (size_t i = 0; i < count; i++) {
        Text rest = text_from(buffer_text(&taken), i * FRAME_BYTES);
        SpillFrame frame;
        TRY(write_frame(pile->spill, (Text){rest.data, SMALLER(rest.length, FRAME_BYTES)}, &packed,
                        &frame));
        pthread_mutex_lock(&pile->lock);
        pile->frames.items[first + i] = frame;
        pthread_mutex_unlock(&pile->lock);
    }
    buffer_release(&packed);
    buffer_release(&taken);
    return true;
}

bool pile_add(Pile *pile, Text bytes) {
    Buffer *newest = &pile->newest;
    pthread_mutex_lock(&pile->lock);
    if (newest->capacity - newest->count < bytes.length + LONGEST_VARINT &&
        newest->count >= FEWEST_SPILLED && spill_is_due(pile->spill)) {
        pthread_mutex_unlock(&pile->lock);
        TRY(pile_spill(pile));
        pthread_mutex_lock(&pile->lock);
    }
    /* After a spill, start with a large block: an arena cannot free the small ones that a buffer
     * outgrows. */
    bool added =
        (!pile->frames.count || newest->capacity || buffer_reserve(newest, FEWEST_SPILLED)) &&
        buffer_add_sized(newest, bytes);
    pthread_mutex_unlock(&pile->lock);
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

bool pile_recall(Pile *pile) {
    if (pile->frames.count == 0) {
        return true;
    }
    Buffer whole = {pile->newest.arena};
    size_t length = pile->newest.count;
    size_t largest = FEWEST_SPILLED;
    VECTOR_EACH(frame, &pile->frames) {
        length += frame->length;
        largest = LARGER(largest, frame->extent.size);
    }
    char *packed;
    TRY(buffer_reserve(&whole, length) && ALLOCATE(whole.arena, packed, largest));
    VECTOR_EACH(frame, &pile->frames) {
        TRY(read_frame(pile->spill, frame, packed, &whole));
    }
    TRY(buffer_add_text(&whole, buffer_text(&pile->newest)));
    arena_release(packed);
    buffer_release(&pile->newest);
    pile->newest = whole;
    pile->frames.count = 0;
    return true;
}
