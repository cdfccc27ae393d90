/* Finds the stored elements that the records of a deletion name. For deletion.c alone. */
#pragma once

#include "loader/deletion.h"
#include "store/vertex_set.h"

/* A property that is to be removed. */
typedef struct PropertyRemoval {
    const Part *part;
    uint64_t place;
    const char *key;
} PropertyRemoval;

/* What is to be deleted, of one kind of element in one shard. */
typedef struct ShardDeletions {
    uint64_t *places; /* A bit for each place to delete; NULL if there are none. */
    VECTOR(PropertyRemoval) removals;
} ShardDeletions;

typedef struct Deletion {
    Load *load;
    Commit *commit;
    const Snapshot *base;
    Arena *arena;
    ShardDeletions *marked[ELEMENT_KINDS]; /* By shard. */
    VertexSet vertices;
    Shuffle *by_source;
    Shuffle *reversed; /* NULL unless some label is undirected. */
    const LoadReport *report;
    DeletionCounts counts;
} Deletion;

/* Adds to a counter, from any thread. */
static inline void deletion_count(uint64_t *counter, uint64_t number) {
    __atomic_fetch_add(counter, number, __ATOMIC_RELAXED);
}

/* Collective. Fills in `marked`. */
MUST_CHECK bool deletion_find(Deletion *deletion);
