#include "compute/vector/grouping.h"

#include "base/bitmap.h"
#include "base/budget.h"
#include "base/hash_table.h"
#include "base/spill.h"
#include "base/threads.h"
#include "compute/vector/grouping_state.h"

enum {
    /* The first size of a thread's table, in vectors of slots. It grows up to MOST_VECTORS. */
    FIRST_VECTORS = 4,
    MOST_VECTORS = 64,
    /* Clearing and reading this many words costs less than hashing one row. */
    ARRAY_WORDS_PER_ROW = 16,
    KEYS_AT_ONCE = 1 << 14,
};

Grouping *grouping_open(Arena *parent, GroupLayout layout) {
    const Context *context = arena_context(parent);
    Arena *arena = arena_child(parent);
    Grouping *grouping;
    if (!arena || !ALLOCATE(arena, grouping, 1)) {
        return NULL;
    }
    *grouping = (Grouping){arena,
                           layout,
                           group_width(&layout),
                           SIZE_MAX,
                           .worker_count = (size_t)context->threads,
                           .lock = PTHREAD_MUTEX_INITIALIZER};

    size_t states = state_width(grouping);
    uint64_t words =
        states ? multiply_saturating(layout.key_range, states) : layout.key_range / 64 + 1;
    if (layout.key_range < UINT32_MAX / 2 &&
        words < budget_left(context) / 8 / sizeof(uint64_t) / grouping->worker_count) {
        grouping->array_words = words;
    }
    return ALLOCATE_ZEROED(arena, grouping->workers, grouping->worker_count) ? grouping : NULL;
}

void grouping_close(Grouping *grouping) {
    arena_close(grouping ? grouping->arena : NULL);
}

static void add_to_array(const Grouping *grouping, GroupWorker *worker, const GroupInput *input) {
    size_t states = state_width(grouping);
    const GroupInput rows = *input;
    ASSUME(rows.keys);
    if (states == 0) {
        uint64_t *bitmap = worker->array;
        for (size_t i = 0; i < rows.count; i++) {
            bitmap_set(bitmap, rows.keys[i * rows.key_stride] & ~KEY_MARK);
        }
        return;
    }
    if (grouping->layout.accumulator == ACCUMULATE_COUNT && !rows.counts) {
        uint64_t *counts = worker->array;
#pragma GCC unroll 4
        for (size_t i = 0; i < rows.count; i++) {
            counts[rows.keys[i * rows.key_stride] & ~KEY_MARK]++;
        }
        return;
    }
    for (size_t i = 0; i < rows.count; i++) {
        worker->scratch.offsets[i] = (uint32_t)(rows.keys[i * rows.key_stride] * states);
    }
    group_accumulate(&grouping->layout, &worker->scratch, worker->array, input);
}

/* Presents at most a vector of the groups in a block, from `first` on, as input rows. */
static GroupInput input_of_groups(const Grouping *grouping, RecordBlock block, size_t first) {
    const Code *keys = block.words + first * grouping->width;
    const Code *counts = keys + grouping->layout.key_width;
    return (GroupInput){SMALLER(block.count - first, vector_rows(arena_context(grouping->arena))),
                        keys,
                        grouping->width,
                        counts,
                        counts + (state_width(grouping) > 1),
                        grouping->width};
}

static RecordBlock block_of(const RecordBuffer *buffer) {
    return (RecordBlock){buffer->words.items, buffer->count};
}

