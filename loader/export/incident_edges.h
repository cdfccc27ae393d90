/* The edges around each vertex of a shard, for a format that lists them with the vertex. An edge
 * is stored with its source, so a copy has to travel to its target first. */
#pragma once

#include "loader/export/graph.h"
#include "store/shuffle.h"

typedef struct EdgeRow {
    uint32_t batch;
    uint32_t row;
} EdgeRow;

/* The edges that have one end at one vertex, in the order of their labels. */
typedef struct EdgeRows {
    const ExportBatch *batches;
    const EdgeRow *items;
    size_t count;
} EdgeRows;

/* The edges that have one end in a shard, indexed by the place of that end. */
typedef struct EdgesByVertex {
    ExportBatches batches;
    uint64_t *starts; /* By place. */
    EdgeRow *edge_rows;
} EdgesByVertex;

typedef struct IncidentEdges {
    uint32_t shard;
    EdgesByVertex at[EDGE_ENDS]; /* By the end that lies here. */
} IncidentEdges;

/* Collective. How many shards, counted from any multiple of the number of ranks, can receive their
 * in-edges at once. Fewer than all if memory is short: then the edges are read several times. */
MUST_CHECK bool incident_edges_plan(const ExportGraph *graph, Context *context, uint32_t *shards);

/* Collective. Delivers their in-edges to the shards from `first` up to `end`. */
MUST_CHECK bool incident_edges_deliver(const ExportGraph *graph, Arena *arena, Shuffle *shuffle,
                                       uint32_t first, uint32_t end);

/* Local, from any thread. Reads the out-edges of `incident->shard`, and takes its in-edges. */
MUST_CHECK bool incident_edges_read(const ExportGraph *graph, Shuffle *shuffle, Arena *arena,
                                    IncidentEdges *incident);

EdgeRows incident_edges_at(const IncidentEdges *incident, EdgeEnd end, uint64_t place);
