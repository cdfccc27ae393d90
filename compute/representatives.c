#include "compute/representatives.h"

typedef struct CandidateProposal {
    uint64_t name;
    RepresentativeCandidate candidate;
} CandidateProposal;

/* Answers each proposal with the candidate of least key for its name. */
static bool answer_proposals(Arena *arena, const Text *incoming, Buffer *replies) {
    HashTable names = {arena};
    VECTOR(RepresentativeCandidate) winners = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (int rank = 0; rank < arena_context(arena)->ranks; rank++) {
            const CandidateProposal *each = (const CandidateProposal *)incoming[rank].data;
            for (size_t left = incoming[rank].length / sizeof *each; left--; each++) {
                uint32_t ordinal;
                TRY(hash_table_intern(&names, each->name, &ordinal));
                TRY(ordinal < winners.count || VECTOR_PUSH(arena, &winners, each->candidate));
                RepresentativeCandidate *winner = &winners.items[ordinal];
                *winner = each->candidate.key < winner->key ? each->candidate : *winner;
                TRY(pass == 0 || buffer_append(&replies[rank], winner, sizeof *winner));
            }
        }
    }
    return true;
}

bool representatives_choose(const WeightedGraph *graph, const uint64_t *names,
                            RepresentativeCandidate *candidates, size_t count) {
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
        CandidateProposal proposal = {names[i], candidates[i]};
        TRY(buffer_append(&outgoing[hash_mix(names[i]) % ranks], &proposal, sizeof proposal));
    }
    TRY(cluster_exchange_buffers(scratch, outgoing, &incoming) &&
        answer_proposals(scratch, incoming, replies) &&
        cluster_exchange_buffers(scratch, replies, &incoming));
    for (size_t i = 0; i < count; i++) {
        Text *reply = &incoming[hash_mix(names[i]) % ranks];
        memcpy(&candidates[i], reply->data, sizeof *candidates);
        *reply = text_from(*reply, sizeof *candidates);
    }
    arena_close(scratch);
    return true;
}
