/* The vertices of a load of edges alone, into an empty graph, whose ids are small natural numbers.
 *
 * Every rank learns which ids occur, at two bits for each number up to the greatest. A uuid is then
 * found by counting, with no hash table and no sort. And since sources are known as early as
 * targets, all places ascend with the ids, so that ranks can own ranges of them (ownership.h). */
#pragma once

#include "loader/load.h"

typedef struct DenseIds DenseIds;

/* Collective, once all edges have arrived. `greatest` is that of their ends on this rank; see
 * Appender. Leaves `*ids` NULL if they are too sparse, or the graph has vertices. */
MUST_CHECK bool dense_ids_open(Arena *arena, Commit *commit, const Shuffle *edges,
                               uint64_t greatest, DenseIds **ids);

/* Local, from any thread. Notes both ends of the edges. */
void dense_ids_note(DenseIds *ids, const Rows *edges);

/* Collective. Gives a place to each id that any rank has noted. */
MUST_CHECK bool dense_ids_settle(DenseIds *ids);

/* Local, from any thread. Adds the vertices of a shard to the commit. */
MUST_CHECK bool dense_ids_create(const DenseIds *ids, uint32_t shard, const char *label,
                                 LoadReport *report, Arena *scratch);

/* Local, from any thread. Turns both ends of the edges into uuids. */
void dense_ids_resolve(const DenseIds *ids, Rows *edges);
