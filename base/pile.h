/* Append-only buffers that stay in memory while there is room, and otherwise move to a spill file,
 * compressed. Everything here is local, and may be called from any thread. */
#pragma once

#include "base/spill.h"

typedef struct Pile {
    Spill *spill; /* NULL if it always stays in memory. */
    pthread_mutex_t lock;
    Buffer newest;                    /* The latest bytes, which are in memory. */
    VECTOR(struct SpillFrame) frames; /* The earlier bytes, in the file. */
} Pile;

static inline Pile pile_empty(Arena *arena, Spill *spill) {
    return (Pile){spill, PTHREAD_MUTEX_INITIALIZER, {arena}};
}

/* Adds the bytes after their length, as buffer_add_sized does. */
MUST_CHECK bool pile_add(Pile *pile, Text bytes);

/* Moves what is in memory to the file. */
MUST_CHECK bool pile_spill(Pile *pile);

/* Reads all that was spilled back into `newest`. No thread may be adding meanwhile. */
MUST_CHECK bool pile_recall(Pile *pile);
