/* Turns the records that update undirected edges the way round that those are stored. For load.c
 * alone. The functions that take a shard are local, and any thread may call them.
 *
 * An edge lies with its source, so a record that comes the other way round is in the wrong shard.
 * Records and stored edges therefore meet at the shard of their lesser end. A filter of the
 * records' ends keeps at home most stored edges that no record is about. */
#pragma once

#include "loader/load/shard.h"

typedef struct Reorienting Reorienting;

/* Local. It is NULL if none of the `undirected` labels has stored edges. */
MUST_CHECK bool reorienting_open(Arena *arena, const Commit *commit, const Dictionary *undirected,
                                 Spill *spill, Reorienting **reorienting);

/* Collective. Makes a filter for as many records as wait in `by_source`. */
MUST_CHECK bool reorienting_size_filter(Reorienting *reorienting, const Shuffle *by_source);

/* Takes all the records out of `edges` if they have such a label. Their ends are uuids. */
MUST_CHECK bool reorienting_divert(Reorienting *reorienting, const LoadShard *shard, Arena *scratch,
                                   LabelledRows *edges);

/* Collective, once all records have been diverted. */
MUST_CHECK bool reorienting_share_filter(Reorienting *reorienting);

/* It clears `scratch`. */
MUST_CHECK bool reorienting_send_stored(Reorienting *reorienting, const LoadShard *shard,
                                        Arena *scratch);

/* Collective. Delivers what has been diverted or sent. */
MUST_CHECK bool reorienting_deliver(Reorienting *reorienting);

/* Local. The records and stored edges that have reached a shard. */
ShardBulk reorienting_bulk(const Reorienting *reorienting, uint32_t shard);

/* Orients the records that have reached the shard, and sends them to their sources. */
MUST_CHECK bool reorienting_return(Reorienting *reorienting, const LoadShard *shard, Arena *scratch,
                                   Shuffle *by_source);
