/* Breadth-first searches from up to 64 sources at once, each a bit of one word (Then et al., 2014).
 * Everything here is collective. */
#pragma once

#include "compute/flow.h"
#include "compute/sample.h"

enum {
    BFS_SOURCES = 64
};

typedef struct MultiSourceBfs {
    Flow *flow;
    Indexes level; /* The owned vertices that some search has just reached. */

    uint64_t *seen; /* By owned vertex, a bit for each search that has reached it. */
    Indexes visited;
    PaddedIndexes *arriving;
    PaddedIndexes *visiting;
} MultiSourceBfs;

MUST_CHECK bool multi_source_bfs_open(Engine *engine, EdgeSelection selection, MultiSourceBfs *bfs);

/* Local. Adds the searches to the checkpoint's state. */
MUST_CHECK bool multi_source_bfs_keep(MultiSourceBfs *bfs, Checkpoint *checkpoint);

/* Begins searches from up to `count` sources of the sample, from number `first` on. They are the
 * first level. Earlier searches must have ended. */
MUST_CHECK bool multi_source_bfs_begin(MultiSourceBfs *bfs, const VertexSample *sample,
                                       uint64_t first, size_t count);

/* One superstep, to the next level. `*ended` if the last was empty on all ranks. */
MUST_CHECK bool multi_source_bfs_advance(MultiSourceBfs *bfs, bool *ended);

/* Local. The searches that have just reached a vertex of the level. */
static inline uint64_t multi_source_bfs_arrivals(const MultiSourceBfs *bfs, VertexIndex vertex) {
    return bfs->flow->outbox[vertex].word;
}
