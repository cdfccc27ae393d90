#include "compute/remote.h"

#include "base/packing.h"

/* The distinct handles of this rank, by owner, and those of all ranks that name items here. */
typedef struct Requests {
    Arena *arena;
    uint32_t *places; /* For each handle, among the distinct ones. */
    uint64_t *sent_starts;
    uint64_t *received_starts;
    size_t sent;
    Indexes received;
} Requests;

/* Lists each distinct handle for its owner, and leaves in `places` each handle's place in that
 * list. */
static bool sort_by_owner(Requests *requests, Handles handles, Buffer *outgoing) {
    HashTable distinct = {requests->arena};
    Indexes places = {0};
    for (size_t i = 0; i < handles.count; i++) {
        uint32_t ordinal;
        TRY(hash_table_intern(&distinct, handles.items[i], &ordinal));
        if (ordinal >= places.count) {
            Buffer *box = &outgoing[handle_rank(handles.items[i])];
            VertexIndex index = handle_index(handles.items[i]);
            TRY(VECTOR_PUSH(requests->arena, &places, (uint32_t)(box->count / sizeof index)));
            TRY(buffer_append(box, &index, sizeof index));
        }
        requests->places[i] = places.items[ordinal];
    }
    requests->sent = places.count;
    hash_table_release(&distinct);
    return true;
}

static bool request(Engine *engine, Handles handles, Requests *requests) {
    size_t ranks = (size_t)engine->context->ranks;
    Arena *arena;
    Buffer *outgoing;
    Text *incoming;
    TRY((arena = arena_child(engine->arena)) && (outgoing = buffers_open(arena, ranks)));
    *requests = (Requests){arena};
    TRY(ALLOCATE(arena, requests->places, handles.count) &&
        ALLOCATE_ZEROED(arena, requests->sent_starts, ranks + 1) &&
        ALLOCATE_ZEROED(arena, requests->received_starts, ranks + 1));
    TRY(sort_by_owner(requests, handles, outgoing));
    TRY(cluster_exchange_buffers(arena, outgoing, &incoming));
    engine->context->meter.supersteps++;

    Buffer received = {arena};
    TRY(buffer_reserve(&received, 1) && received.items);
    for (size_t rank = 0; rank < ranks; rank++) {
        TRY(buffer_add_text(&received, incoming[rank]));
        requests->received_starts[rank + 1] = received.count / sizeof(VertexIndex);
        requests->sent_starts[rank + 1] =
            requests->sent_starts[rank] + outgoing[rank].count / sizeof(VertexIndex);
    }
    requests->received = (Indexes){(VertexIndex *)received.items, requests->received_starts[ranks]};
    for (size_t i = 0; i < handles.count; i++) {
        requests->places[i] += (uint32_t)requests->sent_starts[handle_rank(handles.items[i])];
    }
    return true;
}

/* Answers each request with a word, and ends the requests. */

bool remote_read(Engine *engine, const int64_t *words, Handles handles, int64_t *found) {
    Requests requests;
    int64_t *replies;
    int64_t *answers;
    TRY(request(engine, handles, &requests) &&
        ALLOCATE(requests.arena, replies, requests.received.count) &&
        ALLOCATE(requests.arena, answers, requests.sent));
    for (size_t i = 0; i < requests.received.count; i++) {
        replies[i] = words[requests.received.items[i]];
    }
    TRY(cluster_transfer(engine->context, sizeof *replies, replies, requests.received_starts,
                         answers, requests.sent_starts));
    for (size_t i = 0; i < handles.count; i++) {
        found[i] = answers[requests.places[i]];
    }
    arena_close(requests.arena);
    return true;
}

bool remote_lower(Engine *engine, int64_t *words, Handles handles, const int64_t *offers) {
    Requests requests;
    int64_t *least;
    int64_t *arrived;
    TRY(request(engine, handles, &requests));
    TRY(ALLOCATE(requests.arena, least, requests.sent) &&
        ALLOCATE(requests.arena, arrived, requests.received.count));
    for (size_t i = 0; i < requests.sent; i++) {
        least[i] = INT64_MAX;
    }
    for (size_t i = 0; i < handles.count; i++) {
        least[requests.places[i]] = SMALLER(least[requests.places[i]], offers[i]);
    }
    TRY(cluster_transfer(engine->context, sizeof *words, least, requests.sent_starts, arrived,
                         requests.received_starts));
    for (size_t i = 0; i < requests.received.count; i++) {
        int64_t *word = &words[requests.received.items[i]];
        *word = SMALLER(*word, arrived[i]);
    }
    arena_close(requests.arena);
    return true;
}

bool remote_values(Engine *engine, const Column *column, Handles handles, Column *found) {
    int ranks = engine->context->ranks;
    Requests requests;
    Buffer *replies;
    TRY(request(engine, handles, &requests) &&
        (replies = buffers_open(requests.arena, (size_t)ranks)));
    for (int rank = 0; rank < ranks; rank++) {
        uint64_t begin = requests.received_starts[rank];
        uint64_t count = requests.received_starts[rank + 1] - begin;
        Column reply = column_empty(requests.arena);
        TRY(column ? column_gather(&reply, column, requests.received.items + begin, count)
                   : column_pad(&reply, count));
        TRY(column_pack(&replies[rank], &reply));
        column_release(&reply);
    }

    Text *incoming;
    Column answers = column_empty(requests.arena);
    TRY(cluster_exchange_buffers(requests.arena, replies, &incoming));
    for (int rank = 0; rank < ranks; rank++) {
        TRY(column_unpack(&(Cursor){requests.arena, incoming[rank]}, &answers));
    }
    TRY(column_gather(found, &answers, requests.places, handles.count));
    arena_close(requests.arena);
    return true;
}
