/* The compressions that an input may have. For this folder alone. Everything here is local. */
#pragma once

#include "base/buffer.h"

/* Where a stage of a stream puts what it makes. */
typedef struct Room {
    char *at;
    size_t size;
} Room;

static inline void room_advance(Text *input, size_t taken, Room *room, size_t made) {
    *input = text_from(*input, taken);
    *room = (Room){room->at + made, room->size - made};
}

typedef struct Decompressor {
    Arena *arena;
    void *state;
    bool within_member;     /* If the input ends here, it was cut short. */
    const char *corruption; /* What is wrong with the data, once something is. */
} Decompressor;

typedef struct Codec {
    const char *name;

    /* Makes the state, which ends with the arena. */
    bool (*open)(Decompressor *decompressor);

    /* Takes some of the input, or fills some of the room, or both. The input is empty only at the
     * end of the file and within a member. Corrupt data is noted, and is no failure. */
    bool (*expand)(Decompressor *decompressor, Text *input, Room *room);
} Codec;

/* The codec of a file that begins with `start`, or NULL if it has none that Shoal reads. */
const Codec *codec_choose(const char *path, Text start);

/* The case of codec_choose for Snappy and LZ4 in Hadoop's blocks, which have no signature. */
const Codec *hadoop_codec_choose(const char *path, Text start);

/* What the bytes are, as in "a tar archive", if they are known not to be text; or NULL. */
const char *binary_format_name(Text start);

#define BYTES(literal) \
    { literal, sizeof(literal) - 1 }
