/* Finds the stored vertices that have some ids, by reading the ids of parts. Everything here is
 * local. */
#pragma once

#include "partition/id.h"
#include "store/snapshot.h"

typedef struct SoughtVertices {
    IdMap ids;
    const Part **parts; /* By ordinal of the id; NULL where none has been found. */
    uint64_t *places;
} SoughtVertices;

/* Once it has all its ids. */
MUST_CHECK bool sought_vertices_begin(SoughtVertices *sought);

/* From any thread. Notes those that an added part has. */
MUST_CHECK bool sought_vertices_search(const SoughtVertices *sought, const Snapshot *snapshot,
                                       const Part *part, Arena *scratch);

/* Of one that has been found. */
static inline Uuid sought_vertices_uuid(const SoughtVertices *sought, Sharding sharding,
                                        size_t ordinal) {
    return uuid_of(sharding, sought->parts[ordinal]->stored->shard, sought->places[ordinal]);
}
