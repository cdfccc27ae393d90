/* The graph that is being exported, and its parts as batches. A rank reads the shards that it would
 * write (see shard_writer). */
#pragma once

#include "loader/export/batch.h"
#include "loader/export/vertex_ids.h"

typedef struct ExportGraph {
    const Snapshot *snapshot;
    /* If only changes are exported, the version that it is compared with; see changes.h. That is
     * the later one if what is exported is what has been removed. */
    const Snapshot *other;
    bool lists_removed;
    bool keeps_vertices; /* Unchanged vertices are read too, without properties. */

    const VertexIds *ids;
    KeyTable keys[ELEMENT_KINDS];
    bool skips_generated_edge_ids; /* Edges of a part that stores no ids are read without any. */
    Parts parts[ELEMENT_KINDS];    /* This rank's, by shard. */
} ExportGraph;

/* Local. Fills in the keys and parts of a graph that has its snapshot. */
MUST_CHECK bool export_graph_list(Arena *arena, ExportGraph *graph);

/* Local, from any thread. Adds a part to `batches`. Edges have room for the ids of their targets.
 */
MUST_CHECK bool export_graph_read(const ExportGraph *graph, const Part *part, Arena *arena,
                                  ExportBatches *batches);

/* Collective. Fills in the ids of the targets of all edges in `batches`, which lie in `arena`. */
MUST_CHECK bool export_graph_resolve(const ExportGraph *graph, Arena *arena,
                                     const ExportBatches *batches);
