/* Edges of one label whose sources lie in one shard, in the order in which they are stored.
 * Everything is local. */
#pragma once

#include "partition/sharding.h"
#include "store/rows.h"

/* Edges in the order of source, target, id and then origin or place. */
typedef struct SortedEdges {
    const uint64_t *sources;
    const uint64_t *targets;
    const Column *ties; /* Origins or places, which order parallel edges; bare edges lack them. */
    Value *ids;         /* NULL if no edge has one. */
    uint32_t *order;
    size_t count;
} SortedEdges;

/* Sorts rows whose ends are uuids. `ties` is the facet that orders parallel edges. */
MUST_CHECK bool sorted_edges_open(Arena *scratch, Sharding sharding, const Rows *rows, Facet ties,
                                  SortedEdges *edges);

/* As sorted_edges_open, but ignoring direction: `sources` has the lesser end of each edge, and
 * those must lie in one shard. */
MUST_CHECK bool sorted_edges_open_undirected(Arena *scratch, Sharding sharding, const Rows *rows,
                                             Facet ties, SortedEdges *edges);

/* Sorts in place edges that have nothing but their ends, unless those are too wide for one word. */
MUST_CHECK bool sorted_edges_sort_bare(Arena *scratch, Sharding sharding, Rows *rows, bool *sorted);

static inline Value sorted_edges_id(const SortedEdges *edges, uint32_t row) {
    return edges->ids ? edges->ids[row] : ABSENT_VALUE;
}

uint64_t sorted_edges_tie(const SortedEdges *edges, uint32_t row);

/* Compares two ids. An absent one sorts last. */
int sorted_edges_compare_ids(Value a, Value b);

static inline int sorted_edges_compare_ends(const SortedEdges *first, uint32_t a,
                                            const SortedEdges *second, uint32_t b) {
    int order = COMPARE(first->sources[a], second->sources[b]);
    return order ? order : COMPARE(first->targets[a], second->targets[b]);
}

/* Where, in the order, the edges end that are parallel to the one at `begin`. */
size_t sorted_edges_end_of_parallel(const SortedEdges *edges, size_t begin);

/* Closes the gaps that were left in the order as NOT_FOUND. */
void sorted_edges_close_gaps(SortedEdges *edges);
