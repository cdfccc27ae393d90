#include "server/network/chunks.h"

#include <ctype.h>

enum {
    LONGEST_FRAMING = 32 << 10
};

static ChunkPart read_size_line(Chunks *chunks, unsigned char byte) {
    if (chunks->part != CHUNK_EXTENSION && isxdigit(byte) && chunks->left <= SIZE_MAX / 16) {
        chunks->left = chunks->left * 16 + (isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10);
        return CHUNK_SIZE;
    }
    if (chunks->part == CHUNK_FIRST_DIGIT) {
        return CHUNKS_MALFORMED;
    }
    if (byte == '\n') {
        return chunks->left ? CHUNK_DATA : CHUNK_TRAILERS;
    }
    return chunks->part == CHUNK_EXTENSION || byte == ';' || isspace(byte) ? CHUNK_EXTENSION
                                                                           : CHUNKS_MALFORMED;
}

static ChunkPart read_framing(Chunks *chunks, unsigned char byte) {
    if (++chunks->framing > LONGEST_FRAMING) {
        return CHUNKS_MALFORMED;
    }
    switch (chunks->part) {
    case CHUNK_DATA_END:
        return byte == '\r' ? CHUNK_DATA_END : byte == '\n' ? CHUNK_FIRST_DIGIT : CHUNKS_MALFORMED;
    case CHUNK_TRAILERS:
        return byte == '\r' ? CHUNK_TRAILERS : byte == '\n' ? CHUNKS_ENDED : CHUNK_TRAILER;
    case CHUNK_TRAILER:
        return byte == '\n' ? CHUNK_TRAILERS : CHUNK_TRAILER;
    default:
        return read_size_line(chunks, byte);
    }
}

Text chunks_take(Chunks *chunks, Text *coded) {
    while (coded->length && chunks->part != CHUNK_DATA && chunks->part < CHUNKS_ENDED) {
        chunks->part = read_framing(chunks, (unsigned char)*coded->data);
        *coded = text_from(*coded, 1);
    }
    if (chunks->part != CHUNK_DATA || !coded->length) {
        return (Text){0};
    }
    Text data = {coded->data, SMALLER(coded->length, chunks->left)};
    *coded = text_from(*coded, data.length);
    chunks->left -= data.length;
    chunks->framing = 0;
    chunks->part = chunks->left ? CHUNK_DATA : CHUNK_DATA_END;
    return data;
}
