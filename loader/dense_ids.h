/* The vertices of a load of edges alone, into an empty graph, whose ids are small natural numbers.
 *
 * Every rank learns which ids occur, at two bits for each number up to the greatest. A uuid is then
 * found by counting, with no hash table and no sort. And since sources are known as early as
 * targets, all places ascend with the ids, so that ranks can own ranges of them (ownership.h).
 *
 * Such edges need not visit the shards of their targets. So while dense ids look likely, appenders
 * send edges straight to their sources. If that turns out wrong, the load sends them back. */
#pragma once

#include "loader/load.h"

typedef struct DenseIdMap DenseIdMap;

/* Local. Whether the ids up to `greatest` are dense enough, for that many edges. */
bool dense_ids_suit(Sharding sharding, uint64_t greatest, uint64_t edges);

/* Local. Ids from 0 to `greatest`, of which none has been noted. */
MUST_CHECK DenseIdMap *dense_ids_open(Arena *arena, Commit *commit, uint64_t greatest);

/* Local, from any thread. Notes both ends of the edges. */
void dense_ids_note(DenseIdMap *ids, const Rows *edges);

/* Local, from any thread. Notes the ids whose bits are set. */
void dense_ids_note_bitmap(DenseIdMap *ids, const Words *bitmap);

/* Collective. Gives a place to each id that any rank has noted. */
MUST_CHECK bool dense_ids_settle(DenseIdMap *ids);

/* Local, from any thread. Adds the vertices of a shard to the commit. */
MUST_CHECK bool dense_ids_create(const DenseIdMap *ids, uint32_t shard, const char *label,
                                 LoadReport *report, Arena *scratch);

/* Local, from any thread. Turns both ends of the edges into uuids. */
void dense_ids_resolve(const DenseIdMap *ids, Rows *edges);
