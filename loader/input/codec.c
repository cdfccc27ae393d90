/* The compressions whose libraries read a stream: gzip, zlib's deflate, zstd, bzip2 and LZ4's
 * frames. A file may be several members, one after another. */
#include "loader/input/codec.h"

#include <bzlib.h>
#include <limits.h>
#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

enum {
    ZLIB_OR_GZIP = MAX_WBITS + 32, /* Has inflate tell the two apart by their headers. */
    LARGEST_ZSTD_WINDOW = 31,      /* As `zstd --long=31` writes. */
};

static bool fail_for_memory(const Decompressor *decompressor) {
    return fail(arena_context(decompressor->arena), ERROR_LIMIT, "out of memory");
}

static void close_zlib(void *zlib) {
    inflateEnd(zlib);
}

static bool open_zlib(Decompressor *decompressor) {
    z_stream *zlib;
    TRY(ALLOCATE_ZEROED(decompressor->arena, zlib, 1) &&
        arena_defer(decompressor->arena, close_zlib, zlib));
    decompressor->state = zlib;
    return inflateInit2(zlib, ZLIB_OR_GZIP) == Z_OK || fail_for_memory(decompressor);
}

static bool expand_zlib(Decompressor *decompressor, Text *input, Room *room) {
    if (!decompressor->within_member && input->data[0] == '\0') {
        room_advance(input, 1, room, 0); /* Tapes and block devices pad the last member. */
        return true;
    }
    z_stream *zlib = decompressor->state;
    zlib->next_in = (Bytef *)input->data;
    zlib->avail_in = (uInt)input->length;
    zlib->next_out = (Bytef *)room->at;
    zlib->avail_out = (uInt)SMALLER(room->size, UINT_MAX);
    int status = inflate(zlib, Z_NO_FLUSH);
    room_advance(input, input->length - zlib->avail_in, room,
                 (size_t)((char *)zlib->next_out - room->at));
    decompressor->within_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
        status = inflateReset(zlib);
    }
    if (status != Z_OK && status != Z_BUF_ERROR) {
        decompressor->corruption = zlib->msg ? zlib->msg : zError(status);
    }
    return true;
}

typedef struct Zstd {
    ZSTD_DCtx *context;
    size_t charged; /* The bytes of the context that the budget has been charged. */
} Zstd;

static void close_zstd(void *zstd) {
    ZSTD_freeDCtx(((Zstd *)zstd)->context);
}

static bool open_zstd(Decompressor *decompressor) {
    Zstd *zstd;
    TRY(ALLOCATE_ZEROED(decompressor->arena, zstd, 1) &&
        arena_defer(decompressor->arena, close_zstd, zstd));
    decompressor->state = zstd;
    TRY((zstd->context = ZSTD_createDCtx()) || fail_for_memory(decompressor));
    ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax, LARGEST_ZSTD_WINDOW);
    return true;
}

static bool expand_zstd(Decompressor *decompressor, Text *input, Room *room) {
    Zstd *zstd = decompressor->state;
    ZSTD_inBuffer in = {input->data, input->length};
    ZSTD_outBuffer out = {room->at, room->size};
    size_t status = ZSTD_decompressStream(zstd->context, &out, &in);
    room_advance(input, in.pos, room, out.pos);
    decompressor->within_member = status != 0;
    decompressor->corruption = ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;

    /* The window is as large as the writer chose, and zstd allocates it. */
    size_t held = LARGER(ZSTD_sizeof_DCtx(zstd->context), zstd->charged);
    TRY(arena_charge(decompressor->arena, held - zstd->charged));
    zstd->charged = held;
    return true;
}

static void close_bzip2(void *bzip2) {
    BZ2_bzDecompressEnd(bzip2);
}

static bool open_bzip2(Decompressor *decompressor) {
    bz_stream *bzip2;
    TRY(ALLOCATE_ZEROED(decompressor->arena, bzip2, 1));
    decompressor->state = bzip2;
    return arena_defer(decompressor->arena, close_bzip2, bzip2);
}