bool grouping_merge_partition(const Grouping *grouping, GroupWorker *merger, GroupWorker *workers,
                              size_t count, size_t partition, RecordBuffer *result) {
    size_t rows = 0;
    GroupTable table;
    for (size_t i = 0; i < count; i++) {
        rows += workers[i].partitions ? workers[i].partitions[partition].count : 0;
    }
    if (rows == 0) {
        return true;
    }
    TRY(group_table_open(grouping->arena, &table, grouping->width, 2 * rows));
    for (size_t i = 0; i < count; i++) {
        if (!workers[i].partitions) {
            continue;
        }
        RecordBuffer *buffer = &workers[i].partitions[partition];
        for (size_t first = 0; first < buffer->count;) {
            GroupInput input = input_of_groups(grouping, block_of(buffer), first);
            group_table_add(&table, &grouping->layout, &merger->scratch, &input);
            first += input.count;
        }
        if (result->words.capacity < buffer->words.capacity) {
            RecordBuffer larger = *buffer;
            *buffer = *result;
            *result = larger;
        }
        record_buffer_clear(buffer);
    }

    Code *records;
    record_buffer_clear(result);
    TRY(records = record_buffer_extend(grouping->arena, result, grouping->width, table.count));
    memcpy(records, group_table_compact(&table, grouping->width).words,
           table.count * grouping->width * sizeof(Code));
    arena_release(table.slots);
    return true;
}

bool grouping_flush_table(const Grouping *grouping, GroupWorker *worker, int bits) {
    size_t width = grouping->width;
    if (!worker->table.count) {
        return true;
    }
    TRY(worker->partitions || ALLOCATE_ZEROED(grouping->arena, worker->partitions, PARTITIONS));
    RecordBlock groups = group_table_compact(&worker->table, width);
    for (const Code *group = groups.words; group < groups.words + groups.count * width;
         group += width) {
        size_t partition =
            bits ? group_hash(group, grouping->layout.key_width, grouping->layout.seed) >>
                       (64 - bits)
                 : 0;
        Code *copy;
        TRY(copy = record_buffer_extend(grouping->arena, &worker->partitions[partition], width, 1));
        record_copy(copy, group, width);
    }
    memset(worker->table.slots, 0, worker->table.capacity * width * sizeof(Code));
    worker->table.count = 0;
    return true;
}

static bool merge_duplicates(const Grouping *grouping, GroupWorker *worker, size_t partition) {
    TRY(grouping_merge_partition(grouping, worker, worker, 1, partition,
                                 &worker->partitions[partition]));
    worker->merged_counts[partition] = worker->partitions[partition].count;
    return true;
}

static bool record_extent(Grouping *grouping, size_t partition, SpillExtent extent) {
    pthread_mutex_lock(&grouping->lock);
    bool noted = VECTOR_PUSH(grouping->arena, &grouping->spilled[partition], extent);
    pthread_mutex_unlock(&grouping->lock);
    return noted;
}

bool grouping_spill_partitions(Grouping *grouping, GroupWorker *worker) {
    pthread_mutex_lock(&grouping->lock);
    bool ready =
        grouping->spilled || ((grouping->spill = spill_open(grouping->arena, NULL)) &&
                              ALLOCATE_ZEROED(grouping->arena, grouping->spilled, PARTITIONS));
    pthread_mutex_unlock(&grouping->lock);
    TRY(ready);
    for (size_t i = 0; worker->partitions && i < PARTITIONS; i++) {
        RecordBuffer *buffer = &worker->partitions[i];
        Text bytes = {(const char *)buffer->words.items, bytes_of(grouping, buffer->count)};
        SpillExtent extent;
        TRY(!buffer->count ||
            (spill_write(grouping->spill, bytes, &extent) && record_extent(grouping, i, extent)));
        record_buffer_clear(buffer);
        worker->merged_counts[i] = 0;
    }
    return true;
}

/* Frees memory by merging each partition's duplicates, or else by spilling. The first partition is
 * the sample: if merging halves it, the others are merged too and nothing is written. */
static bool shrink_partitions(Grouping *grouping, GroupWorker *worker) {
    size_t before = worker->partitions->count;
    TRY(merge_duplicates(grouping, worker, 0));
    if (2 * worker->partitions->count >= before) {
        return grouping_spill_partitions(grouping, worker);
    }
    for (size_t i = 1; i < PARTITIONS; i++) {
        TRY(merge_duplicates(grouping, worker, i));
    }
    return true;
}

