#include "programs/plugin/message_router.h"

#include "base/compare.h"

typedef struct DirectMessage {
    uint64_t vertex;
    Message message;
} DirectMessage;

bool router_open(MessageRouter *router) {
    Engine *engine = router->engine;
    const shoal_combiner *combiner = &router->program->combiner;
    TRY(router->direct_mail = mail_open(engine->arena));
    for (Addressing addressing = BY_ID; addressing < ADDRESSINGS; addressing++) {
        router->directories[addressing] = (Directory){{{engine->arena}}};
        TRY(router->directories[addressing].mail = mail_open(engine->arena));
    }
    if (combiner->operation == SHOAL_UNCOMBINED) {
        return ALLOCATE_ZEROED(engine->arena, router->firsts, engine->projection->owned);
    }
    router->combiner = combiner_import(combiner);
    router->selection.repeated = !router->program->sparse;
    TRY(router->flow = flow_open(engine, &router->combiner, router->selection));
    router->flow->closure = combiner;
    return true;
}

bool router_keep(MessageRouter *router, Checkpoint *checkpoint) {
    const Projection *projection = router->engine->projection;
    Flow *flow = router->flow;
    if (flow) {
        return CHECKPOINT_KEEP(checkpoint, flow->inbox, mirrors_locals(&projection->mirrors)) &&
               CHECKPOINT_KEEP(checkpoint, &flow->inbox_is_full, 1) &&
               CHECKPOINT_KEEP_VECTOR(checkpoint, &flow->receivers);
    }
    return CHECKPOINT_KEEP_VECTOR(checkpoint, &router->arrived.owners) &&
           CHECKPOINT_KEEP_VECTOR(checkpoint, &router->arrived.words) &&
           CHECKPOINT_KEEP(checkpoint, router->firsts, projection->owned) &&
           CHECKPOINT_KEEP_VECTOR(checkpoint, &router->receivers);
}

static bool send_direct(const MessageRouter *router, int thread, VertexHandle to, Message message) {
    DirectMessage direct = {handle_index(to), message};
    return buffer_append(mail_box(router->direct_mail, thread, handle_rank(to)), &direct,
                         sizeof direct);
}

bool router_send_along_edges(const MessageRouter *router, int thread, VertexIndex vertex,
                             Message message) {
    const Projection *projection = router->engine->projection;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const Adjacency *rows = &edge_selection_sides(&router->selection, projection)[side];
        EdgeRange row = direction_has(router->selection.direction, side)
                            ? adjacency_row(rows, vertex)
                            : (EdgeRange){0};
        for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
            TRY(send_direct(router, thread,
                            mirrors_handle(&projection->mirrors, rows->neighbours[edge]), message));
        }
    }
    return true;
}

/* The same record takes a message to the directory and, to build that, a vertex's handle. */
bool router_send_to(const MessageRouter *router, int thread, Addressing addressing, Value address,
                    Message message) {
    address = id_normal(address);
    int rank = (int)(value_hash(address) % (uint64_t)router->engine->context->ranks);
    Buffer *box = mail_box(router->directories[addressing].mail, thread, rank);
    return value_encode(box, address) && buffer_append(box, &message, sizeof message);
}

static bool enter_vertices(MessageRouter *router, Addressing addressing) {
    const Projection *projection = router->engine->projection;
    for (VertexIndex vertex = 0; vertex < projection->owned; vertex++) {
        TRY(router_send_to(router, 0, addressing,
                           addressing == BY_ID ? projection_id(projection, vertex)
                                               : value_of_long(router->keys->of[vertex]),
                           (Message){mirrors_handle(&projection->mirrors, vertex)}));
    }
    return true;
}

static bool take_record(MessageRouter *router, Addressing addressing, Value address, Message word) {
    Directory *directory = &router->directories[addressing];
    Arena *arena = router->engine->arena;
    uint32_t ordinal;
    if (!directory->is_built) {
        return id_map_intern(&directory->addresses, address, &ordinal) &&
               VECTOR_PUSH(arena, &directory->handles, word.word);
    }
    ordinal = id_map_find(&directory->addresses, address);
    return ordinal != NOT_FOUND
               ? send_direct(router, 0, directory->handles.items[ordinal], word)
               : fail(router->engine->context, ERROR_INVALID,
                      "%s sent a message to the %s %s, which no vertex has", router->subject,
                      addressing == BY_ID ? "id" : "number", id_describe(arena, address));
}