static bool expand_bzip2(Decompressor *decompressor, Text *input, Room *room) {
    bz_stream *bzip2 = decompressor->state;
    TRY(decompressor->within_member || BZ2_bzDecompressInit(bzip2, 0, 0) == BZ_OK ||
        fail_for_memory(decompressor));
    bzip2->next_in = (char *)input->data;
    bzip2->avail_in = (unsigned)input->length;
    bzip2->next_out = room->at;
    bzip2->avail_out = (unsigned)SMALLER(room->size, UINT_MAX);
    int status = BZ2_bzDecompress(bzip2);
    room_advance(input, input->length - bzip2->avail_in, room,
                 (size_t)(bzip2->next_out - room->at));
    decompressor->within_member = status != BZ_STREAM_END;
    if (status == BZ_STREAM_END) {
        BZ2_bzDecompressEnd(bzip2);
    } else if (status != BZ_OK) {
        decompressor->corruption =
            status == BZ_DATA_ERROR_MAGIC ? "other bytes follow it" : "a block is damaged";
    }
    return status != BZ_MEM_ERROR || fail_for_memory(decompressor);
}

static void close_lz4(void *decompressor) {
    LZ4F_freeDecompressionContext(((Decompressor *)decompressor)->state);
}

static bool open_lz4(Decompressor *decompressor) {
    LZ4F_dctx *context;
    TRY(arena_defer(decompressor->arena, close_lz4, decompressor));
    TRY(!LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) ||
        fail_for_memory(decompressor));
    decompressor->state = context;
    return true;
}

static bool expand_lz4(Decompressor *decompressor, Text *input, Room *room) {
    size_t taken = input->length;
    size_t made = room->size;
    size_t status =
        LZ4F_decompress(decompressor->state, room->at, &made, input->data, &taken, NULL);
    room_advance(input, taken, room, made);
    decompressor->within_member = status != 0;
    decompressor->corruption = LZ4F_isError(status) ? LZ4F_getErrorName(status) : NULL;
    return true;
}

static const Codec GZIP = {"gzip", open_zlib, expand_zlib};
static const Codec DEFLATE = {"deflate", open_zlib, expand_zlib};
static const Codec ZSTD = {"zstd", open_zstd, expand_zstd};
static const Codec BZIP2 = {"bzip2", open_bzip2, expand_bzip2};
static const Codec LZ4_FRAMES = {"LZ4", open_lz4, expand_lz4};

/* A signature that could also be text counts only with a later one, or in a file named for it. */
static const struct {
    const Codec *codec;
    Text bytes;
    Text from_fifth_byte;
    const char *ending;
} SIGNATURES[] = {
    {&GZIP, BYTES("\x1F\x8B")},
    {&DEFLATE, BYTES("\x78\x01")},
    {&DEFLATE, BYTES("\x78\x9C")},
    {&DEFLATE, BYTES("\x78"), .ending = ".deflate"},
    {&ZSTD, BYTES("\x28\xB5\x2F\xFD")},
    {&ZSTD, BYTES("\x50\x2A\x4D\x18")}, /* A skippable frame, as of pzstd. */
    {&BZIP2, BYTES("BZh"), BYTES("1AY&SY")},
    {&BZIP2, BYTES("BZh"), BYTES("\x17\x72\x45\x38\x50\x90")}, /* Empty. */
    {&LZ4_FRAMES, BYTES("\x04\x22\x4D\x18")},
};

const Codec *codec_choose(const char *path, Text start) {
    Text later = text_from(start, SMALLER(start.length, 4));
    for (size_t i = 0; i < LENGTH(SIGNATURES); i++) {
        const char *ending = SIGNATURES[i].ending;
        if (text_starts_with(start, SIGNATURES[i].bytes) &&
            text_starts_with(later, SIGNATURES[i].from_fifth_byte) &&
            (!ending || text_ends_with(text_of(path), text_of(ending)))) {
            return SIGNATURES[i].codec;
        }
    }
    return hadoop_codec_choose(path, start);
}
