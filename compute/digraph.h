/* A directed graph that is built from a stream of edges, again and again as it shrinks.
 *
 * Each rank numbers its own nodes from 0, and rows hold handles, so there are no mirrors to plan. A
 * build costs what the edges and the remaining nodes cost. Self-loops and parallel edges vanish. */
#pragma once

#include "compute/checkpoint.h"
#include "compute/mail.h"

#define NODE_GONE UINT32_MAX

typedef struct Digraph {
    Engine *engine;
    size_t count;   /* Of this rank's nodes, gone or not. */
    uint32_t *tags; /* By node: 0 at first. The caller may set them, to NODE_GONE for good. */
    Indexes nodes;  /* Those that were not gone at the last build. */
    EdgeRange *rows[SIDES]; /* By node. A row of the in side may name nodes that are gone. */
    Words ends[SIDES];
    Mail *mail;
} Digraph;

typedef struct StreamedEdge {
    VertexHandle other;
    VertexIndex node;
    uint32_t tag;
} StreamedEdge;

/* Local. */
MUST_CHECK bool digraph_open(Engine *engine, size_t count, Digraph *graph);

/* Local, from any thread. The next build has this edge, if its target has the tag by then. */
MUST_CHECK static inline bool digraph_add(const Digraph *graph, int thread, VertexHandle source,
                                          VertexHandle target, uint32_t tag) {
    StreamedEdge edge = {source, handle_index(target), tag};
    return source == target ||
           buffer_append(mail_box(graph->mail, thread, handle_rank(target)), &edge, sizeof edge);
}

/* Collective. Replaces the edges by those that were added. */
MUST_CHECK bool digraph_build(Digraph *graph);

/* Local. Adds a graph that has just been built to the checkpoint's state. */
MUST_CHECK bool digraph_keep(Digraph *graph, Checkpoint *checkpoint);

typedef struct NodeRow {
    const VertexHandle *items;
    size_t count;
} NodeRow;

static inline NodeRow digraph_row(const Digraph *graph, Side side, VertexIndex node) {
    EdgeRange row = graph->rows[side][node];
    return (NodeRow){graph->ends[side].items + row.begin, row.end - row.begin};
}
