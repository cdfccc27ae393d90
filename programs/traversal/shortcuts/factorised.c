#include "programs/traversal/shortcuts/factorised.h"

#include "base/threads.h"

enum {
    STRETCH_BATCHES = 32,    /* A stretch has the edges of so many batches, or a little more. */
    ROUND_STRETCHES = 8,     /* For each thread, where each edge may become a row. */
    BYTES_PER_BORROWED = 64, /* At its worst: on both ranks, and as a stranger. */
};

typedef struct Round {
    const Factorised *hop;
    RemoteAdjacency *lists;
    OperatorState *enduring; /* Its state is the marks of each thread. */
    VECTOR(EdgeRange) stretches;
    Batches outputs;
} Round;

uint64_t factorised_quota(const OperatorState *run) {
    const Context *context = run->context;
    uint64_t share = run->graph->projection->totals[KIND_EDGE] / (uint64_t)context->ranks / 4;
    uint64_t wanted =
        LARGER(share, context->chunk_sizes.batch_rows * context->chunk_sizes.batch_rows / 4);
    return SMALLER(wanted, context->budget.limit / 4 / BYTES_PER_BORROWED);
}

/* The end of the rows that must stay with the one at `begin`, and the edges that they borrow. */
static size_t group_end(const Round *round, size_t begin, uint64_t *borrowed) {
    const Factorised *hop = round->hop;
    size_t end = begin;
    *borrowed = 0;
    do {
        *borrowed += remote_adjacency_is_remote(round->lists, end)
                         ? remote_adjacency_degree(round->lists, end)
                         : 0;
        end++;
    } while (hop->spared && end < hop->vertices.count && hop->anchors[end] == hop->anchors[begin]);
    return end;
}

/* Adds a stretch from `*row` on, unless it would be empty. It ends before rows that are spared. */
static bool add_stretch(Round *round, size_t *row) {
    const Factorised *hop = round->hop;
    uint64_t quota = factorised_quota(hop->run);
    uint64_t wanted = hop->run->context->chunk_sizes.batch_rows * STRETCH_BATCHES;
    EdgeRange stretch = {*row, *row};
    for (uint64_t edges = 0; stretch.end == *row && *row < hop->vertices.count && edges < wanted;) {
        uint64_t borrowed;
        size_t end = group_end(round, *row, &borrowed);
        bool spared = hop->spared && borrowed > quota;
        for (; *row < end; ++*row) {
            TRY(spared ? VECTOR_PUSH(hop->run->arena, hop->spared, (uint32_t)*row)
                       : remote_adjacency_choose(round->lists, *row));
            edges += remote_adjacency_degree(round->lists, *row) + 1;
        }
        stretch.end = spared ? stretch.end : end;
    }
    return stretch.begin == stretch.end ||
           VECTOR_PUSH(round->lists->arena, &round->stretches, stretch);
}

static bool visit_stretch(void *job, size_t index, int thread) {
    const Round *round = job;
    Marks *marks = &((Marks *)round->enduring->state)[thread];
    size_t bound = remote_adjacency_bound(round->lists);
    if (marks->words.count < bound) {
        size_t lacking = bound - marks->words.count;
        TRY(VECTOR_RESERVE(round->enduring->arena, &marks->words, lacking));
        memset(marks->words.items + marks->words.count, 0, lacking * sizeof *marks->words.items);
        marks->words.count = bound;
    }
    EdgeRange rows = round->stretches.items[index];
    return round->hop->visit(
        (Stretch){round->hop, round->lists, rows.begin, rows.end, marks, round->lists->arena},
        &round->outputs.items[index]);
}

static bool run_round(Round *round) {
    OperatorState *run = round->hop->run;
    round->outputs.count = 0;
    TRY(VECTOR_RESERVE(round->lists->arena, &round->outputs, round->stretches.count));
    TRY(remote_adjacency_fetch(round->lists) &&
        threads_run(run->context, round->stretches.count, visit_stretch, round));
    remote_adjacency_release(round->lists);

    Arena *scratch;
    Batches wave = {0};
    TRY(scratch = arena_child(run->arena));
    for (size_t i = 0; i < round->stretches.count; i++) {
        arena_move(round->outputs.items[i]->arena, scratch);
        TRY(batch_cut(scratch, round->outputs.items[i], scratch, &wave));
    }
    TRY(run_emit(run, &wave));
    arena_close(scratch);
    return true;
}

bool factorised_run(const Factorised *hop) {
    OperatorState *run = hop->run;
    size_t threads = (size_t)run->context->threads;
    Round round = {hop};
    TRY(round.enduring = run_enduring(run));
    TRY(round.enduring->state ||
        (round.enduring->state = arena_zeroed(round.enduring->arena, threads, sizeof(Marks))));
    TRY(round.lists = remote_adjacency_open(run->arena, run->graph->projection, hop->selection,
                                            hop->vertices));

    size_t most = run->op->live & LANE(LANE_OBJECT) ? threads * ROUND_STRETCHES : SIZE_MAX;
    for (size_t row = 0; run_outlook(run).wanted;) {
        round.stretches.count = 0;
        while (row < hop->vertices.count && round.stretches.count < most &&
               round.lists->volume <= factorised_quota(run)) {
            TRY(add_stretch(&round, &row));
        }
        Reducer any = {REDUCE_OR, .word = round.stretches.count};
        TRY(cluster_reduce(run->context, &any, 1));
        if (!any.word) {
            break;
        }
        TRY(run_round(&round));
    }
    arena_close(round.lists->arena);
    return true;
}
