#include "compute/vector/grouping.h"

#include "base/bitmap.h"
#include "base/budget.h"
#include "base/hash_table.h"
#include "base/spill.h"
#include "base/threads.h"

enum {
    PARTITIONS = 1 << PARTITION_BITS,
    FIRST_VECTORS = 4, /* The slots of a thread's table, in vectors. It grows to the next. */
    MOST_VECTORS = 64,
    ARRAY_WORDS_PER_ROW = 16, /* Clearing and reading so many costs less than hashing a row. */
    KEYS_AT_ONCE = 1 << 14,
};

typedef struct GroupWorker {
    GroupTable table;
    RecordBuffer *partitions; /* NULL until the table has been emptied. */
    size_t merged_counts[PARTITIONS];
    uint64_t
        *array; /* States by key, or a bitmap if they are empty. Then nothing else is in use. */
    uint64_t rows;
    GroupScratch scratch;
} GroupWorker;

struct Grouping {
    Arena *arena;
    GroupLayout layout;
    size_t width;
    size_t array_words; /* SIZE_MAX if an array would be too large. */
    GroupWorker *workers;
    size_t worker_count;
    Spill *spill;
    pthread_mutex_t lock;
    SpillExtents *spilled; /* By partition; NULL until something spills. */

    /* Once the input has ended. Its parts are partitions, or keys or words of the arrays. */
    bool merged;
    bool has_arrays;
    size_t next_part;
    size_t parts;
    RecordBuffer *results;
    Grouping *finer; /* Has the groups of the partition before `next_part`; or NULL. */
};

static size_t state_width(const Grouping *grouping) {
    return grouping->width - grouping->layout.key_width;
}

static size_t bytes_of(const Grouping *grouping, size_t groups) {
    return groups * grouping->width * sizeof(Code);
}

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
    if (states == 0) {
        uint64_t *bitmap = worker->array;
        for (size_t i = 0; i < rows.count; i++) {
            bitmap_set(bitmap, rows.keys[i * rows.key_stride] & ~KEY_MARK);
        }
        return;
    }
    for (size_t i = 0; i < rows.count; i++) {
        worker->scratch.offsets[i] = (uint32_t)(rows.keys[i * rows.key_stride] * states);
    }
    group_accumulate(&grouping->layout, &worker->scratch, worker->array, input);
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

/* Empties a worker's table into its partitions, of which it uses the first `1 << bits`. */
static bool flush_table(const Grouping *grouping, GroupWorker *worker, int bits) {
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

static bool merge_own(const Grouping *grouping, GroupWorker *worker, size_t partition) {
    TRY(merge_partition(grouping, worker, worker, 1, partition, &worker->partitions[partition]));
    worker->merged_counts[partition] = worker->partitions[partition].count;
    return true;
}

static bool note_extent(Grouping *grouping, size_t partition, SpillExtent extent) {
    pthread_mutex_lock(&grouping->lock);
    bool noted = VECTOR_PUSH(grouping->arena, &grouping->spilled[partition], extent);
    pthread_mutex_unlock(&grouping->lock);
    return noted;
}

/* Empties a worker's partitions into the file. They keep their memory. */
static bool spill_partitions(Grouping *grouping, GroupWorker *worker) {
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
            (spill_write(grouping->spill, bytes, &extent) && note_extent(grouping, i, extent)));
        record_buffer_clear(buffer);
        worker->merged_counts[i] = 0;
    }
    return true;
}

/* The first partition tells whether merging would free enough, which saves the disk. */
static bool shrink_partitions(Grouping *grouping, GroupWorker *worker) {
    size_t before = worker->partitions->count;
    TRY(merge_own(grouping, worker, 0));
    if (2 * worker->partitions->count >= before) {
        return spill_partitions(grouping, worker);
    }
    for (size_t i = 1; i < PARTITIONS; i++) {
        TRY(merge_own(grouping, worker, i));
    }
    return true;
}

/* A partition is merged with itself whenever it has grown fourfold, so that memory follows the
 * groups and not the rows. */
