/* From the uuid of an owned vertex to its index, by an array over this rank's places. Everything
 * here is local. */
#pragma once

#include "projection/projection.h"

typedef struct UuidIndex {
    Sharding sharding;
    uint64_t *shifts; /* By shard: what is added to a place to give its position. */
    uint64_t count;   /* Of positions. */
    VertexIndex *indexes;
} UuidIndex;

/* Numbers the places that the rank owns, and sets no indexes. */
MUST_CHECK bool uuid_index_number(Arena *arena, const Ownership *ownership, UuidIndex *index);

/* Numbers the places, and sets the index of each owned vertex. */
MUST_CHECK bool uuid_index_open(Arena *arena, const Projection *projection, UuidIndex *index);

static inline uint64_t uuid_index_position(const UuidIndex *index, Uuid uuid) {
    return index->shifts[uuid_shard(index->sharding, uuid)] + uuid_place(index->sharding, uuid);
}

static inline VertexIndex uuid_index_find(const UuidIndex *index, Uuid uuid) {
    return index->indexes[uuid_index_position(index, uuid)];
}
