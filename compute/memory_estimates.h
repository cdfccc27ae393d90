/* What the parts of the engine add to a memory estimate; see projection/memory_estimate.h. Each
 * comment names the functions whose memory is added. All are local. */
#pragma once

#include "compute/weights.h"
#include "projection/memory_estimate.h"

/* An array of words for the owned vertices, such as a result. */
static inline void estimate_words(MemoryEstimate *estimate) {
    estimate_array(estimate, estimate->sizes.owned, sizeof(uint64_t));
}

/* projection_load, for the keys of `names`. */
MUST_CHECK bool estimate_properties(MemoryEstimate *estimate, ElementKind kind,
                                    const PropertyNames *names);

/* weights_of_edges. */
MUST_CHECK bool estimate_weights(MemoryEstimate *estimate, const PropertyNames *names,
                                 Direction direction);

/* weights_of_sides. It sets the bytes of a weight. */
MUST_CHECK bool estimate_side_weights(MemoryEstimate *estimate, const PropertyNames *names,
                                      Direction direction, uint64_t *width);

/* undirected_select. It changes `*direction` as that changes the selection's. */
MUST_CHECK bool estimate_undirected(MemoryEstimate *estimate, const PropertyNames *names,
                                    Direction *direction, bool *has_view);

/* flow_open; and if `posts`, the lists of flow_post and flow_deliver. */
void estimate_flow(MemoryEstimate *estimate, bool posts);

bool estimate_has_tiles(const MemoryEstimate *estimate, Direction direction);
void estimate_tiles(MemoryEstimate *estimate, Direction direction);
void estimate_multi_source_bfs(MemoryEstimate *estimate, Direction direction);

/* joined_selection. */
void estimate_joined(MemoryEstimate *estimate, Direction direction, uint64_t weight_width);

/* view_simple. */
void estimate_simple_view(MemoryEstimate *estimate);

/* orientation_find, and a scan. */
void estimate_orientation(MemoryEstimate *estimate);

/* weighted_graph_of_projection, and the levels of coarsening_run, whose memory it releases. If it
 * `refines`, levels have a second membership, and shrink more slowly. */
void estimate_levels(MemoryEstimate *estimate, bool weighted, bool refines);

/* A sorter that is given a row for each owned vertex, with an id and as many other lanes. Returns
 * the bytes that the sorter keeps. */
uint64_t estimate_sorter(MemoryEstimate *estimate, uint64_t lanes);

/* sorted_dictionary_of_ids, and later sorted_dictionary_restore. */
void estimate_keys(MemoryEstimate *estimate);
void estimate_restored_keys(MemoryEstimate *estimate);

/* id_order_number, for all vertices. */
void estimate_id_order(MemoryEstimate *estimate);
