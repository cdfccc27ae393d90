#include "compute/vector/grouping.h"

#include "base/bitmap.h"
#include "base/hash_table.h"
#include "base/threads.h"

enum {
    PARTITION_BITS = 6,
    PARTITIONS = 1 << PARTITION_BITS,
    FIRST_VECTORS = 4, /* The slots of a thread's table, in vectors. It grows to the next. */
    MOST_VECTORS = 64,
    ARRAY_WORDS_PER_ROW = 16, /* Clearing and reading so many costs less than hashing a row. */
    KEYS_AT_ONCE = 1 << 14,
};

/* Open addressing. A slot is a record, and is empty if its first word is 0. */
typedef struct GroupTable {
    Code *slots;
    size_t capacity;
    size_t count;
} GroupTable;

typedef struct GroupWorker {
    GroupTable table;
    RecordBuffer *partitions; /* NULL until the table has been emptied. */
    size_t merged_counts[PARTITIONS];
    uint64_t
        *array; /* States by key, or a bitmap if they are empty. Then nothing else is in use. */
    uint64_t rows;
    bool overflowed;
    uint32_t offsets[MOST_VECTOR_ROWS];
} GroupWorker;

struct Grouping {
    Arena *arena;
    GroupLayout layout;
    size_t width;
    size_t array_words; /* SIZE_MAX if an array would be too large. */
    GroupWorker *workers;
    size_t worker_count;
    RecordBuffer *results;
};

static size_t state_width(const Grouping *grouping) {
    return grouping->width - grouping->layout.key_width;
}

Grouping *grouping_open(Arena *arena, GroupLayout layout) {
    const Context *context = arena_context(arena);
    Grouping *grouping;
    if (!ALLOCATE(arena, grouping, 1)) {
        return NULL;
    }
    *grouping = (Grouping){arena, layout, group_width(&layout), SIZE_MAX,
                           .worker_count = (size_t)context->threads};

    size_t states = state_width(grouping);
    uint64_t words =
        states ? multiply_saturating(layout.key_range, states) : layout.key_range / 64 + 1;
    if (layout.key_range < UINT32_MAX / 2 &&
        words < context->budget.limit / 8 / sizeof(uint64_t) / grouping->worker_count) {
        grouping->array_words = words;
    }
    return ALLOCATE_ZEROED(arena, grouping->workers, grouping->worker_count) ? grouping : NULL;
}

ALWAYS_INLINE uint64_t hash_key(const Code *key, size_t width) {
    uint64_t hash = 0;
    for (size_t i = 0; i < width; i++) {
        hash = (hash ^ key[i] ^ (key[i] >> 32)) * 0xD6E8FEB86659FD93U;
        hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15U;
    }
    return hash;
}

uint64_t group_hash(const Code *key, size_t width) {
    return hash_mix(hash_key(key, width));
}

ALWAYS_INLINE bool same_key(const Code *a, const Code *b, size_t width) {
    for (size_t i = 0; i < width; i++) {
        TRY(a[i] == b[i]);
    }
    return true;
}

