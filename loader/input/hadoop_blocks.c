/* Snappy and LZ4 as Hadoop's BlockCompressorStream frames them. A block is the size of its text,
 * and then as many chunks as make that text. A chunk is its size and its compressed bytes. Sizes
 * take four bytes, the highest first. */
#include "loader/input/codec.h"

#include <lz4.h>
#include <snappy-c.h>

enum {
    SIZE_BYTES = 4,
    /* The most that either codec expands. It keeps a false size from taking memory. */
    MOST_EXPANSION = 255,
    USUAL_BUFFER = 1 << 18, /* Hadoop's default, which no chunk exceeds. */
    LZ4_LITERALS = 0xF0,    /* The bits of a sequence's first byte that count its literals. */
};

/* `*size` is the room at `text`, and becomes what was made. False if the chunk is corrupt. */
typedef bool ChunkExpander(Text chunk, char *text, size_t *size);

typedef struct HadoopBlocks {
    ChunkExpander *expand_chunk;
    size_t block_rest; /* Of its text, yet to be made; 0 if a block's size comes next. */
    size_t chunk_size; /* 0 if a size comes next. */
    Buffer gathered;   /* The bytes so far of the size or the chunk in hand. */
    Buffer text;
    Text unread; /* Of `text`. */
} HadoopBlocks;

static size_t read_size(const char *bytes) {
    uint32_t size;
    memcpy(&size, bytes, sizeof size);
    return __builtin_bswap32(size);
}

static bool expand_gathered_chunk(Decompressor *decompressor) {
    HadoopBlocks *blocks = decompressor->state;
    size_t size = SMALLER(blocks->block_rest, blocks->chunk_size * MOST_EXPANSION);
    TRY(buffer_reserve(&blocks->text, size));
    if (!blocks->expand_chunk(buffer_text(&blocks->gathered), blocks->text.items, &size)) {
        decompressor->corruption = "a block is damaged";
        return true;
    }
    blocks->unread = (Text){blocks->text.items, size};
    blocks->block_rest -= size;
    blocks->chunk_size = 0;
    return true;
}

static bool take_input(Decompressor *decompressor, Text *input) {
    HadoopBlocks *blocks = decompressor->state;
    size_t wanted = blocks->chunk_size ? blocks->chunk_size : SIZE_BYTES;
    size_t taken = SMALLER(wanted - blocks->gathered.count, input->length);
    TRY(buffer_append(&blocks->gathered, input->data, taken));
    *input = text_from(*input, taken);
    if (blocks->gathered.count < wanted) {
        return true;
    }

    if (blocks->chunk_size) {
        TRY(expand_gathered_chunk(decompressor));
    } else {
        size_t size = read_size(blocks->gathered.items);
        *(blocks->block_rest ? &blocks->chunk_size : &blocks->block_rest) = size;
        decompressor->corruption = size > INT32_MAX ? "a size is negative" : NULL;
    }
    blocks->gathered.count = 0;
    return true;
}

static bool expand_blocks(Decompressor *decompressor, Text *input, Room *room) {
    HadoopBlocks *blocks = decompressor->state;
    TRY(blocks->unread.length || take_input(decompressor, input));
    if (blocks->unread.length) {
        size_t size = SMALLER(blocks->unread.length, room->size);
        memcpy(room->at, blocks->unread.data, size);
        room_advance(&blocks->unread, size, room, size);
    }
    decompressor->within_member =
        blocks->unread.length || blocks->block_rest || blocks->gathered.count;
    return true;
}

static bool open_blocks(Decompressor *decompressor, ChunkExpander *expand_chunk) {
    HadoopBlocks *blocks;
    Arena *arena = decompressor->arena;
    TRY(ALLOCATE(arena, blocks, 1));
    *blocks = (HadoopBlocks){expand_chunk, .gathered = {arena}, .text = {arena}};
    decompressor->state = blocks;
    return true;
}

static bool expand_snappy_chunk(Text chunk, char *text, size_t *size) {
    return snappy_uncompress(chunk.data, chunk.length, text, size) == SNAPPY_OK;
}

static bool expand_lz4_chunk(Text chunk, char *text, size_t *size) {
    int made = LZ4_decompress_safe(chunk.data, text, (int)chunk.length, (int)*size);
    *size = (size_t)LARGER(made, 0);
    return made >= 0;
}

static bool open_snappy(Decompressor *decompressor) {
    return open_blocks(decompressor, expand_snappy_chunk);
}

static bool open_lz4(Decompressor *decompressor) {
    return open_blocks(decompressor, expand_lz4_chunk);
}

static const Codec SNAPPY_BLOCKS = {"Snappy", open_snappy, expand_blocks};
static const Codec LZ4_BLOCKS = {"LZ4", open_lz4, expand_blocks};

/* Guesses the codec where the name does not tell, as for a pipe. Snappy's chunk begins with the
 * size of its text, and LZ4's with literals. Text in UTF-16 or UTF-32, which may also begin with a
 * zero, has neither there. */
static const Codec *codec_of_first_chunk(Text start) {
    Text chunk = text_from(start, SMALLER(start.length, 2 * (size_t)SIZE_BYTES));
    if (!chunk.length || start.data[0] || read_size(start.data + SIZE_BYTES) > USUAL_BUFFER) {
        return NULL;
    }
    size_t stored = read_size(start.data + SIZE_BYTES);
    size_t size;
    bool is_snappy =
        stored <= chunk.length
            ? snappy_validate_compressed_buffer(chunk.data, stored) == SNAPPY_OK
            : snappy_uncompressed_length(chunk.data, chunk.length, &size) == SNAPPY_OK &&
                  size >= stored / 2 && size <= read_size(start.data);
    if (is_snappy) {
        return &SNAPPY_BLOCKS;
    }
    return chunk.data[0] & LZ4_LITERALS ? &LZ4_BLOCKS : NULL;
}

const Codec *hadoop_codec_choose(const char *path, Text start) {
    if (!start.length || (unsigned char)start.data[0] >= '\t' || binary_format_name(start)) {
        return NULL;
    }
    return text_ends_with(text_of(path), text_of(".snappy")) ? &SNAPPY_BLOCKS
           : text_ends_with(text_of(path), text_of(".lz4"))  ? &LZ4_BLOCKS
                                                             : codec_of_first_chunk(start);
}
