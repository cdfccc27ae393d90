/* The ids of vertices by uuid, as the ends of edges need them. A rank holds those of the shards
 * that it writes (see shard_writer), and asks for the others. */
#pragma once

#include "store/snapshot.h"

typedef struct ShardIds {
    Value *ids; /* By place; absent where there is no vertex. */
    uint64_t places;
    uint64_t *touched; /* A bit for each place that some edge ends at; NULL unless asked for. */
} ShardIds;

typedef struct VertexIds {
    Arena *arena;
    const Snapshot *snapshot;
    bool notes_touches;
    ShardIds *shards;
} VertexIds;

/* Local. With `notes_touches` it records the vertices that edges end at, so that isolated ones can
 * be told. Resolving a vertex touches it. */
MUST_CHECK VertexIds *vertex_ids_open(Arena *arena, const Snapshot *snapshot, bool notes_touches);

/* Local, as the next two, for a vertex of this rank's shards. */
static inline Value vertex_ids_get(const VertexIds *ids, Uuid uuid) {
    Sharding sharding = ids->snapshot->sharding;
    const ShardIds *shard = &ids->shards[uuid_shard(sharding, uuid)];
    uint64_t place = uuid_place(sharding, uuid);
    return place < shard->places ? shard->ids[place] : ABSENT_VALUE;
}

void vertex_ids_touch(const VertexIds *ids, Uuid uuid);
bool vertex_ids_is_touched(const VertexIds *ids, Uuid uuid);

typedef struct IdQuery {
    const Uuid *uuids;
    size_t count;
    Value *ids; /* Filled in. */
} IdQuery;

/* Collective. Answers all queries in one exchange there and back. Text lies in `arena`. */
MUST_CHECK bool vertex_ids_resolve(const VertexIds *ids, Arena *arena, const IdQuery *queries,
                                   size_t count);
