/* Routes the messages of a user's program. Combined ones that follow edges go through a flow, and
 * the others are mailed one by one to the receiver's owner. Those to an id or a number first go to
 * a directory, which is spread over the ranks by hash and built when the first is sent. */
#pragma once

#include "compute/mail.h"
#include "compute/sorted_dictionary.h"
#include "programs/plugin/keyed_words.h"
#include "programs/plugin/words.h"

typedef struct Directory {
    IdMap addresses;
    Words handles;
    Mail *mail;
    bool is_built;
} Directory;

typedef enum Addressing {
    BY_ID,
    BY_NUMBER,
    ADDRESSINGS,
} Addressing;

/* Which ways messages have been sent in a superstep: a bit for each addressing, and this. */
enum {
    SENT_ALONG_EDGES = 1 << ADDRESSINGS
};

typedef struct MessageRouter {
    Engine *engine;
    const shoal_program *program;
    const char *subject;
    const SortedDictionary *keys;
    EdgeSelection selection;

    Combiner combiner;
    Flow *flow; /* NULL without a combiner. */
    Mail *direct_mail;
    Directory directories[ADDRESSINGS];

    /* Without a combiner. */
    KeyedWords arrived;
    uint32_t *firsts; /* By owned vertex, where its words begin, if it has any. */
    Indexes receivers;
} MessageRouter;

/* Collective. Completes a router whose fields up to the edge selection are set. Its address must
 * not change afterwards. */
MUST_CHECK bool router_open(MessageRouter *router);

/* Local. Adds the messages that have arrived to the checkpoint's state. */
MUST_CHECK bool router_keep(MessageRouter *router, Checkpoint *checkpoint);

/* Local, from any thread. Sends along each edge of a vertex, for a program without a combiner. */
MUST_CHECK bool router_send_along_edges(const MessageRouter *router, int thread, VertexIndex vertex,
                                        Message message);

/* Local, from any thread. Sends to the vertex with that id or number. */
MUST_CHECK bool router_send_to(const MessageRouter *router, int thread, Addressing addressing,
                               Value address, Message message);

/* Collective, and one superstep. `sent` is the same on all ranks. */
MUST_CHECK bool router_deliver(MessageRouter *router, uint64_t sent);

/* Local. The vertices at which something has arrived, if the program is sparse. */
static inline const Indexes *router_receivers(const MessageRouter *router) {
    return router->flow ? &router->flow->receivers : &router->receivers;
}

/* Local. What has arrived at an owned vertex. */
const Message *router_arrived(const MessageRouter *router, VertexIndex vertex, size_t *count);
