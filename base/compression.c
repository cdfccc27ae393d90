#include "base/compression.h"

#include <zstd.h>

/* The data is mostly packed already, and higher levels gain little for their time. */
enum {
    LEVEL = 1
};

static size_t compress(void *frame, size_t room, Text plain, int level) {
    size_t size = ZSTD_compress(frame, room, plain.data, plain.length, level);
    return ZSTD_isError(size) ? 0 : size;
}

static bool append_frame(Buffer *buffer, Text plain, int level) {
    size_t bound = ZSTD_compressBound(plain.length);
    TRY(buffer_reserve(buffer, bound));
    size_t size = compress(buffer->items + buffer->count, bound, plain, level);
    buffer->count += size;
    return size || fail(arena_context(buffer->arena), ERROR_LIMIT, "out of memory for zstd");
}

bool compression_append(Buffer *buffer, Text plain) {
    return append_frame(buffer, plain, LEVEL);
}

bool compression_append_quickly(Buffer *buffer, Text plain) {
    return append_frame(buffer, plain, ZSTD_minCLevel());
}

size_t compression_fit(void *frame, size_t room, Text plain) {
    return compress(frame, room, plain, LEVEL);
}

bool compression_plain_size(Text frame, size_t *size) {
    *size = ZSTD_getFrameContentSize(frame.data, frame.length);
    return *size < ZSTD_CONTENTSIZE_ERROR;
}

bool compression_expand(Text frame, void *plain, size_t size) {
    return ZSTD_decompress(plain, size, frame.data, frame.length) == size;
}
