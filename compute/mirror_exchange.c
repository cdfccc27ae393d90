#include "compute/mirror_exchange.h"

#include "base/packing.h"
#include "base/threads.h"

/* Lists the mirrors that take part, and asks each peer for the same list of their originals. */
static bool list_mirrors(const Mirrors *mirrors, Arena *scratch, const uint8_t *takes_part,
                         Buffer **listed, Text **originals) {
    Buffer *named;
    TRY((*listed = buffers_open(scratch, (size_t)mirrors->ranks)) &&
        (named = buffers_open(scratch, (size_t)mirrors->ranks)));
    for (VertexIndex mirror = mirrors->owned; mirror < mirrors_locals(mirrors); mirror++) {
        VertexHandle handle = mirrors_handle(mirrors, mirror);
        VertexIndex original = handle_index(handle);
        TRY(!takes_part[mirror] ||
            (buffer_append(&(*listed)[handle_rank(handle)], &mirror, sizeof mirror) &&
             buffer_append(&named[handle_rank(handle)], &original, sizeof original)));
    }
    return cluster_exchange_buffers(scratch, named, originals);
}

static bool join_lists(Arena *arena, const Buffer *mirrors, const Text *originals,
                       bool mirrors_first, RouteList *list) {
    size_t ranks = (size_t)arena_context(arena)->ranks;
    size_t bytes = 0;
    for (size_t peer = 0; peer < ranks; peer++) {
        bytes += mirrors[peer].count + originals[peer].length;
    }
    TRY(ALLOCATE_ZEROED(arena, list->starts, 2 * ranks + 1) &&
        ALLOCATE(arena, list->vertices, bytes / sizeof(VertexIndex)));
    for (size_t i = 0; i < 2 * ranks; i++) {
        Text part = i % 2 == !mirrors_first ? buffer_text(&mirrors[i / 2]) : originals[i / 2];
        if (part.length) {
            memcpy(list->vertices + list->starts[i], part.data, part.length);
        }
        list->starts[i + 1] = list->starts[i] + part.length / sizeof(VertexIndex);
    }
    return true;
}

bool mirror_routes_plan(Engine *engine, Arena *arena, const uint8_t *receives, const uint8_t *sends,
                        MirrorRoutes *routes) {
    const Mirrors *mirrors = &engine->projection->mirrors;
    Arena *scratch;
    Buffer *receiving;
    Buffer *sending;
    Text *receivers;
    Text *senders;
    TRY((scratch = arena_child(arena)) &&
        list_mirrors(mirrors, scratch, receives, &receiving, &receivers) &&
        list_mirrors(mirrors, scratch, sends, &sending, &senders));
    TRY(join_lists(arena, receiving, senders, true, &routes->outgoing) &&
        join_lists(arena, sending, receivers, false, &routes->incoming));
    arena_close(scratch);
    return true;
}

bool mirror_exchange_open(Engine *engine, const MirrorRoutes *routes, MirrorExchange *exchange) {
    size_t end = 2 * (size_t)engine->context->ranks;
    *exchange = (MirrorExchange){routes, arena_child(engine->arena)};
    return exchange->scratch &&
           ALLOCATE_ZEROED(engine->arena, exchange->sent, routes->outgoing.starts[end]) &&
           ALLOCATE_ZEROED(engine->arena, exchange->received, routes->incoming.starts[end]);
}

enum {
    PACKED_AT_ONCE = 512
};

/* A stretch of a list, which one thread packs or unpacks. */
typedef struct Packet {
    size_t peer;
    bool of_senders;
    uint64_t begin;
    uint64_t end;
    Text bytes;
} Packet;

typedef struct Exchanging {
    const MirrorExchange *exchange;
    uint64_t *outbox;
    const uint64_t *inbox;
    VECTOR(Packet) packets;
} Exchanging;

static bool cut_packets(Exchanging *job, const RouteList *list) {
    Arena *scratch = job->exchange->scratch;
    const Context *context = arena_context(scratch);
    size_t most = context->chunk_sizes.batch_rows;
    job->packets.count = 0;
    for (size_t i = 0; i < 2 * (size_t)context->ranks; i++) {
        for (uint64_t begin = list->starts[i]; begin < list->starts[i + 1]; begin += most) {
            TRY(VECTOR_PUSH(
                scratch, &job->packets,
                (Packet){i / 2, i % 2, begin, SMALLER(begin + most, list->starts[i + 1])}));
        }
    }
    return true;
}

static bool pack(void *untyped, size_t index, int thread) {
    (void)thread;
    const Exchanging *job = untyped;
    Packet *packet = &job->packets.items[index];
    const uint64_t *words = packet->of_senders ? job->outbox : job->inbox;
    Buffer packed = {job->exchange->scratch};
    TRY(buffer_reserve(&packed, (packet->end - packet->begin + PACKED_AT_ONCE) * sizeof *words));
    for (uint64_t begin = packet->begin; begin < packet->end; begin += PACKED_AT_ONCE) {
        const VertexIndex *vertices = job->exchange->routes->outgoing.vertices + begin;
        uint64_t *last = job->exchange->sent + begin;
        uint64_t differences[PACKED_AT_ONCE];
        size_t count = SMALLER(PACKED_AT_ONCE, packet->end - begin);
        for (size_t i = 0; i < count; i++) {
            uint64_t word = words[vertices[i]];
            differences[i] = word - last[i];
            last[i] = word;
        }
        TRY(integers_pack(&packed, differences, sizeof *differences, count));
    }
    packet->bytes = buffer_text(&packed);
    return true;
}

static bool unpack(void *untyped, size_t index, int thread) {
    (void)thread;
    const Exchanging *job = untyped;
    const Packet *packet = &job->packets.items[index];
    Cursor cursor = {job->exchange->scratch, packet->bytes};
    for (uint64_t begin = packet->begin; begin < packet->end; begin += PACKED_AT_ONCE) {
        const VertexIndex *vertices = job->exchange->routes->incoming.vertices + begin;
        uint64_t *last = job->exchange->received + begin;
        uint64_t differences[PACKED_AT_ONCE];
        size_t count = SMALLER(PACKED_AT_ONCE, packet->end - begin);
        TRY(integers_unpack(&cursor, differences, sizeof *differences, count));
        for (size_t i = 0; i < count; i++) {
            last[i] += differences[i];
        }
        for (size_t i = 0; packet->of_senders && i < count; i++) {
            job->outbox[vertices[i]] = last[i];
        }
    }
    return true;
}

bool mirror_exchange_run(MirrorExchange *exchange, uint64_t *outbox, const uint64_t *inbox) {
    Arena *scratch = exchange->scratch;
    Context *context = arena_context(scratch);
    Exchanging job = {exchange, outbox, inbox};
    Buffer *outgoing;
    TRY(cut_packets(&job, &exchange->routes->outgoing) &&
        threads_run(context, job.packets.count, pack, &job));
    TRY(outgoing = buffers_open(scratch, (size_t)context->ranks));
    VECTOR_EACH(packet, &job.packets) {
        TRY(buffer_add_sized(&outgoing[packet->peer], packet->bytes));
    }

    Text *incoming;
    TRY(cluster_exchange_buffers(scratch, outgoing, &incoming) &&
        cut_packets(&job, &exchange->routes->incoming));
    VECTOR_EACH(packet, &job.packets) {
        TRY(text_take_sized(&incoming[packet->peer], &packet->bytes) ||
            cursor_fail(&(Cursor){scratch}));
    }
    TRY(threads_run(context, job.packets.count, unpack, &job));
    arena_clear(scratch);
    return true;
}
