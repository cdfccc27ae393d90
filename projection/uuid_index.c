#include "projection/uuid_index.h"

bool uuid_index_number(Arena *arena, const Ownership *ownership, UuidIndex *index) {
    *index = (UuidIndex){ownership->sharding};
    TRY(ALLOCATE(arena, index->shifts, ownership->sharding.shards));
    for (uint32_t shard = 0; shard < ownership->sharding.shards; shard++) {
        const uint64_t *cuts = ownership_cuts(ownership, shard) + arena_context(arena)->rank;
        index->shifts[shard] = index->count - cuts[0];
        index->count += cuts[1] - cuts[0];
    }
    return true;
}

bool uuid_index_open(Arena *arena, const Projection *projection, UuidIndex *index) {
    TRY(uuid_index_number(arena, &projection->ownership, index) &&
        ALLOCATE(arena, index->indexes, index->count));
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        index->indexes[uuid_index_position(index, projection->uuids[vertex])] = vertex;
    }
    return true;
}