static bool read_records(MessageRouter *router, Addressing addressing) {
    Text *incoming;
    TRY(mail_deliver(router->directories[addressing].mail, &incoming));
    for (int rank = 0; rank < router->engine->context->ranks; rank++) {
        for (Cursor cursor = {router->engine->arena, incoming[rank]}; cursor.rest.length;) {
            Value address;
            Message word;
            TRY(value_decode(&cursor, &address) && cursor_read(&cursor, &word, sizeof word) &&
                take_record(router, addressing, address, word));
        }
    }
    return true;
}

/* Builds the directory if need be, and forwards the messages that wait at it to their vertices'
 * owners. */
static bool forward(MessageRouter *router, Addressing addressing) {
    Directory *directory = &router->directories[addressing];
    if (!directory->is_built) {
        Mail *waiting = directory->mail;
        Arena *scratch;
        TRY((scratch = arena_child(router->engine->arena)) &&
            (directory->mail = mail_open(scratch)));
        TRY(enter_vertices(router, addressing) && read_records(router, addressing));
        arena_close(scratch);
        directory->mail = waiting;
        directory->is_built = true;
    }
    return read_records(router, addressing);
}

static bool take_direct(MessageRouter *router, DirectMessage direct) {
    Arena *arena = router->engine->arena;
    VertexIndex vertex = (VertexIndex)direct.vertex;
    Flow *flow = router->flow;
    if (!flow) {
        return keyed_words_add(arena, &router->arrived, vertex, direct.message);
    }
    Message former = flow->inbox[vertex];
    flow->inbox[vertex] = combiner_apply(&router->program->combiner, former, direct.message);
    return former.word != router->combiner.identity.word ||
           VECTOR_PUSH(arena, &flow->receivers, vertex);
}

static bool deliver_direct(MessageRouter *router) {
    Text *incoming;
    TRY(mail_deliver(router->direct_mail, &incoming));
    for (int rank = 0; rank < router->engine->context->ranks; rank++) {
        const DirectMessage *messages = (const DirectMessage *)incoming[rank].data;
        for (size_t i = 0; i < incoming[rank].length / sizeof *messages; i++) {
            TRY(take_direct(router, messages[i]));
        }
    }
    return true;
}

/* Removes from the receivers those that are listed twice or have no message. Both happen when
 * messages add up to the combiner's identity. */
static void filter_receivers(Flow *flow) {
    size_t kept = 0;
    VECTOR_EACH(vertex, &flow->receivers) {
        if (flow->inbox[*vertex].word != flow->combiner->identity.word &&
            !bitmap_has(flow->reached, *vertex)) {
            bitmap_set(flow->reached, *vertex);
            flow->receivers.items[kept++] = *vertex;
        }
    }
    flow->receivers.count = kept;
    VECTOR_EACH(vertex, &flow->receivers) {
        bitmap_clear(flow->reached, *vertex);
    }
}

static bool deliver_combined(MessageRouter *router, uint64_t sent) {
    uint64_t senders = 1;
    bool all = !router->program->sparse && (sent & SENT_ALONG_EDGES);
    TRY(all ? flow_deliver_all(router->flow) : flow_deliver(router->flow, &senders));
    router->engine->context->meter.supersteps += senders == 0;
    TRY(!(sent & ~SENT_ALONG_EDGES) || deliver_direct(router));
    filter_receivers(router->flow);
    return true;
}

static bool deliver_uncombined(MessageRouter *router) {
    const Indexes *owners = &router->arrived.owners;
    router->engine->context->meter.supersteps++;
    router->arrived.owners.count = router->arrived.words.count = router->receivers.count = 0;
    TRY(deliver_direct(router) && keyed_words_sort(router->engine->arena, &router->arrived, false));
    for (uint32_t i = 0; i < owners->count; i++) {
        if (i == 0 || owners->items[i] != owners->items[i - 1]) {
            router->firsts[owners->items[i]] = i;
            TRY(VECTOR_PUSH(router->engine->arena, &router->receivers, owners->items[i]));
        }
    }
    return true;
}

bool router_deliver(MessageRouter *router, uint64_t sent) {
    for (Addressing addressing = BY_ID; addressing < ADDRESSINGS; addressing++) {
        TRY(!(sent >> addressing & 1) || forward(router, addressing));
    }
    return router->flow ? deliver_combined(router, sent) : deliver_uncombined(router);
}

const Message *router_arrived(const MessageRouter *router, VertexIndex vertex, size_t *count) {
    if (router->flow) {
        *count = router->flow->inbox[vertex].word != router->combiner.identity.word;
        return &router->flow->inbox[vertex];
    }
    const Indexes *owners = &router->arrived.owners;
    size_t first = router->firsts[vertex];
    for (*count = 0; first + *count < owners->count && owners->items[first + *count] == vertex;) {
        ++*count;
    }
    return *count ? (const Message *)router->arrived.words.items + first : NULL;
}
