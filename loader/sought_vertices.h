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

/* Call it after all ids have been interned, and before the first search. */
MUST_CHECK bool sought_vertices_begin(SoughtVertices *sought);

/* From any thread. Notes the sought vertices that an added part holds. */
MUST_CHECK bool sought_vertices_search(const SoughtVertices *sought, const Snapshot *snapshot,
                                       const Part *part, Arena *scratch);

/* The uuid of a vertex that has been found. */
static inline Uuid sought_vertices_uuid(const SoughtVertices *sought, Sharding sharding,
                                        size_t ordinal) {
    return uuid_of(sharding, sought->parts[ordinal]->stored->shard, sought->places[ordinal]);
}
