#include "programs/traversal/operators/overflow.h"

#include "base/cluster.h"
#include "base/spill.h"
#include "programs/traversal/row_table.h"

enum {
    PARTITION_BITS = 5,
    PARTITIONS = 1 << PARTITION_BITS,
    LARGEST_WRITE = 1 << 16,
    WAVE_BATCHES = 8,
    ALLOWANCE_PER_BATCH = 1 << 20, /* A small allowance gets smaller waves. */
};

typedef struct SpillPartition {
    Buffer unwritten; /* Packed batches that will become the next extent. */
    SpillExtents extents;
    uint64_t depth; /* How often its rows have been partitioned. */
} SpillPartition;

struct Overflow {
    Arena *arena;
    Spill *spill;
    LaneSet keys;
    LaneSet lanes;
    bool in_step;
    size_t allowance;
    SpillPartition *filling; /* NULL unless the table is full. */
    VECTOR(SpillPartition) waiting;

    SpillPartition current;
    size_t extents_read;
    Buffer read;
    Text unread; /* The part of `read` that is not yet unpacked. */
};

size_t overflow_allowance(const OperatorState *run) {
    return run->subplan_state->executor->plan->repeatable
               ? spill_allowance_of(run->context, run->context->budget.limit / 2)
               : spill_allowance(run->context);
}

Overflow *overflow_open(const OperatorState *run, LaneSet keys, LaneSet lanes, bool in_step) {
    Arena *arena = arena_child(run->arena);
    Overflow *overflow;
    if (!arena || !ALLOCATE(arena, overflow, 1)) {
        return NULL;
    }
    *overflow = (Overflow){arena,   spill_open(arena, NULL), keys,           keys | lanes,
                           in_step, overflow_allowance(run), .read = {arena}};
    return overflow->spill ? overflow : NULL;
}

bool overflow_begin(Overflow *overflow) {
    Arena *arena;
    TRY((arena = arena_child(overflow->arena)) && ALLOCATE(arena, overflow->filling, PARTITIONS));
    for (size_t i = 0; i < PARTITIONS; i++) {
        overflow->filling[i] = (SpillPartition){{arena}, .depth = overflow->current.depth + 1};
    }
    return true;
}

bool overflow_is_on(const Overflow *overflow) {
    return overflow && overflow->filling;
}

static bool write_partition(Overflow *overflow, SpillPartition *partition) {
    SpillExtent extent;
    TRY(!partition->unwritten.count ||
        (spill_write(overflow->spill, buffer_text(&partition->unwritten), &extent) &&
         VECTOR_PUSH(overflow->arena, &partition->extents, extent)));
    partition->unwritten.count = 0;
    return true;
}

bool overflow_add(Overflow *overflow, const Batch *batch, const uint32_t *rows, size_t count) {
    size_t enough = SMALLER(overflow->allowance / 4 / PARTITIONS, (size_t)LARGEST_WRITE);
    uint32_t ends[PARTITIONS + 1] = {0};
    Arena *scratch;
    uint8_t *places;
    uint32_t *sorted;
    TRY((scratch = arena_child(overflow->arena)) && ALLOCATE(scratch, places, count) &&
        ALLOCATE(scratch, sorted, count));

    /* A counting sort by partition. Each depth has a hash of its own. */
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = row_hash(batch, rows[i], overflow->keys);
        places[i] =
            (uint8_t)(hash_combine(overflow->filling->depth, hash) >> (64 - PARTITION_BITS));
        ends[places[i] + 1]++;
    }
    for (size_t i = 1; i < PARTITIONS; i++) {
        ends[i] += ends[i - 1];
    }
    for (size_t i = 0; i < count; i++) {
        sorted[ends[places[i]]++] = rows[i];
    }

    for (uint32_t i = 0, begin = 0; i < PARTITIONS; begin = ends[i++]) {
        SpillPartition *partition = &overflow->filling[i];
        TRY(ends[i] == begin || packed_batch_pack(&partition->unwritten, batch, overflow->lanes,
                                                  sorted + begin, ends[i] - begin));
        TRY(partition->unwritten.count < enough || write_partition(overflow, partition));
    }
    arena_close(scratch);
    return true;
}

