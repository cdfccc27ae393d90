/* Which rank owns a vertex of a projection: each rank has one range of places in every shard.
 * Everything here is local. */
#pragma once

#include "partition/sharding.h"

typedef struct Ownership {
    Sharding sharding;
    int ranks;
    uint64_t *cuts;   /* For each shard, ranks + 1 places: where each range begins, and the end. */
    uint64_t *shifts; /* For each shard, a vertex's slot less its place. */
    uint64_t slots;   /* The places of all shards, numbered one after another. */
} Ownership;

/* Work that is spread evenly over the places of a shard from `first` through `last`. */
typedef struct WorkRange {
    uint32_t shard;
    uint64_t first;
    uint64_t last;
    uint64_t weight;
} WorkRange;

typedef VECTOR(WorkRange) WorkRanges;

typedef enum Scheme {
    SCHEME_HASH, /* A rank takes whole shards, and parts of its first and last. */
    /* A rank takes the same fraction of each shard. Within an import, places ascend with ids. */
    SCHEME_RANGE,
} Scheme;

/* Divides the places that `vertices` cover among the ranks, so that each gets the same weight of
 * vertices and edges. */
MUST_CHECK bool ownership_plan(Arena *arena, Sharding sharding, Scheme scheme,
                               const WorkRanges *vertices, const WorkRanges *edges,
                               Ownership *ownership);

/* Sets the shifts and slots from the cuts. */
MUST_CHECK bool ownership_number(Arena *arena, Ownership *ownership);

static inline const uint64_t *ownership_cuts(const Ownership *ownership, uint32_t shard) {
    return ownership->cuts + (size_t)shard * (size_t)(ownership->ranks + 1);
}

/* Whether the uuid lies in some rank's range. The functions below require that it does. */
static inline bool ownership_covers(const Ownership *ownership, Uuid uuid) {
    uint32_t shard = uuid_shard(ownership->sharding, uuid);
    uint64_t place = uuid_place(ownership->sharding, uuid);
    return shard < ownership->sharding.shards && place >= ownership_cuts(ownership, shard)[0] &&
           place < ownership_cuts(ownership, shard)[ownership->ranks];
}

static inline uint64_t ownership_slot(const Ownership *ownership, Uuid uuid) {
    return ownership->shifts[uuid_shard(ownership->sharding, uuid)] +
           uuid_place(ownership->sharding, uuid);
}

static inline int ownership_rank(const Ownership *ownership, Uuid uuid) {
    const uint64_t *cuts = ownership_cuts(ownership, uuid_shard(ownership->sharding, uuid));
    uint64_t place = uuid_place(ownership->sharding, uuid);
    int rank = 0;
    for (int left = ownership->ranks; left > 1; left -= left / 2) {
        rank += cuts[rank + left / 2] <= place ? left / 2 : 0;
    }
    return rank;
}
