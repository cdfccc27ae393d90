/* Stores pairs of projected vertices as edges, in place of their label's edges among those
 * vertices. Vertices are found by their ids, so the projection may be older than the graph. */
#pragma once

#include "loader/load.h"
#include "projection/projection.h"

typedef struct EdgeTarget {
    const char *label;
    const char *key; /* Of the pairs' values; NULL to store none. */
} EdgeTarget;

/* Local. Fails if pairs with values of `type` could not be written in the version of `manifest`. */
MUST_CHECK bool write_back_edges_check(const Projection *projection, const Manifest *manifest,
                                       EdgeTarget target, ValueType type);

typedef struct EdgeWriteBack {
    Commit *commit;
    EdgeTarget target;
    LoadReport *report;
    Load *load;
    uint64_t offered; /* Pairs that this rank has added. */

    /* Over all ranks, once it is finished. */
    uint64_t removed;
    uint64_t written;
    uint64_t left_out; /* Pairs with an end that is no longer in the graph. */
} EdgeWriteBack;

/* Collective. Deletes the label's edges among the projected vertices, and begins a load. */
MUST_CHECK bool write_back_edges_begin(Commit *commit, Projection *projection, EdgeTarget target,
                                       EdgeWriteBack *writing);

typedef struct IdPairs {
    const Value *from; /* Ids. */
    const Value *to;
    const Value *values;
    size_t count;
} IdPairs;

/* Collective. */
MUST_CHECK bool write_back_edges_add(EdgeWriteBack *writing, IdPairs pairs);

/* Collective. The caller then finishes the commit. */
MUST_CHECK bool write_back_edges_finish(EdgeWriteBack *writing);
