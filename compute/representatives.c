#include "compute/representatives.h"

typedef struct Nomination {
    uint64_t name;
    Nominee nominee;
} Nomination;

/* Answers each proposal with the candidate of least key for its name. */
static bool count_nominations(Arena *arena, const Text *incoming, Buffer *replies) {
    HashTable names = {arena};
    VECTOR(Nominee) winners = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (int rank = 0; rank < arena_context(arena)->ranks; rank++) {
            const Nomination *each = (const Nomination *)incoming[rank].data;
            for (size_t left = incoming[rank].length / sizeof *each; left--; each++) {
                uint32_t ordinal;
                TRY(hash_table_intern(&names, each->name, &ordinal));
                TRY(ordinal < winners.count || VECTOR_PUSH(arena, &winners, each->nominee));
                Nominee *winner = &winners.items[ordinal];
                *winner = each->nominee.key < winner->key ? each->nominee : *winner;
                TRY(pass == 0 || buffer_append(&replies[rank], winner, sizeof *winner));
            }
        }
    }
    return true;
}

bool membership_elect(const WeightedGraph *graph, const uint64_t *names, Nominee *nominees,
                      size_t count) {
    size_t ranks = (size_t)graph->engine->context->ranks;
    if (!graph->is_spread) {
        return true;
    }
    Arena *scratch;
    Buffer *outgoing;
    Buffer *replies;
    Text *incoming;
    TRY((scratch = arena_child(graph->engine->arena)) &&
        (outgoing = buffers_open(scratch, ranks)) && (replies = buffers_open(scratch, ranks)));
    for (size_t i = 0; i < count; i++) {
        Nomination nomination = {names[i], nominees[i]};
        TRY(buffer_append(&outgoing[hash_mix(names[i]) % ranks], &nomination, sizeof nomination));
    }
    TRY(cluster_exchange_buffers(scratch, outgoing, &incoming) &&
        count_nominations(scratch, incoming, replies) &&
        cluster_exchange_buffers(scratch, replies, &incoming));
    for (size_t i = 0; i < count; i++) {
        Text *reply = &incoming[hash_mix(names[i]) % ranks];
        memcpy(&nominees[i], reply->data, sizeof *nominees);
        *reply = text_from(*reply, sizeof *nominees);
    }
    arena_close(scratch);
    return true;
}
