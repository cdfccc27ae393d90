/* Reverses the records that update undirected edges, where those are stored the other way round.
 * The functions that take a shard are local, and any thread may call them.
 *
 * An edge is stored with its source, so a reversed record is in the wrong shard. Records and stored
 * edges therefore meet at the shard of their lesser end. A Bloom filter of the records' ends spares
 * most other stored edges the trip. */
#pragma once

#include "loader/load/shard.h"

typedef struct Reorienting Reorienting;

/* Local. `*reorienting` is NULL if none of the `undirected` labels has stored edges. */
MUST_CHECK bool reorienting_open(Arena *arena, const Commit *commit, const Dictionary *undirected,
                                 Spill *spill, Reorienting **reorienting);

/* Collective. Makes a filter for as many records as wait in `by_source`. */
MUST_CHECK bool reorienting_size_filter(Reorienting *reorienting, const Shuffle *by_source);

/* If their label is undirected and has stored edges, moves all records from `edges` to the shards
 * of their lesser ends. Their ends are uuids. */
MUST_CHECK bool reorienting_divert(Reorienting *reorienting, const LoadShard *shard, Arena *scratch,
                                   LabelledRows *edges);

/* Collective, once all records have been diverted. Merges the filters of all ranks. */
MUST_CHECK bool reorienting_share_filter(Reorienting *reorienting);

/* Sends the shard's stored edges that pass the filter to their lesser ends. It clears `scratch`. */
MUST_CHECK bool reorienting_send_stored(Reorienting *reorienting, const LoadShard *shard,
                                        Arena *scratch);

/* Collective. Delivers what has been diverted or sent. */
MUST_CHECK bool reorienting_deliver(Reorienting *reorienting);

/* Local. The records and stored edges that have reached a shard. */
ShardSize reorienting_bulk(const Reorienting *reorienting, uint32_t shard);

/* Orients the records that have reached the shard, and sends them to their sources. */
MUST_CHECK bool reorienting_return(Reorienting *reorienting, const LoadShard *shard, Arena *scratch,
                                   Shuffle *by_source);
