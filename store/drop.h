/* What follows from dropping a label. Its own elements go with it, unread: snapshots pass over the
 * parts of a label that the manifest does not have. */
#pragma once

#include "store/commit.h"
#include "store/vertex_set.h"

/* Local, from any thread. Is told of the places of a part's edges that are being deleted. */
typedef bool EdgesDropped(void *data, const Part *part, const Rows *places);

/* Collective. Deletes the edges of the commit's base that have an end in any rank's set. `dropped`
 * may be NULL. */
MUST_CHECK bool drop_edges_at(Commit *commit, VertexSet *vertices, EdgesDropped *dropped,
                              void *data);

/* Collective. Deletes the edges at vertices whose label the commit has removed from its schema. */
MUST_CHECK bool drop_loose_edges(Commit *commit);
