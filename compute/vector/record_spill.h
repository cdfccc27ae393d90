/* Records that wait in a file, in blocks of a batch each. Everything here is local, and may be
 * called from any thread. */
#pragma once

#include "base/spill.h"
#include "compute/vector/records.h"

typedef struct RecordSpill {
    Spill *spill;
    pthread_mutex_t lock;
    SpillExtents blocks;
    uint64_t count;
} RecordSpill;

MUST_CHECK RecordSpill *record_spill_open(Arena *arena);

/* Moves as many whole batches as the buffer begins with to the file. It must have some words. */
MUST_CHECK bool record_spill_add(RecordSpill *spilled, RecordBuffer *buffer);

/* The same if the buffer, which is one thread's, has more than its share of the allowance. */
MUST_CHECK bool record_spill_if_full(RecordSpill *spilled, RecordBuffer *buffer);

/* Copies a block to `arena`. No thread may be adding meanwhile. */
MUST_CHECK bool record_spill_read(const RecordSpill *spilled, size_t index, size_t width,
                                  Arena *arena, RecordBlock *block);
