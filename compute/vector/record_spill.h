/* Records that are spilled to a file, in blocks of one batch each. Everything here is local, and
 * may be called from any thread. */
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

/* Moves all whole batches from the buffer to the file, and leaves the remainder. The buffer must
 * not be empty. */
MUST_CHECK bool record_spill_add(RecordSpill *spilled, RecordBuffer *buffer);

/* Calls record_spill_add if one thread's buffer exceeds that thread's share of the spill
 * allowance. */
MUST_CHECK bool record_spill_if_full(RecordSpill *spilled, RecordBuffer *buffer);

/* Copies a block to `arena`. No thread may be adding meanwhile. */
MUST_CHECK bool record_spill_read(const RecordSpill *spilled, size_t index, size_t width,
                                  Arena *arena, RecordBlock *block);
