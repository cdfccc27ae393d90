/* Temporary files for what does not fit in memory. Everything here is local, and may be called from
 * any thread. */
#pragma once

#include "base/budget.h"
#include "base/buffer.h"
#include "base/file.h"

typedef struct Spill {
    Arena *arena;
    const char *folder;
    size_t threshold; /* SpillBuffers go to the file while the rank uses more memory than this. */

    pthread_mutex_t lock;
    File *file; /* Made when first needed. It has no name, so it ends with the process. */
    _Atomic uint64_t size;
    /* The bytes that its users keep in memory, which they count here themselves. */
    atomic_size_t held;
} Spill;

/* The file ends with the arena. Without a `folder` it lies in that of the process. The threshold
 * begins as half the budget. */
MUST_CHECK Spill *spill_open(Arena *arena, const char *folder);

/* Fails unless spill files can be made in the folder. NULL is accepted. */
MUST_CHECK bool spill_check_folder(Context *context, const char *folder);

/* How many bytes an operator may hold, if `available` are left of the budget. It is a fraction of
 * them, since tables double as they grow, and other operators need room too. There is no bound
 * if the process has no folder to spill to. */
size_t spill_allowance_of(const Context *context, size_t available);

/* spill_allowance_of what is left of the budget now. */
size_t spill_allowance(const Context *context);

/* A range of the file. */
typedef struct SpillExtent {
    uint64_t offset;
    uint64_t checksum;
    size_t size;
} SpillExtent;

typedef VECTOR(SpillExtent) SpillExtents;

MUST_CHECK bool spill_write(Spill *spill, Text bytes, SpillExtent *extent);
MUST_CHECK bool spill_read(const Spill *spill, SpillExtent extent, void *bytes);

static inline bool spill_is_due(const Spill *spill) {
    return spill && budget_used(arena_context(spill->arena)) > spill->threshold;
}
