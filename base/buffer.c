#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

bool buffer_format(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    TRY(buffer_reserve(buffer, length + 1));
    va_start(arguments, format);
    vsnprintf(buffer->items + buffer->count, length + 1, format, arguments);
    va_end(arguments);
    buffer->count += length;
    return true;
}

bool buffer_add_sized(Buffer *buffer, Text text) {
    return buffer_add_varint(buffer, text.length) && buffer_add_text(buffer, text);
}

void buffer_release(Buffer *buffer) {
    arena_release(buffer->items);
    *buffer = (Buffer){buffer->arena};
}

Buffer *buffers_open(Arena *arena, size_t count) {
    Buffer *buffers;
    if (ALLOCATE(arena, buffers, count)) {
        for (size_t i = 0; i < count; i++) {
            buffers[i] = (Buffer){arena};
        }
    }
    return buffers;
}
