#include "loader/export/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    LARGEST_PIECE = 1 << 30, /* zlib counts in 32 bits. */
    GZIP_WINDOW = MAX_WBITS + 16,
    GZIP_MEMORY_LEVEL = 8,
};

const char *compressor_ending(Compressor compressor) {
    return (const char *[]){"", ".gz", ".zst"}[compressor];
}

Text path_without_slashes(const char *path) {
    Text name = text_of(path);
    while (text_ends_with(name, text_of("/"))) {
        name.length--;
    }
    return name;
}

Compressor compressor_of(Text name) {
    for (Compressor each = COMPRESSOR_GZIP; each <= COMPRESSOR_ZSTD; each++) {
        size_t length = SMALLER(name.length, strlen(compressor_ending(each)));
        if (text_is_any_case(text_from(name, name.length - length), compressor_ending(each))) {
            return each;
        }
    }
    return COMPRESSOR_NONE;
}

static bool add_gzip(Buffer *buffer, Text text) {
    z_stream stream = {.next_in = (const Bytef *)text.data, .avail_in = (uInt)text.length};
    TRY(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, text.length);
    bool compressed = buffer_reserve(buffer, stream.avail_out);
    if (compressed) {
        stream.next_out = (Bytef *)buffer->items + buffer->count;
        compressed = deflate(&stream, Z_FINISH) == Z_STREAM_END;
        buffer->count += stream.total_out;
    }
    deflateEnd(&stream);
    return compressed;
}

static bool add_zstd(Buffer *buffer, Text text) {
    size_t room = ZSTD_compressBound(text.length);
    ZSTD_CCtx *zstd;
    TRY(buffer_reserve(buffer, room) && (zstd = ZSTD_createCCtx()));
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(zstd, buffer->items + buffer->count, room, text.data, text.length);
    ZSTD_freeCCtx(zstd);
    TRY(!ZSTD_isError(size));
    buffer->count += size;
    return true;
}

bool compressor_add(Compressor compressor, Buffer *buffer, Text text) {
    if (compressor == COMPRESSOR_NONE) {
        return buffer_add_text(buffer, text);
    }
    for (;; text = text_from(text, LARGEST_PIECE)) {
        Text piece = {text.data, SMALLER(text.length, LARGEST_PIECE)};
        if (!(compressor == COMPRESSOR_GZIP ? add_gzip(buffer, piece) : add_zstd(buffer, piece))) {
            return fail(arena_context(buffer->arena), ERROR_LIMIT, "out of memory to compress");
        }
        if (piece.length == text.length) {
            return true;
        }
    }
}
