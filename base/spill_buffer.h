/* Append-only buffers that stay in memory while there is room, and otherwise move to a spill file,
 * compressed. Everything here is local, and may be called from any thread. */
#pragma once

#include "base/spill.h"

typedef struct SpillBuffer {
    Spill *spill; /* NULL if it always stays in memory. */
    pthread_mutex_t lock;
    Buffer newest;                    /* The latest bytes, which are in memory. */
    VECTOR(struct SpillFrame) frames; /* The earlier bytes, in the file. */
} SpillBuffer;

static inline SpillBuffer spill_buffer_empty(Arena *arena, Spill *spill) {
    return (SpillBuffer){spill, PTHREAD_MUTEX_INITIALIZER, {arena}};
}

/* Adds the bytes after their length, as buffer_add_sized does. */
MUST_CHECK bool spill_buffer_add(SpillBuffer *buffer, Text bytes);

/* Moves what is in memory to the file. */
MUST_CHECK bool spill_buffer_spill(SpillBuffer *buffer);

/* Reads all that was spilled back into `newest`. No thread may be adding meanwhile. */
MUST_CHECK bool spill_buffer_read_back(SpillBuffer *buffer);
