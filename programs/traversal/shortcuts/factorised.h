/* Hops whose results stay slices of adjacency lists. Rows that have the same anchor lie together on
 * one rank, which borrows the lists of their vertices, and visitors read those in place. */
#pragma once

#include "compute/remote_adjacency.h"
#include "programs/traversal/operators/hop.h"

/* A word for each index that a slice may hold, for one thread. They begin as zeros, and last as
 * long as the statement. */
typedef struct Marks {
    Indexes words;
    uint32_t stamp;
    char padding[100];
} Marks;

/* Some rows, for one thread. */
typedef struct Stretch {
    const struct Factorised *hop;
    const RemoteAdjacency *lists;
    size_t begin;
    size_t end;
    Marks *marks;
    Arena *arena; /* The parent of the batch that comes of them. */
} Stretch;

typedef bool StretchVisitor(Stretch stretch, Batch **output);

typedef struct Factorised {
    OperatorState *run;
    EdgeSelection selection;
    Handles vertices;        /* One for each row. */
    const uint64_t *anchors; /* Likewise; they ascend. */
    StretchVisitor *visit;
    const void *closure;

    /* If set, no stretch ends amid the rows of an anchor, and those of an anchor that would borrow
     * too much are listed here instead, in the run's arena. */
    Indexes *spared;
} Factorised;

/* Collective. Visits all rows, and emits what comes of them. */
MUST_CHECK bool factorised_run(const Factorised *hop);

/* Local. How many edges or rows may wait on this rank at once. */
uint64_t factorised_quota(const OperatorState *run);
