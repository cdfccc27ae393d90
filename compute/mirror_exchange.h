/* The exchange of a sweep of tiles: one word for each mirror that sends or receives in them.
 *
 * A word travels as its difference from the one before it on the same route, packed. Nothing is
 * lost, and as the values of an iteration settle they take fewer bits. */
#pragma once

#include "compute/engine.h"

/* Local vertices, for each peer in turn: first the receivers and then the senders, each ascending.
 */
typedef struct RouteList {
    uint64_t *starts; /* Two for each peer, and the end. */
    VertexIndex *vertices;
} RouteList;

/* A receiver's word goes from a mirror to its original, and a sender's the other way. */
typedef struct MirrorRoutes {
    RouteList outgoing;
    RouteList incoming;
} MirrorRoutes;

/* Collective. By local vertex, `receives` and `sends` say which mirrors take part. */
MUST_CHECK bool mirror_routes_plan(Engine *engine, Arena *arena, const uint8_t *receives,
                                   const uint8_t *sends, MirrorRoutes *routes);

typedef struct MirrorExchange {
    const MirrorRoutes *routes;
    Arena *scratch;
    uint64_t *sent; /* The last words, in the order of the routes. */
    uint64_t *received;
} MirrorExchange;

/* Local. */
MUST_CHECK bool mirror_exchange_open(Engine *engine, const MirrorRoutes *routes,
                                     MirrorExchange *exchange);

/* Collective. Copies the outbox of senders to their mirrors. The inbox of each receiver's mirror
 * goes to its owner's `received`. */
MUST_CHECK bool mirror_exchange_run(MirrorExchange *exchange, uint64_t *outbox,
                                    const uint64_t *inbox);