static bool make_room(Grouping *grouping, GroupWorker *worker) {
    const Context *context = arena_context(grouping->arena);
    size_t vector = vector_rows(context);
    size_t capacity = worker->table.capacity;
    size_t held = 0;
    TRY(flush_table(grouping, worker, PARTITION_BITS));
    for (size_t i = 0; worker->partitions && i < PARTITIONS; i++) {
        TRY(worker->partitions[i].count <=
                LARGER(4 * worker->merged_counts[i], MOST_VECTORS * vector / 2) ||
            merge_own(grouping, worker, i));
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
        pour_block(grouping, into, group_table_compact(&from->table, grouping->width));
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
    group_table_add(&worker->table, &grouping->layout, &worker->scratch, input);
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

/* Lists the members of all workers' bitmaps among some words, counted from the next part. */
static bool list_bits(void *job, size_t begin, size_t end, int thread) {
    const Grouping *grouping = job;
    for (size_t word = grouping->next_part + begin; word < grouping->next_part + end; word++) {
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
    begin += grouping->next_part;
    end += grouping->next_part;
    for (size_t i = 0; i < end - begin; i++) {
        merger->scratch.offsets[i] = (uint32_t)(i * states);
    }
    for (size_t i = 0; i < grouping->worker_count; i++) {
        uint64_t *array = grouping->workers[i].array;
        if (array && total) {
            array += begin * states;
            group_accumulate(
                &grouping->layout, &merger->scratch, total,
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

/* Groups that one grouping has spilled, on their way into another or into its arrays. */
typedef struct Replay {
    const Spill *spill;
    const SpillExtent *extents;
    Grouping *into;
    GroupWorker *with_array; /* Optional. It gets all, so tasks run one at a time. */
} Replay;

static bool replay_extent(void *job, size_t index, int thread) {
    const Replay *replay = job;
    SpillExtent extent = replay->extents[index];
    Arena *scratch;
    Code *words;
    TRY((scratch = arena_child(replay->into->arena)) &&
        ALLOCATE(scratch, words, extent.size / sizeof(Code)) &&
        spill_read(replay->spill, extent, words));
    RecordBlock block = {words, extent.size / bytes_of(replay->into, 1)};
    if (replay->with_array) {
        pour_block(replay->into, replay->with_array, block);
    } else {
        TRY(add_range(&(Regrouping){replay->into, block}, 0, block.count, thread));
    }
    arena_close(scratch);
    return true;
}

static bool finish_arrays(Grouping *grouping, GroupWorker *with_array) {
    for (size_t i = 0; i < grouping->worker_count; i++) {
        if (!grouping->workers[i].array) {
            pour(grouping, &grouping->workers[i], with_array);
        }
    }
    for (size_t partition = 0; grouping->spilled && partition < PARTITIONS; partition++) {
        Replay replay = {grouping->spill, grouping->spilled[partition].items, grouping, with_array};
        for (size_t i = 0; i < grouping->spilled[partition].count; i++) {
            TRY(replay_extent(&replay, i, 0));
        }
    }
    grouping->has_arrays = true;
    grouping->parts = state_width(grouping) ? grouping->layout.key_range : grouping->array_words;
    return true;
}

/* Lists the next stretch of the arrays, which has at most so many groups. */
static bool list_arrays(Grouping *grouping, size_t most) {
    size_t count = grouping->parts - grouping->next_part;
    uint64_t rows = 0;
    for (size_t i = 0; i < grouping->worker_count; i++) {
        rows += grouping->workers[i].rows;
    }
    if (rows > most) {
        count = SMALLER(count, (state_width(grouping) ? most : most / 64) + 1);
    }
    TRY(threads_run_shares(arena_context(grouping->arena), count, MOST_VECTOR_ROWS,
                           state_width(grouping) ? list_states : list_bits, grouping));
    grouping->next_part += count;
    for (size_t i = 0; grouping->next_part == grouping->parts && i < grouping->worker_count; i++) {
        arena_release(grouping->workers[i].array);
    }
    return true;
}

static void release_partition(GroupWorker *worker, size_t partition) {
    if (worker->partitions) {
        arena_release(worker->partitions[partition].words.items);
        worker->partitions[partition] = (RecordBuffer){0};
    }
}

/* If anything has spilled, all does, to make room for the merging. */
static bool flush_worker(void *job, size_t index, int thread) {
    (void)thread;
    Grouping *grouping = job;
    GroupWorker *worker = &grouping->workers[index];
    TRY(flush_table(grouping, worker, grouping->parts > 1 ? PARTITION_BITS : 0) &&
        (!grouping->spilled || spill_partitions(grouping, worker)));
    for (size_t i = 0; grouping->spilled && i < PARTITIONS; i++) {
        release_partition(worker, i);
    }
    return true;
}

static bool finish_tables(Grouping *grouping) {
    grouping->parts = 1;
    for (size_t i = 0; i < grouping->worker_count; i++) {
        grouping->parts = grouping->workers[i].partitions ? PARTITIONS : grouping->parts;
    }
    GroupWorker *first = grouping->workers;
    return threads_run(arena_context(grouping->arena), grouping->worker_count, flush_worker,
                       grouping) &&
           (!grouping->spilled || first->partitions ||
            ALLOCATE_ZEROED(grouping->arena, first->partitions, PARTITIONS));
}

static size_t result_count(const Grouping *grouping) {
    return LARGER(grouping->worker_count, (size_t)PARTITIONS);
}

bool grouping_finish(Grouping *grouping, bool merged) {
    GroupWorker *with_array = NULL;
    for (size_t i = 0; i < grouping->worker_count; i++) {
        with_array = grouping->workers[i].array ? &grouping->workers[i] : with_array;
    }
    grouping->merged = merged;
    TRY(ALLOCATE(grouping->arena, grouping->results, result_count(grouping)) &&
        (with_array ? finish_arrays(grouping, with_array) : finish_tables(grouping)));
    for (size_t i = 0; i < grouping->worker_count; i++) {
        arena_release(grouping->workers[i].table.slots);
    }
    return true;
}

/* In memory and in the file. */
static size_t partition_records(const Grouping *grouping, size_t partition) {
    size_t count = 0;
    for (size_t i = 0; i < grouping->worker_count; i++) {
        const RecordBuffer *partitions = grouping->workers[i].partitions;
        count += partitions ? partitions[partition].count : 0;
    }
    for (size_t i = 0; grouping->spilled && i < grouping->spilled[partition].count; i++) {
        count += grouping->spilled[partition].items[i].size / bytes_of(grouping, 1);
    }
    return count;
}

/* Reads a partition from the file into the first worker's. */
static bool recall_partition(const Grouping *grouping, size_t partition) {
    size_t count = partition_records(grouping, partition);
    Code *words;
    TRY(words = record_buffer_extend(grouping->arena, &grouping->workers->partitions[partition],
                                     grouping->width, count));
    VECTOR_EACH(extent, &grouping->spilled[partition]) {
        TRY(spill_read(grouping->spill, *extent, words));
        words += extent->size / sizeof(Code);
    }
    return true;
}

static bool finish_partition(void *job, size_t index, int thread) {
    const Grouping *grouping = job;
    size_t partition = grouping->next_part + index;
    TRY(!grouping->spilled || recall_partition(grouping, partition));
    if (!grouping->merged) {
        return true;
    }
    TRY(merge_partition(grouping, &grouping->workers[thread], grouping->workers,
                        grouping->worker_count, partition, &grouping->results[index]));
    for (size_t i = 0; i < grouping->worker_count; i++) {
        release_partition(&grouping->workers[i], partition);
    }
    return true;
}

/* Gives the next partition to a grouping of its own. */
static bool repartition(Grouping *grouping) {
    const SpillExtents *extents = &grouping->spilled[grouping->next_part++];
    GroupLayout layout = grouping->layout;
    layout.key_range = UINT64_MAX;
    layout.seed = hash_combine(layout.seed, 0);
    return (grouping->finer = grouping_open(grouping->arena, layout)) &&
           threads_run(arena_context(grouping->arena), extents->count, replay_extent,
                       &(Replay){grouping->spill, extents->items, grouping->finer}) &&
           grouping_finish(grouping->finer, grouping->merged);
}

/* Lists the next partitions, with about so many records. Each thread merges one at a time, in a
 * table of up to four times its size. */
static bool list_partitions(Grouping *grouping, size_t most, Arena *arena, RecordBlocks *groups) {
    size_t largest = grouping->merged ? most / grouping->worker_count : most;
    size_t first = grouping->next_part;
    size_t count = 0;
    for (size_t records = 0; first + count < grouping->parts; count++) {
        size_t more = partition_records(grouping, first + count);
        records += more;
        if ((grouping->spilled && more > largest) || (count && records > most)) {
            break;
        }
    }
    if (count == 0) {
        return repartition(grouping);
    }
    TRY((!grouping->merged && !grouping->spilled) ||
        threads_run(arena_context(grouping->arena), count, finish_partition, grouping));
    for (size_t i = 0; !grouping->merged && i < grouping->worker_count; i++) {
        RecordBuffer *partitions = grouping->workers[i].partitions;
        TRY(!partitions || record_blocks_add(arena, groups, partitions + first, count));
    }
    grouping->next_part += count;
    return true;
}

bool grouping_next(Grouping *grouping, Arena *arena, RecordBlocks *groups, bool *overflowed) {
    if (grouping->finer && grouping_is_drained(grouping->finer)) {
        grouping_close(grouping->finer);
        grouping->finer = NULL;
    }
    if (!grouping->finer && grouping->next_part < grouping->parts) {
        /* Those who get the groups copy them, to send them or to unpack them. */
        size_t most = spill_allowance(arena_context(arena)) / 2 / bytes_of(grouping, 1);
        memset(grouping->results, 0, result_count(grouping) * sizeof *grouping->results);
        TRY((grouping->has_arrays ? list_arrays(grouping, most)
                                  : list_partitions(grouping, most, arena, groups)) &&
            record_blocks_add(arena, groups, grouping->results, result_count(grouping)));
    }
    for (size_t i = 0; i < grouping->worker_count; i++) {
        *overflowed |= grouping->workers[i].scratch.overflowed;
    }
    return !grouping->finer || grouping_next(grouping->finer, arena, groups, overflowed);
}

bool grouping_is_drained(const Grouping *grouping) {
    return grouping->next_part == grouping->parts &&
           (!grouping->finer || grouping_is_drained(grouping->finer));
}
