/* Bytes being written, for a file, a message or a user; and bytes being read back. */
#pragma once

#include "base/vector.h"

/* Begin with `Buffer buffer = {arena}`. */
typedef struct Buffer {
    Arena *arena;
    char *items;
    size_t count;
    size_t capacity;
} Buffer;

static inline Text buffer_text(const Buffer *buffer) {
    return (Text){buffer->items, buffer->count};
}

MUST_CHECK static inline bool buffer_reserve(Buffer *buffer, size_t extra) {
    return VECTOR_RESERVE(buffer->arena, buffer, extra);
}

MUST_CHECK static inline bool buffer_append(Buffer *buffer, const void *data, size_t size) {
    if (size) {
        TRY(buffer_reserve(buffer, size));
        ASSUME(buffer->items);
        memcpy(buffer->items + buffer->count, data, size);
        buffer->count += size;
    }
    return true;
}

MUST_CHECK static inline bool buffer_add_text(Buffer *buffer, Text text) {
    return buffer_append(buffer, text.data, text.length);
}

MUST_CHECK static inline bool buffer_add_string(Buffer *buffer, const char *string) {
    return buffer_add_text(buffer, text_of(string));
}

MUST_CHECK static inline bool buffer_add_byte(Buffer *buffer, int byte) {
    return VECTOR_PUSH(buffer->arena, buffer, (char)byte);
}

MUST_CHECK bool buffer_format(Buffer *buffer, const char *format, ...) FORMATS(2, 3);

enum {
    LONGEST_VARINT = 10
};

/* Seven bits a byte, lowest first, as protobuf writes them. */
MUST_CHECK static inline bool buffer_add_varint(Buffer *buffer, uint64_t number) {
    TRY(buffer_reserve(buffer, LONGEST_VARINT));
    char *at = buffer->items + buffer->count;
    for (; number >= 0x80; number >>= 7) {
        *at++ = (char)(number | 0x80);
    }
    *at++ = (char)number;
    buffer->count = (size_t)(at - buffer->items);
    return true;
}

/* The length as a varint, then the bytes. */
MUST_CHECK bool buffer_add_sized(Buffer *buffer, Text text);

/* Frees the bytes now, and leaves the buffer empty. */
void buffer_release(Buffer *buffer);

/* `count` empty buffers: one for each rank, say. */
MUST_CHECK Buffer *buffers_open(Arena *arena, size_t count);

/* Reads what a Buffer wrote, and never past its end. What it returns points into the bytes. */
typedef struct Cursor {
    Arena *arena; /* For what cannot point into the bytes, and for errors. */
    Text rest;
} Cursor;

/* Fails, saying that the data is malformed. */
MUST_CHECK static inline bool cursor_fail(const Cursor *cursor) {
    return fail(arena_context(cursor->arena), ERROR_IO, "encoded data is malformed");
}

MUST_CHECK static inline bool cursor_take(Cursor *cursor, size_t size, Text *taken) {
    if (size > cursor->rest.length) {
        return cursor_fail(cursor);
    }
    *taken = (Text){cursor->rest.data, size};
    cursor->rest = text_from(cursor->rest, size);
    return true;
}

MUST_CHECK static inline bool cursor_read(Cursor *cursor, void *data, size_t size) {
    Text taken;
    TRY(cursor_take(cursor, size, &taken));
    if (size) {
        memcpy(data, taken.data, size);
    }
    return true;
}

/* These take from the start of `rest`, and record no error. */
MUST_CHECK static inline bool text_take_varint(Text *rest, uint64_t *number) {
    uint64_t sum = 0;
    for (size_t i = 0; i < SMALLER(rest->length, LONGEST_VARINT); i++) {
        uint8_t byte = (uint8_t)rest->data[i];
        sum |= (uint64_t)(byte & 0x7F) << (7 * i);
        if (byte < 0x80) {
            *rest = text_from(*rest, i + 1);
            *number = sum;
            return true;
        }
    }
    *number = 0;
    return false;
}

MUST_CHECK static inline bool text_take_sized(Text *rest, Text *text) {
    uint64_t length;
    TRY(text_take_varint(rest, &length) && length <= rest->length);
    *text = (Text){rest->data, length};
    *rest = text_from(*rest, length);
    return true;
}

MUST_CHECK static inline bool cursor_varint(Cursor *cursor, uint64_t *number) {
    return text_take_varint(&cursor->rest, number) || cursor_fail(cursor);
}

MUST_CHECK static inline bool cursor_sized(Cursor *cursor, Text *text) {
    return text_take_sized(&cursor->rest, text) || cursor_fail(cursor);
}

/* Maps numbers of small magnitude to small unsigned ones, and back. */
static inline uint64_t zigzag(int64_t number) {
    return ((uint64_t)number << 1) ^ (uint64_t)(number >> 63);
}

static inline int64_t unzigzag(uint64_t code) {
    return (int64_t)((code >> 1) ^ -(code & 1));
}