bool overflow_take_unknown(Overflow *overflow, Batch *batch, uint32_t *ordinals) {
    uint32_t *staying;
    uint32_t *waiting;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, staying, batch->count) &&
        ALLOCATE(batch->arena, waiting, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        staying[count] = waiting[row - count] = row;
        ordinals[count] = ordinals[row];
        count += ordinals[row] != NOT_FOUND;
    }
    return overflow_add(overflow, batch, waiting, batch->count - count) &&
           batch_select(batch, staying, count);
}

/* A bit for each of the partitions being filled that has rows. */
static uint64_t filled_partitions(const Overflow *overflow) {
    uint64_t filled = 0;
    for (size_t i = 0; overflow_is_on(overflow) && i < PARTITIONS; i++) {
        const SpillPartition *partition = &overflow->filling[i];
        filled |= (uint64_t)(partition->unwritten.count || partition->extents.count) << i;
    }
    return filled;
}

/* Queues the filled partitions whose bits are in `set`, and makes the last in the queue current. */
static bool next_partition(Overflow *overflow, uint64_t set) {
    for (size_t i = 0; overflow->filling && i < PARTITIONS; i++) {
        SpillPartition *partition = &overflow->filling[i];
        TRY(!(set >> i & 1) || (write_partition(overflow, partition) &&
                                VECTOR_PUSH(overflow->arena, &overflow->waiting, *partition)));
    }
    arena_close(overflow->filling ? overflow->filling->unwritten.arena : NULL);
    overflow->filling = NULL;
    if (overflow->waiting.count) {
        arena_release(overflow->current.extents.items);
        overflow->current = overflow->waiting.items[--overflow->waiting.count];
        overflow->extents_read = 0;
    }
    return true;
}

static bool has_unread(const Overflow *overflow) {
    return overflow &&
           (overflow->unread.length || overflow->extents_read < overflow->current.extents.count);
}

/* Joins the next packed batches of one extent, as many as fit in a batch. */
static bool read_batch(Overflow *overflow, Arena *arena, Batch **batch) {
    if (!overflow->unread.length) {
        SpillExtent extent = overflow->current.extents.items[overflow->extents_read++];
        TRY(buffer_reserve(&overflow->read, extent.size) &&
            spill_read(overflow->spill, extent, overflow->read.items));
        overflow->unread = (Text){overflow->read.items, extent.size};
    }
    VECTOR(Text) packed_batches = {0};
    for (size_t rows = 0; overflow->unread.length;) {
        rows += packed_batch_rows(overflow->unread);
        if (packed_batches.count && rows > arena_context(arena)->chunk_sizes.batch_rows) {
            break;
        }
        TRY(VECTOR_PUSH(arena, &packed_batches, packed_batch_next(&overflow->unread)));
    }
    return (*batch = packed_batches_unpack(arena, packed_batches.items, packed_batches.count));
}

static bool read_wave(Overflow *overflow, Arena *arena, Batches *wave) {
    while (has_unread(overflow) && wave->count < WAVE_BATCHES &&
           wave->count <= overflow->allowance / ALLOWANCE_PER_BATCH) {
        Batch *batch;
        TRY(read_batch(overflow, arena, &batch) && VECTOR_PUSH(arena, wave, batch));
    }
    return true;
}

bool overflow_finish(Overflow *overflow, OperatorState *run,
                     bool (*take)(OperatorState *run, const Batches *wave),
                     bool (*end_input)(OperatorState *run)) {
    TRY(end_input(run));
    while (run->op->effects || run_downstream(run).wanted) {
        uint64_t filled = filled_partitions(overflow);
        Reducer all[] = {{REDUCE_OR, .word = filled},
                         {REDUCE_OR, .word = overflow && overflow->waiting.count}};
        TRY(cluster_reduce(run->context, all, LENGTH(all)));
        if (!all[0].word && !all[1].word) {
            break;
        }
        TRY(!overflow || next_partition(overflow, overflow->in_step ? all[0].word : filled));
        for (Reducer any = {REDUCE_OR, .word = true}; any.word;) {
            Arena *scratch;
            Batches wave = {0};
            TRY((scratch = arena_child(run->arena)) && read_wave(overflow, scratch, &wave) &&
                take(run, &wave));
            arena_close(scratch);
            any.word = has_unread(overflow);
            TRY(cluster_reduce(run->context, &any, 1));
        }
        TRY(end_input(run));
    }
    arena_close(overflow ? overflow->arena : NULL);
    return true;
}
