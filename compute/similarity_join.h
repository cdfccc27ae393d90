/* A top-k similarity join: for each of some vertices, the most similar others on all ranks. */
#pragma once

#include "compute/id_order.h"
#include "compute/row_wave.h"
#include "compute/similar_sets.h"

/* Collective. The pairs of the `sources`, or of all vertices if that is NULL: by the source's id,
 * then by falling score, and then by id. */
MUST_CHECK bool similarity_join_open(Engine *engine, const SimilarSets *similar,
                                     const Indexes *sources, RowStream *stream);

/* Local. */
void estimate_similarity_join(MemoryEstimate *estimate, uint64_t top_k);
