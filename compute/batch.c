#include "compute/batch.h"

static Batch *batch_new(Arena *parent, Batch *origin, size_t count) {
    Arena *arena = arena_child(parent);
    Batch *batch;
    if (!arena || !ALLOCATE(arena, batch, 1)) {
        return NULL;
    }
    batch->arena = arena;
    batch->origin = origin;
    atomic_init(&batch->holders, 1);
    batch->count = count;
    batch->filled = 0;
    if (origin) {
        origin->holders++;
    }
    return batch;
}

Batch *batch_open(Arena *parent, Batch *origin, size_t count) {
    Batch *batch = batch_new(parent, origin, count);
    return batch && ALLOCATE(batch->arena, batch->bulks, count) ? batch : NULL;
}

Batch *batch_share(Arena *parent, Batch *origin, LaneSet lanes) {
    Batch *batch = batch_new(parent, origin, origin->count);
    if (batch) {
        batch->bulks = origin->bulks;
        batch->filled = origin->filled & lanes;
        LANES_EACH(lane, batch->filled) {
            batch->lanes[lane] = origin->lanes[lane];
        }
    }
    return batch;
}

Batch *batch_slice(Arena *parent, const Batch *whole, size_t first, size_t count) {
    Batch *batch = batch_new(parent, NULL, count);
    if (batch) {
        batch->bulks = whole->bulks + first;
        batch->filled = whole->filled;
        LANES_EACH(lane, batch->filled) {
            batch->lanes[lane] = whole->lanes[lane] + first;
        }
    }
    return batch;
}

bool batch_cut(Arena *parent, const Batch *whole, Arena *arena, Batches *slices) {
    size_t stride = arena_context(parent)->chunk_sizes.batch_rows;
    for (size_t first = 0; first < whole->count; first += stride) {
        Batch *slice;
        TRY(slice = batch_slice(parent, whole, first, SMALLER(stride, whole->count - first)));
        TRY(VECTOR_PUSH(arena, slices, slice));
    }
    return true;
}

/* Absent values are all zero bytes. */
static bool join_lane(Batch *joined, const Batches *batches, Lane lane) {
    Value *values;
    TRY(values = batch_new_lane(joined, lane));
    VECTOR_EACH(batch, batches) {
        size_t size = (*batch)->count * sizeof *values;
        if ((*batch)->filled & LANE(lane)) {
            memcpy(values, (*batch)->lanes[lane], size);
        } else {
            memset(values, 0, size);
        }
        values += (*batch)->count;
    }
    return true;
}

Batch *batch_join(Arena *parent, const Batches *batches, LaneSet lanes) {
    size_t count = 0;
    LaneSet filled = 0;
    VECTOR_EACH(batch, batches) {
        count += (*batch)->count;
        filled |= (*batch)->filled & lanes;
    }
    Batch *joined = batch_open(parent, NULL, count);
    for (size_t i = 0, done = 0; joined && i < batches->count; done += batches->items[i++]->count) {
        memcpy(joined->bulks + done, batches->items[i]->bulks,
               batches->items[i]->count * sizeof *joined->bulks);
    }
    LANES_EACH(lane, filled) {
        joined = joined && join_lane(joined, batches, (Lane)lane) ? joined : NULL;
    }
    return joined;
}

Batch *batch_gather(Arena *parent, Batch *origin, LaneSet lanes, const uint32_t *rows,
                    size_t count) {
    Batch *batch = batch_share(parent, origin, lanes);
    return batch && batch_select(batch, rows, count) ? batch : NULL;
}

bool batch_compact(Arena *parent, Batch **batch) {
    size_t size = arena_usage((*batch)->arena).bytes;
    Batch *copy;
    TRY(copy = batch_join(parent, &(Batches){batch, 1}, ~(LaneSet)0));
    LANES_EACH(lane, copy->filled) {
        for (Value *value = copy->lanes[lane]; value < copy->lanes[lane] + copy->count; value++) {
            TRY(value_keep(copy->arena, value));
            if ((value_has_text(*value) || value_has_items(*value)) &&
                arena_usage(copy->arena).bytes >= size) {
                batch_release(copy);
                return true;
            }
        }
    }
    batch_release(*batch);
    *batch = copy;
    return true;
}

void batch_release(Batch *batch) {
    while (batch && atomic_fetch_sub(&batch->holders, 1) == 1) {
        Batch *origin = batch->origin;
        arena_close(batch->arena);
        batch = origin;
    }
}

Value *batch_new_lane(Batch *batch, Lane lane) {
    batch->filled |= LANE(lane);
    return ALLOCATE(batch->arena, batch->lanes[lane], batch->count);
}

bool batch_new_lanes(Batch *batch, LaneSet lanes) {
    LANES_EACH(lane, lanes) {
        TRY(batch_new_lane(batch, (Lane)lane));
    }
    return true;
}

bool batch_set_bulks(Batch *batch, uint64_t bulk) {
    uint64_t *bulks;
    TRY(batch->bulks = ALLOCATE(batch->arena, bulks, batch->count));
    for (size_t row = 0, count = batch->count; row < count; row++) {
        bulks[row] = bulk;
    }
    return true;
}

bool batch_select(Batch *batch, const uint32_t *rows, size_t count) {
    const uint64_t *old_bulks = batch->bulks;
    uint64_t *bulks;
    batch->count = count;
    TRY(batch->bulks = ALLOCATE(batch->arena, bulks, count));
    for (size_t i = 0; i < count; i++) {
        bulks[i] = old_bulks[rows[i]];
    }
    LANES_EACH(lane, batch->filled) {
        const Value *old = batch->lanes[lane];
        Value *values;
        TRY(values = batch_new_lane(batch, (Lane)lane));
        for (size_t i = 0; i < count; i++) {
            values[i] = old[rows[i]];
        }
    }
    return true;
}

uint64_t batch_bulk(const Batch *batch) {
    unsigned __int128 sum = 0;
    for (size_t row = 0; row < batch->count; row++) {
        sum += batch->bulks[row];
    }
    return sum >> 64 ? UINT64_MAX : (uint64_t)sum;
}
