/* Rows of values in columns, called lanes: traversers, or the rows of a result.
 *
 * A batch in flight holds tagged values, and is small enough to stay in a cache. One that waits or
 * travels is packed into a packed batch of typed columns. A lane's array is never changed once it
 * is filled, so lanes and batches share arrays freely. Everything here is local. */
#pragma once

#include "base/value.h"

enum {
    MOST_LANES = 64
};

typedef int Lane;
typedef uint64_t LaneSet;

#define LANE(lane) ((LaneSet)1 << (lane))

/* Loops with `lane` set to each member of a set. */
#define LANES_EACH(lane, set)                                                 \
    for (LaneSet lane##_rest = (set), lane;                                   \
         lane##_rest && (lane = (LaneSet)__builtin_ctzll(lane##_rest), true); \
         lane##_rest &= lane##_rest - 1)

typedef struct Batch {
    Arena *arena; /* Holds its arrays and, unless `origin` does, what its values point to. */
    struct Batch *origin; /* A batch that this one points into, and keeps alive. */
    atomic_int holders;
    size_t count;
    uint64_t *bulks; /* How many times each row counts. They saturate; see bulk_check. */
    LaneSet filled;  /* The other lanes read as absent. */
    Value *lanes[MOST_LANES];
} Batch;

typedef VECTOR(Batch *) Batches;

/* A batch of `count` rows with bulks to be filled, and no lanes. `origin` may be NULL. */
MUST_CHECK Batch *batch_open(Arena *parent, Batch *origin, size_t count);

/* A batch with the same rows, of which only `lanes` are kept. It copies no array. */
MUST_CHECK Batch *batch_share(Arena *parent, Batch *origin, LaneSet lanes);

/* A batch with a stretch of the rows of `whole`, which must outlive it. It copies no array. */
MUST_CHECK Batch *batch_slice(Arena *parent, const Batch *whole, size_t first, size_t count);

/* Appends slices of `whole`, none larger than a batch should be, to a list that grows in `arena`.
 */
MUST_CHECK bool batch_cut(Arena *parent, const Batch *whole, Arena *arena, Batches *slices);

/* One batch with the rows of all, which must outlive it. */
MUST_CHECK Batch *batch_join(Arena *parent, const Batches *batches, LaneSet lanes);

/* A batch with the given rows of `origin`, in that order. */
MUST_CHECK Batch *batch_gather(Arena *parent, Batch *origin, LaneSet lanes, const uint32_t *rows,
                               size_t count);

/* Replaces a batch by a copy that has nothing but its rows, and releases it. Rows that share a
 * value each get their own, so it leaves the batch as it is if the copy would be no smaller. */
MUST_CHECK bool batch_compact(Arena *parent, Batch **batch);

/* Drops a reference; the last frees the batch. Any thread may call it. Accepts NULL. */
void batch_release(Batch *batch);

/* Gives a lane a new array, for the caller to fill. */
MUST_CHECK Value *batch_new_lane(Batch *batch, Lane lane);
MUST_CHECK bool batch_new_lanes(Batch *batch, LaneSet lanes);

/* Gives the batch bulks of its own, all `bulk`. */
MUST_CHECK bool batch_set_bulks(Batch *batch, uint64_t bulk);

static inline Value batch_get(const Batch *batch, Lane lane, size_t row) {
    return batch->filled & LANE(lane) ? batch->lanes[lane][row] : ABSENT_VALUE;
}

static inline void batch_copy_lane(Batch *batch, Lane to, Lane from) {
    batch->lanes[to] = batch->lanes[from];
    batch->filled = (batch->filled & ~LANE(to)) | (batch->filled >> from & 1) << to;
}

/* Copies a bulk and the lanes that `to` has. The values still point where they did. */
static inline void batch_copy_row(Batch *to, size_t to_row, const Batch *from, size_t from_row) {
    to->bulks[to_row] = from->bulks[from_row];
    LANES_EACH(lane, to->filled) {
        to->lanes[lane][to_row] = batch_get(from, (Lane)lane, from_row);
    }
}

/* Keeps only the given rows, in that order. */
MUST_CHECK bool batch_select(Batch *batch, const uint32_t *rows, size_t count);

/* The sum of the bulks. */
uint64_t batch_bulk(const Batch *batch);

/* Fails if a bulk, or a sum of them, is too large to be a long. */
MUST_CHECK static inline bool bulk_check(Context *context, uint64_t bulk) {
    return bulk <= INT64_MAX ||
           fail(context, ERROR_LIMIT, "there are more than 2^63 traversers, too many to count");
}

/* Appends a packed batch of `count` rows: those listed, or the first ones if `rows` is NULL. */
MUST_CHECK bool packed_batch_pack(Buffer *buffer, const Batch *batch, LaneSet lanes,
                                  const uint32_t *rows, size_t count);

/* Takes the next packed batch off bytes that hold several. */
Text packed_batch_next(Text *bytes);

/* How many rows a packed batch has. */
size_t packed_batch_rows(Text packed_batch);

/* One batch with the rows of all the packed batches. It does not point into them. */
MUST_CHECK Batch *packed_batches_unpack(Arena *parent, const Text *packed_batches, size_t count);

MUST_CHECK static inline Batch *packed_batch_unpack(Arena *parent, Text packed_batch) {
    return packed_batches_unpack(parent, &packed_batch, 1);
}

/* Cuts a list of packed batches into groups that each fill about a batch: where each begins, and
 * the end.
 */
MUST_CHECK bool packed_batches_group(Arena *arena, const Text *packed_batches, size_t count,
                                     Words *starts);
