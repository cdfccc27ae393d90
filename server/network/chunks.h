/* A decoder of HTTP's chunked transfer coding, which libwebsockets decodes in responses but not in
 * requests. */
#pragma once

#include "base/text.h"

typedef enum ChunkPart {
    CHUNK_FIRST_DIGIT,
    CHUNK_SIZE,
    CHUNK_EXTENSION,
    CHUNK_DATA,
    CHUNK_DATA_END,
    CHUNK_TRAILERS, /* At the start of a line. */
    CHUNK_TRAILER,
    CHUNKS_ENDED,
    CHUNKS_MALFORMED,
} ChunkPart;

/* Zeroed at the start of a body. */
typedef struct Chunks {
    ChunkPart part; /* The part that the next byte belongs to. */
    size_t left;    /* Of the chunk's data. */
    size_t framing; /* Bytes since the last data. */
} Chunks;

/* Takes bytes off `*coded` up to the end of the next run of data, and returns that. It is empty
 * once the bytes or the body have ended. */
Text chunks_take(Chunks *chunks, Text *coded);
