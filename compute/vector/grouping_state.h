/* What grouping.c, which adds rows, shares with grouping_output.c, which lists the groups. */
#pragma once

#include "base/spill.h"
#include "compute/vector/grouping.h"

enum {
    PARTITIONS = 1 << PARTITION_BITS
};

typedef struct GroupWorker {
    GroupTable table;
    RecordBuffer *partitions; /* NULL until the table is first flushed. */
    size_t merged_counts[PARTITIONS];
    /* States indexed by key, or a bitmap of keys if there is no state. Once a worker has an array,
     * it uses neither its table nor its partitions. */
    uint64_t *array;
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

    /* The rest is set once the input has ended. Output goes by parts: partitions or, with
     * `has_arrays`, the keys of the arrays or the words of the bitmaps. */
    bool merged;
    bool has_arrays;
    size_t next_part;
    size_t parts;
    RecordBuffer *results;
    /* NULL, or a grouping of the partition before `next_part`, which was too large to merge. */
    Grouping *finer;
};

static inline size_t state_width(const Grouping *grouping) {
    return grouping->width - grouping->layout.key_width;
}

static inline size_t bytes_of(const Grouping *grouping, size_t groups) {
    return groups * grouping->width * sizeof(Code);
}

/* Adds a block of groups through one worker. */
MUST_CHECK bool grouping_add_block(Grouping *grouping, RecordBlock block, size_t worker);

/* Aggregates one partition of `count` workers into `result`, which may be one of the inputs. */
MUST_CHECK bool grouping_merge_partition(const Grouping *grouping, GroupWorker *merger,
                                         GroupWorker *workers, size_t count, size_t partition,
                                         RecordBuffer *result);

/* Empties a worker's table into its partitions, of which it uses the first `1 << bits`. */
MUST_CHECK bool grouping_flush_table(const Grouping *grouping, GroupWorker *worker, int bits);

/* Writes a worker's partitions to the spill file and clears them. They keep their memory. */
MUST_CHECK bool grouping_spill_partitions(Grouping *grouping, GroupWorker *worker);

/* Adds a block of groups to the array of `into`. */
void grouping_add_block_to_array(const Grouping *grouping, GroupWorker *into, RecordBlock block);

/* Adds the hash table and the partitions of `from` to the array of `into`. */
void grouping_add_worker_to_array(const Grouping *grouping, GroupWorker *from, GroupWorker *into);
