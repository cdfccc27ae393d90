/* Deletes the edges of dropped vertices. The elements of a dropped label need no deleting
 * themselves: snapshots skip the parts of a label that the manifest does not have. */
#pragma once

#include "store/commit.h"
#include "store/vertex_set.h"

/* A callback, from any thread, with the places of the edges of one part that are being deleted. */
typedef bool EdgesDropped(void *data, const Part *part, const Rows *places);

/* Collective. Deletes the edges of the commit's base that have an end in any rank's set. `dropped`
 * may be NULL. */
MUST_CHECK bool drop_edges_at(Commit *commit, VertexSet *vertices, EdgesDropped *dropped,
                              void *data);

/* Collective. Deletes the edges at vertices whose label the commit has removed from its schema. */
MUST_CHECK bool drop_dangling_edges(Commit *commit);
