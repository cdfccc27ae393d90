/* The output of a grouping: the workers' partial groups are merged, and listed a portion at a
 * time. */
#include "compute/vector/grouping_state.h"

#include "base/bitmap.h"
#include "base/budget.h"
#include "base/hash_table.h"
#include "base/spill.h"
#include "base/threads.h"

/* Lists the keys in the union of all workers' bitmaps, for a range of words that is counted from
 * `next_part`. */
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

/* Reads the groups that one grouping has spilled into another grouping, or into a worker's
 * array. */
typedef struct SpillReading {
    const Spill *spill;
    const SpillExtent *extents;
    Grouping *into;
    /* Optional: the worker whose array gets all groups. Extents must then be read one at a time. */
    GroupWorker *with_array;
} SpillReading;

static bool read_extent(void *job, size_t index, int thread) {
    const SpillReading *reading = job;
    SpillExtent extent = reading->extents[index];
    Arena *scratch;
    Code *words;
    TRY((scratch = arena_child(reading->into->arena)) &&
        ALLOCATE(scratch, words, extent.size / sizeof(Code)) &&
        spill_read(reading->spill, extent, words));
    RecordBlock block = {words, extent.size / bytes_of(reading->into, 1)};
    if (reading->with_array) {
        grouping_add_block_to_array(reading->into, reading->with_array, block);
    } else {
        TRY(grouping_add_block(reading->into, block, (size_t)thread));
    }
    arena_close(scratch);
    return true;
}

static bool finish_arrays(Grouping *grouping, GroupWorker *with_array) {
    for (size_t i = 0; i < grouping->worker_count; i++) {
        if (!grouping->workers[i].array) {
            grouping_add_worker_to_array(grouping, &grouping->workers[i], with_array);
        }
    }
    for (size_t partition = 0; grouping->spilled && partition < PARTITIONS; partition++) {
        SpillReading reading = {grouping->spill, grouping->spilled[partition].items, grouping,
                                with_array};
        for (size_t i = 0; i < grouping->spilled[partition].count; i++) {
            TRY(read_extent(&reading, i, 0));
        }
    }
    grouping->has_arrays = true;
    grouping->parts = state_width(grouping) ? grouping->layout.key_range : grouping->array_words;
    return true;
}

/* Lists the next stretch of the arrays, chosen to hold about `most` groups at the most. */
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

/* Flushes a worker's table. If anything has spilled, all partitions are spilled, to leave the
 * memory to the merge. */
static bool flush_worker(void *job, size_t index, int thread) {
    (void)thread;
    Grouping *grouping = job;
    GroupWorker *worker = &grouping->workers[index];
    TRY(grouping_flush_table(grouping, worker, grouping->parts > 1 ? PARTITION_BITS : 0) &&
        (!grouping->spilled || grouping_spill_partitions(grouping, worker)));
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

/* Counts a partition's records, both in memory and in the spill file. */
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

/* Reads a spilled partition back into the first worker's buffer for it. */
static bool read_spilled_partition(const Grouping *grouping, size_t partition) {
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
    TRY(!grouping->spilled || read_spilled_partition(grouping, partition));
    if (!grouping->merged) {
        return true;
    }
    TRY(grouping_merge_partition(grouping, &grouping->workers[thread], grouping->workers,
                                 grouping->worker_count, partition, &grouping->results[index]));
    for (size_t i = 0; i < grouping->worker_count; i++) {
        release_partition(&grouping->workers[i], partition);
    }
    return true;
}

/* Splits the next partition, which is too large to merge, by a grouping with another hash seed. */
static bool repartition(Grouping *grouping) {
    const SpillExtents *extents = &grouping->spilled[grouping->next_part++];
    GroupLayout layout = grouping->layout;
    layout.key_range = UINT64_MAX;
    layout.seed = hash_combine(layout.seed, 0);
    return (grouping->finer = grouping_open(grouping->arena, layout)) &&
           threads_run(arena_context(grouping->arena), extents->count, read_extent,
                       &(SpillReading){grouping->spill, extents->items, grouping->finer}) &&
           grouping_finish(grouping->finer, grouping->merged);
}

/* Lists the next partitions, with about `most` records in all. Each thread merges one partition at
 * a time, in a table of up to four times its size. */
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
        /* Half of the allowance is left to the caller, who copies the groups to send or unpack
         * them. */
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
