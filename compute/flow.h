/* Messages that travel along edges, and are combined into one for each vertex that they reach.
 *
 * With few senders a superstep pushes from them, and costs what their edges cost. With many it
 * sweeps the tiles or pulls over the receivers' rows, and exchanges the values of mirrors.
 * The edge loops are in flow_kernel.h, and are compiled once for each combiner. */
#pragma once

#include "base/threads.h"
#include "compute/checkpoint.h"
#include "compute/edge_selection.h"
#include "compute/tiles.h"

typedef union Message {
    uint64_t word;
    double real;
} Message;

typedef struct Combiner {
    Message identity; /* Combining it changes nothing; it is the same as no message. */
    Task *kernel;
} Combiner;

/* On a weighted edge, a sum's message is multiplied by the weight, and a minimum's grows by it. */
extern const Combiner COMBINE_REAL_SUM;
extern const Combiner COMBINE_REAL_MIN;
extern const Combiner COMBINE_SUM;            /* It wraps. */
extern const Combiner COMBINE_SATURATING_SUM; /* It stays at UINT64_MAX. */
extern const Combiner COMBINE_MIN;
extern const Combiner COMBINE_OR;

typedef struct Flow {
    Engine *engine;
    const Combiner *combiner;
    const void *closure; /* For a combiner of the program's own. */
    EdgeSelection selection;
    const Adjacency *sides; /* Of the edge selection. */

    /* Both by local vertex. The inbox holds the identity where nothing arrived. */
    Message *outbox;
    Message *inbox;
    Indexes receivers; /* The owned vertices at which something arrived, in no order. */

    Arena *superstep;
    PaddedIndexes *posted; /* By thread. */
    Indexes senders;
    uint64_t *reached; /* A bit for each local vertex; clear between supersteps. */
    Message *staging;
    const Tiles *tiles; /* NULL unless they have been found. */
    MirrorExchange exchange;
    bool inbox_is_full; /* The whole inbox was written, and not only the slots of the receivers. */
} Flow;

/* Collective. Fails if the projection lacks a side of the edge selection. */
MUST_CHECK Flow *flow_open(Engine *engine, const Combiner *combiner, EdgeSelection selection);

/* Collective. As flow_open, for a flow in which every vertex sends in every superstep, so that
 * nothing is posted. If it has tiles, it brings no side into memory for their sake. */
MUST_CHECK Flow *flow_open_dense(Engine *engine, const Combiner *combiner, EdgeSelection selection);

/* Local. The sum of the weights of the edges by which messages leave a vertex, or their number. */
static inline double flow_degree(const Flow *flow, VertexIndex vertex) {
    return flow->tiles ? (double)flow->tiles->degrees[vertex]
                       : edge_selection_degree(&flow->selection, flow->engine->projection, vertex);
}

/* Local. Adds what has been posted to a checkpoint's state, but not the inbox or the receivers. */
MUST_CHECK static inline bool flow_keep(Flow *flow, Checkpoint *checkpoint) {
    return CHECKPOINT_KEEP(checkpoint, flow->outbox, flow->engine->projection->owned) &&
           checkpoint_keep_lists(checkpoint, flow->posted);
}

/* Local, from any thread, at most once a superstep for each owned vertex. Not to be mixed with
 * flow_deliver_all, unless the outbox is reset. */
MUST_CHECK static inline bool flow_post(Flow *flow, int thread, VertexIndex vertex,
                                        Message message) {
    flow->outbox[vertex] = message;
    return VECTOR_PUSH(flow->engine->arena, &flow->posted[thread].list, vertex);
}

/* Local. Takes back what was posted. */
void flow_retract(Flow *flow);

/* Collective, and one superstep. Delivers what was posted, and sets the inbox and the receivers.
 * `*senders` is how many vertices of all ranks posted; if none, the program has come to rest. */
MUST_CHECK bool flow_deliver(Flow *flow, uint64_t *senders);

/* Collective, and one superstep. Delivers the outbox of every owned vertex, which the program has
 * filled. It sets the inbox, but does not list the receivers. */
MUST_CHECK bool flow_deliver_all(Flow *flow);

/* Collective. As flow_deliver_all, and then as engine_visit over the owned vertices; but each
 * stretch is visited as soon as its messages are in, while they are in the cache. The visitor
 * replaces each message in the inbox by the one that the vertex sends next, and the two boxes then
 * change places.
 */
MUST_CHECK bool flow_iterate(Flow *flow, Visitor *visitor, void *program, Reducer *reducers,
                             size_t reducer_count);
