/* Piles of bytes that wait in memory while there is room, and otherwise in a file, compressed.
 * Everything here is local, and may be called from any thread. */
#pragma once

#include "base/budget.h"
#include "base/buffer.h"
#include "base/file.h"

typedef struct Spill {
    Arena *arena;
    const char *folder;
    size_t threshold; /* Piles go to the file while the rank uses more memory than this. */

    pthread_mutex_t lock;
    File *file; /* Made when first needed. It has no name, so it ends with the process. */
    _Atomic uint64_t size;
} Spill;

/* The threshold begins as half the budget. */
MUST_CHECK Spill *spill_open(Arena *arena, const char *folder);

static inline bool spill_is_due(const Spill *spill) {
    return spill && budget_used(arena_context(spill->arena)) > spill->threshold;
}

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