/* The highest bits of a hash choose the partition, and the next ones the slot. */
ALWAYS_INLINE void find_slots_of_width(GroupTable *table, size_t key_width, size_t width,
                                       const GroupInput *input, uint32_t *restrict offsets) {
    int shift = 64 - bit_width(table->capacity - 1);
    size_t end = table->capacity * width;
    Code *slots = table->slots;
    size_t added = 0;
    size_t count = input->count;
    size_t stride = input->key_stride;
    const Code *keys = input->keys;
    for (size_t i = 0; i < count; i++) {
        offsets[i] =
            (uint32_t)((hash_key(keys + i * stride, key_width) << PARTITION_BITS >> shift) * width);
        __builtin_prefetch(slots + offsets[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const Code *key = keys + i * stride;
        size_t at = offsets[i];
        while ((slots[at] != 0) & !same_key(slots + at, key, key_width)) {
            at = at + width == end ? 0 : at + width;
        }
        added += slots[at] == 0;
        for (size_t k = 0; k < key_width; k++) {
            slots[at + k] = key[k];
        }
        offsets[i] = (uint32_t)at;
    }
    table->count += added;
}

ALWAYS_INLINE bool accumulate_by(Accumulator accumulator, uint64_t *restrict states,
                                 const uint32_t *restrict offsets, const GroupInput input) {
    bool overflowed = false;
    for (size_t i = 0; i < input.count; i++) {
        uint64_t *state = states + offsets[i];
        state[0] =
            add_saturating(state[0], input.counts ? input.counts[i * input.state_stride] : 1);
        uint64_t value = accumulator == ACCUMULATE_COUNT ? 0 : input.values[i * input.state_stride];
        if (accumulator == ACCUMULATE_INTEGERS) {
            overflowed |=
                __builtin_add_overflow((int64_t)state[1], (int64_t)value, (int64_t *)&state[1]);
        } else if (accumulator == ACCUMULATE_REALS) {
            Value sum = {.word = state[1]};
            sum.real += (Value){.word = value}.real;
            state[1] = sum.word;
        } else if (accumulator == ACCUMULATE_GREATEST) {
            state[1] = LARGER(state[1], value);
        }
    }
    return overflowed;
}

static void accumulate(const Grouping *grouping, GroupWorker *worker, uint64_t *states,
                       const GroupInput *input) {
    switch (grouping->layout.accumulator) {
    case ACCUMULATE_NOTHING:
        break;
    case ACCUMULATE_COUNT:
        accumulate_by(ACCUMULATE_COUNT, states, worker->offsets, *input);
        break;
    case ACCUMULATE_INTEGERS:
        worker->overflowed |= accumulate_by(ACCUMULATE_INTEGERS, states, worker->offsets, *input);
        break;
    case ACCUMULATE_REALS:
        accumulate_by(ACCUMULATE_REALS, states, worker->offsets, *input);
        break;
    case ACCUMULATE_GREATEST:
        accumulate_by(ACCUMULATE_GREATEST, states, worker->offsets, *input);
    }
}

/* The table must have room. */
static void add_to_table(const Grouping *grouping, GroupWorker *worker, GroupTable *table,
                         const GroupInput *input) {
    size_t key_width = grouping->layout.key_width;
    if (key_width == 1) {
        find_slots_of_width(table, 1, grouping->width, input, worker->offsets);
    } else {
        find_slots_of_width(table, key_width, grouping->width, input, worker->offsets);
    }
    accumulate(grouping, worker, table->slots + key_width, input);
}

static void add_to_array(const Grouping *grouping, GroupWorker *worker, const GroupInput *input) {
    size_t states = state_width(grouping);
    const GroupInput rows = *input;
    if (states == 0) {
        uint64_t *bitmap = worker->array;
        for (size_t i = 0; i < rows.count; i++) {
            bitmap_set(bitmap, rows.keys[i * rows.key_stride] & ~KEY_MARK);
        }
        return;
    }
    for (size_t i = 0; i < rows.count; i++) {
        worker->offsets[i] = (uint32_t)(rows.keys[i * rows.key_stride] * states);
    }
    accumulate(grouping, worker, worker->array, input);
}

/* A vector of a block of groups, from `first` on. */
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

/* Moves the groups to the start of the slots, which are then no table until they are cleared. */
static RecordBlock compact(const GroupTable *table, size_t width) {
    Code *to = table->slots;
    for (const Code *slot = table->slots; slot < table->slots + table->capacity * width;
         slot += width) {
        bool used = *slot;
        record_copy(to, slot, width);
        to += used ? width : 0;
    }
    return (RecordBlock){table->slots, table->count};
}

static bool open_table(const Grouping *grouping, GroupTable *table, size_t slots) {
    size_t capacity = (size_t)1 << bit_width(slots - 1);
    TRY(capacity * grouping->width <= UINT32_MAX ||
        fail(arena_context(grouping->arena), ERROR_LIMIT,
             "there are too many groups for one rank; add ranks"));
    *table = (GroupTable){arena_zeroed(grouping->arena, capacity * grouping->width, sizeof(Code)),
                          capacity};
    return table->slots;
}

/* Aggregates one partition of some workers into `result`, which may be one of them. */
static bool merge_partition(const Grouping *grouping, GroupWorker *merger, GroupWorker *workers,
                            size_t count, size_t partition, RecordBuffer *result) {
    size_t rows = 0;
    GroupTable table;
    for (size_t i = 0; i < count; i++) {
        rows += workers[i].partitions ? workers[i].partitions[partition].count : 0;
    }
    if (rows == 0) {
        return true;
    }
    TRY(open_table(grouping, &table, 2 * rows));
    for (size_t i = 0; i < count; i++) {
        if (!workers[i].partitions) {
            continue;
        }
        RecordBuffer *buffer = &workers[i].partitions[partition];
        for (size_t first = 0; first < buffer->count;) {
            GroupInput input = input_of_groups(grouping, block_of(buffer), first);
            add_to_table(grouping, merger, &table, &input);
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
    memcpy(records, compact(&table, grouping->width).words,
           table.count * grouping->width * sizeof(Code));
    arena_release(table.slots);
    return true;
}

/* Empties a worker's table into its partitions, of which it uses the first `1 << bits`. */
static bool flush_table(const Grouping *grouping, GroupWorker *worker, int bits) {
    size_t width = grouping->width;
    if (!worker->table.count) {
        return true;
    }
    TRY(worker->partitions || ALLOCATE_ZEROED(grouping->arena, worker->partitions, PARTITIONS));
    RecordBlock groups = compact(&worker->table, width);
    for (const Code *group = groups.words; group < groups.words + groups.count * width;
         group += width) {
        size_t partition = bits ? hash_key(group, grouping->layout.key_width) >> (64 - bits) : 0;
        Code *copy;
        TRY(copy = record_buffer_extend(grouping->arena, &worker->partitions[partition], width, 1));
        record_copy(copy, group, width);
    }
    memset(worker->table.slots, 0, worker->table.capacity * width * sizeof(Code));
    worker->table.count = 0;
    return true;
}

/* A partition is merged with itself whenever it has grown fourfold, so that memory follows the
 * groups and not the rows. */
static bool make_room(const Grouping *grouping, GroupWorker *worker) {
    size_t vector = vector_rows(arena_context(grouping->arena));
    size_t capacity = worker->table.capacity;
    TRY(flush_table(grouping, worker, PARTITION_BITS));
    for (size_t i = 0; worker->partitions && i < PARTITIONS; i++) {
        RecordBuffer *partition = &worker->partitions[i];
        if (partition->count > LARGER(4 * worker->merged_counts[i], MOST_VECTORS * vector / 2)) {
            TRY(merge_partition(grouping, worker, worker, 1, i, partition));
            worker->merged_counts[i] = partition->count;
        }
    }
    if (capacity >= MOST_VECTORS * vector) {
        return true;
    }
    arena_release(worker->table.slots);
    return open_table(grouping, &worker->table, capacity ? 4 * capacity : FIRST_VECTORS * vector);
}

static void pour_block(const Grouping *grouping, GroupWorker *into, RecordBlock block) {
    for (size_t first = 0; first < block.count;) {
        GroupInput input = input_of_groups(grouping, block, first);
        add_to_array(grouping, into, &input);
        first += input.count;
    }
}

/* Adds all that a worker has hashed to the array of a worker. */
static void pour(const Grouping *grouping, GroupWorker *from, GroupWorker *into) {
    if (from->table.count) {
        pour_block(grouping, into, compact(&from->table, grouping->width));
    }
    for (size_t i = 0; from->partitions && i < PARTITIONS; i++) {
        pour_block(grouping, into, block_of(&from->partitions[i]));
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
        pour(grouping, worker, worker);
    }
    if (worker->array) {
        add_to_array(grouping, worker, input);
        return true;
    }
    TRY(2 * (worker->table.count + input->count) <= worker->table.capacity ||
        make_room(grouping, worker));
    add_to_table(grouping, worker, &worker->table, input);
    return true;
}

typedef struct Regrouping {
    Grouping *grouping;
    RecordBlock block;
} Regrouping;

static bool add_range(void *job, size_t begin, size_t end, int thread) {
    const Regrouping *regrouping = job;
    for (RecordBlock part = {regrouping->block.words, end}; begin < end;) {
        GroupInput input = input_of_groups(regrouping->grouping, part, begin);
        TRY(grouping_add(regrouping->grouping, &input, (size_t)thread));
        begin += input.count;
    }
    return true;
}

bool grouping_add_groups(Grouping *grouping, const RecordBlocks *groups) {
    VECTOR_EACH(block, groups) {
        TRY(threads_run_ranges(arena_context(grouping->arena), block->count, KEYS_AT_ONCE,
                               add_range, &(Regrouping){grouping, *block}));
    }
    return true;
}

/* Lists the members of all workers' bitmaps among some words. */
static bool list_bits(void *job, size_t begin, size_t end, int thread) {
    const Grouping *grouping = job;
    for (size_t word = begin; word < end; word++) {
        uint64_t bits = 0;
        Code *keys;
        for (size_t i = 0; i < grouping->worker_count; i++) {
            bits |= grouping->workers[i].array ? grouping->workers[i].array[word] : 0;
        }
        TRY(keys = record_buffer_extend(grouping->arena, &grouping->results[thread], 1,
                                        (size_t)__builtin_popcountll(bits)));
        for (; bits; bits &= bits - 1) {
            *keys++ = KEY_MARK | (word * 64 + (size_t)__builtin_ctzll(bits));
        }
    }
    return true;
}

/* Adds up all workers' arrays for at most a vector of keys, and lists the states that are in use.
 */
static bool list_states(void *job, size_t begin, size_t end, int thread) {
    const Grouping *grouping = job;
    GroupWorker *merger = &grouping->workers[thread];
    size_t states = state_width(grouping);
    uint64_t *total = NULL;
    for (size_t i = 0; i < end - begin; i++) {
        merger->offsets[i] = (uint32_t)(i * states);
    }
    for (size_t i = 0; i < grouping->worker_count; i++) {
        uint64_t *array = grouping->workers[i].array;
        if (array && total) {
            array += begin * states;
            accumulate(grouping, merger, total,
                       &(GroupInput){end - begin, .counts = array, array + (states > 1), states});
        } else if (array) {
            total = array + begin * states;
        }
    }

    RecordBuffer *result = &grouping->results[thread];
    Code *record;
    TRY(total && (record = record_buffer_extend(grouping->arena, result, states + 1, end - begin)));
    for (size_t key = begin; key < end; key++, total += states) {
        record[0] = KEY_MARK | key;
        record[1] = total[0];
        record[states] = total[states - 1];
        record += total[0] | total[states - 1] ? states + 1 : 0;
    }
    result->words.count = (size_t)(record - result->words.items);
    result->count = result->words.count / (states + 1);
    return true;
}

static bool finish_arrays(Grouping *grouping, GroupWorker *with_array) {
    Context *context = arena_context(grouping->arena);
    for (size_t i = 0; i < grouping->worker_count; i++) {
        if (!grouping->workers[i].array) {
            pour(grouping, &grouping->workers[i], with_array);
        }
    }
    return state_width(grouping) ? threads_run_shares(context, grouping->layout.key_range,
                                                      MOST_VECTOR_ROWS, list_states, grouping)
                                 : threads_run_shares(context, grouping->array_words,
                                                      MOST_VECTOR_ROWS, list_bits, grouping);
}

typedef struct Flushing {
    const Grouping *grouping;
    int bits;
} Flushing;

static bool flush_worker(void *job, size_t index, int thread) {
    (void)thread;
    const Flushing *flushing = job;
    return flush_table(flushing->grouping, &flushing->grouping->workers[index], flushing->bits);
}

static bool finish_partition(void *job, size_t partition, int thread) {
    const Grouping *grouping = job;
    return merge_partition(grouping, &grouping->workers[thread], grouping->workers,
                           grouping->worker_count, partition, &grouping->results[partition]);
}

static bool finish_tables(Grouping *grouping, bool merged, RecordBlocks *groups) {
    Context *context = arena_context(grouping->arena);
    Flushing flushing = {grouping};
    for (size_t i = 0; i < grouping->worker_count; i++) {
        flushing.bits = grouping->workers[i].partitions ? PARTITION_BITS : flushing.bits;
    }
    TRY(threads_run(context, grouping->worker_count, flush_worker, &flushing));
    for (size_t i = 0; !merged && i < grouping->worker_count; i++) {
        TRY(!grouping->workers[i].partitions ||
            record_blocks_add(grouping->arena, groups, grouping->workers[i].partitions,
                              PARTITIONS));
    }
    return !merged || threads_run(context, (size_t)1 << flushing.bits, finish_partition, grouping);
}

bool grouping_finish(Grouping *grouping, bool merged, RecordBlocks *groups, bool *overflowed) {
    size_t results = LARGER(grouping->worker_count, (size_t)PARTITIONS);
    GroupWorker *with_array = NULL;
    for (size_t i = 0; i < grouping->worker_count; i++) {
        with_array = grouping->workers[i].array ? &grouping->workers[i] : with_array;
    }
    TRY(ALLOCATE_ZEROED(grouping->arena, grouping->results, results));
    TRY(with_array ? finish_arrays(grouping, with_array) : finish_tables(grouping, merged, groups));
    for (size_t i = 0; i < grouping->worker_count; i++) {
        *overflowed |= grouping->workers[i].overflowed;
        arena_release(grouping->workers[i].array);
        arena_release(grouping->workers[i].table.slots);
    }
    return record_blocks_add(grouping->arena, groups, grouping->results, results);
}