/* Flushes a worker's full table, and enlarges it if it may. Each partition's duplicates are merged
 * whenever it has grown fourfold, so that memory follows the number of groups and not that of
 * rows. */
static bool make_room(Grouping *grouping, GroupWorker *worker) {
    const Context *context = arena_context(grouping->arena);
    size_t vector = vector_rows(context);
    size_t capacity = worker->table.capacity;
    size_t held = 0;
    TRY(grouping_flush_table(grouping, worker, PARTITION_BITS));
    for (size_t i = 0; worker->partitions && i < PARTITIONS; i++) {
        TRY(worker->partitions[i].count <=
                LARGER(4 * worker->merged_counts[i], MOST_VECTORS * vector / 2) ||
            merge_duplicates(grouping, worker, i));
        held += worker->partitions[i].count;
    }
    size_t allowance = spill_allowance(context) / grouping->worker_count;
    TRY(!worker->partitions || bytes_of(grouping, held) <= allowance ||
        shrink_partitions(grouping, worker));

    if (capacity >= MOST_VECTORS * vector || bytes_of(grouping, 4 * capacity) > allowance) {
        return true;
    }
    arena_release(worker->table.slots);
    return group_table_open(grouping->arena, &worker->table, grouping->width,
                            capacity ? 4 * capacity : FIRST_VECTORS * vector);
}

void grouping_add_block_to_array(const Grouping *grouping, GroupWorker *into, RecordBlock block) {
    for (size_t first = 0; first < block.count;) {
        GroupInput input = input_of_groups(grouping, block, first);
        add_to_array(grouping, into, &input);
        first += input.count;
    }
}

void grouping_add_worker_to_array(const Grouping *grouping, GroupWorker *from, GroupWorker *into) {
    if (from->table.count) {
        grouping_add_block_to_array(grouping, into,
                                    group_table_compact(&from->table, grouping->width));
    }
    for (size_t i = 0; from->partitions && i < PARTITIONS; i++) {
        grouping_add_block_to_array(grouping, into, block_of(&from->partitions[i]));
    }
}

static bool suits_array(const Grouping *grouping, uint64_t rows) {
    return grouping->array_words / ARRAY_WORDS_PER_ROW <= rows;
}

bool grouping_add(Grouping *grouping, const GroupInput *input, size_t worker_index) {
    GroupWorker *worker = &grouping->workers[worker_index];
    worker->rows += input->count;
    if (!worker->array && suits_array(grouping, worker->rows)) {
        TRY(ALLOCATE_ZEROED(grouping->arena, worker->array, grouping->array_words));
        grouping_add_worker_to_array(grouping, worker, worker);
    }
    if (worker->array) {
        add_to_array(grouping, worker, input);
        return true;
    }
    TRY(2 * (worker->table.count + input->count) <= worker->table.capacity ||
        make_room(grouping, worker));
    group_table_add(&worker->table, &grouping->layout, &worker->scratch, input);
    return true;
}

typedef struct Regrouping {
    Grouping *grouping;
    RecordBlock block;
} Regrouping;

bool grouping_add_block(Grouping *grouping, RecordBlock block, size_t worker) {
    for (size_t first = 0; first < block.count;) {
        GroupInput input = input_of_groups(grouping, block, first);
        TRY(grouping_add(grouping, &input, worker));
        first += input.count;
    }
    return true;
}

static bool add_range(void *job, size_t begin, size_t end, int thread) {
    const Regrouping *regrouping = job;
    RecordBlock part = {regrouping->block.words + begin * regrouping->grouping->width, end - begin};
    return grouping_add_block(regrouping->grouping, part, (size_t)thread);
}

bool grouping_add_groups(Grouping *grouping, const RecordBlocks *groups) {
    VECTOR_EACH(block, groups) {
        TRY(threads_run_ranges(arena_context(grouping->arena), block->count, KEYS_AT_ONCE,
                               add_range, &(Regrouping){grouping, *block}));
    }
    return true;
}
