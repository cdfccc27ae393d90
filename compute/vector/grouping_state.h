/* What grouping.c, which adds rows, shares with grouping_output.c, which lists the groups. */
#pragma once

#include "base/spill.h"
#include "compute/vector/grouping.h"

enum {
    PARTITIONS = 1 << PARTITION_BITS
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

static inline size_t state_width(const Grouping *grouping) {
    return grouping->width - grouping->layout.key_width;
}

static inline size_t bytes_of(const Grouping *grouping, size_t groups) {
    return groups * grouping->width * sizeof(Code);
}

/* Adds groups, as one worker. */
MUST_CHECK bool grouping_add_block(Grouping *grouping, RecordBlock block, size_t worker);

/* Aggregates one partition of some workers into `result`, which may be one of them. */
MUST_CHECK bool grouping_merge_partition(const Grouping *grouping, GroupWorker *merger,
                                         GroupWorker *workers, size_t count, size_t partition,
                                         RecordBuffer *result);

/* Empties a worker's table into its partitions, of which it uses the first `1 << bits`. */
MUST_CHECK bool grouping_flush_table(const Grouping *grouping, GroupWorker *worker, int bits);

/* Empties a worker's partitions into the file. They keep their memory. */
MUST_CHECK bool grouping_spill_partitions(Grouping *grouping, GroupWorker *worker);

/* Adds groups to the array of a worker. */
void grouping_pour_block(const Grouping *grouping, GroupWorker *into, RecordBlock block);

/* Adds all that a worker has hashed to the array of a worker. */
void grouping_pour(const Grouping *grouping, GroupWorker *from, GroupWorker *into);
