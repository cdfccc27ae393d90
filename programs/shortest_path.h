/* All shortest paths from some vertices to others, for Gremlin's shortestPath().
 *
 * A search starts at a root and ends at goals. For one root at a time, distances spread until no
 * goal can come nearer. Paths are then traced from the goals back to the root, deepest first and a
 * batch at a time, so the first of very many comes at once. The roots are the sources or, where
 * hops are counted and they are fewer, the targets. A root costs what the vertices around it cost,
 * never a scan of the graph. */
#pragma once

#include "compute/links.h"

/* A vertex of a path. */
typedef struct Stop {
    VertexHandle vertex;
    EdgeMark mark; /* Of the edge from the stop before, as that sees it; only with `names_edges`. */
} Stop;

/* From the source to the target. No vertex comes twice. */
typedef struct FoundPath {
    const Stop *stops;
    size_t count;
} FoundPath;

typedef struct ShortestPaths {
    EdgeSelection
        selection; /* Both sides are in memory, with weights that are not negative or with none. */
    const EdgeMark *marks[SIDES]; /* If the edge selection has a view. */
    bool names_edges;             /* Otherwise parallel edges make one path. */
    double farthest;

    const uint64_t *sources; /* A bit for each owned vertex. */
    const uint64_t *targets;

    /* Collective. Takes paths whose sources this rank owns, and may say that they are enough. */
    bool (*report)(void *closure, const FoundPath *paths, size_t count, bool *enough);
    void *closure;
} ShortestPaths;

/* Collective. */
MUST_CHECK bool shortest_paths_run(Engine *engine, const ShortestPaths *program);
