/* Piles of bytes that wait in memory while there is room, and otherwise in a file, compressed.
 * Everything here is local, and may be called from any thread. */
#pragma once

#include "base/spill.h"

typedef struct Pile {
    Spill *spill; /* NULL if it always stays in memory. */
    pthread_mutex_t lock;
    Buffer newest;                    /* What is in memory... */
    VECTOR(struct SpillFrame) frames; /* ...and what came before. */
} Pile;

static inline Pile pile_empty(Arena *arena, Spill *spill) {
    return (Pile){spill, PTHREAD_MUTEX_INITIALIZER, {arena}};
}

/* Adds the bytes after their length, as buffer_add_sized does. */
MUST_CHECK bool pile_add(Pile *pile, Text bytes);

/* Moves what is in memory to the file. */
MUST_CHECK bool pile_spill(Pile *pile);

/* Brings all of it into `newest`. No thread may be adding meanwhile. */
MUST_CHECK bool pile_recall(Pile *pile);
