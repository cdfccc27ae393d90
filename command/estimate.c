#include "command/estimate.h"

#include "base/budget.h"
#include "base/cluster.h"
#include "compute/checkpoint_files.h"

#include <stdio.h>

typedef struct RankEstimate {
    uint64_t vertices;
    uint64_t out_edges;
    uint64_t in_edges;
    uint64_t peak;
    uint64_t limit;
} RankEstimate;

bool estimate_detach(Statement *statement, const StatementKind *kind, bool *asked) {
    const Syntax *last = &statement->links[statement->count - 1];
    *asked = kind->estimate && strcmp(last->name, "estimate") == 0;
    statement->count -= *asked;
    return !*asked || statement_arity(statement, last, 0, 0);
}

bool estimate_print(Statement *statement, const StatementKind *kind) {
    static const char *const COLUMNS[] = {"rank",          "node_count",  "edge_out_count",
                                          "edge_in_count", "peak_memory", "memory_limit"};
    Context *context = statement->context;
    MemoryEstimate estimate;
    RankEstimate *all;
    TRY(kind->estimate(statement, &estimate) &&
        ALLOCATE(statement->arena, all, (size_t)context->ranks));
    const SizeEstimate *sizes = &estimate.sizes;
    RankEstimate mine = {sizes->owned, sizes->edges[SIDE_OUT], sizes->edges[SIDE_IN], estimate.peak,
                         context->budget.limit};
    TRY(cluster_gather_fixed(context, &mine, sizeof mine, all));
    if (estimate.is_partial) {
        warn(context, "this is the memory of the projection alone; what the work on it adds "
                      "cannot be foreseen");
    }

    Values cells = {0};
    for (int rank = 0; rank < context->ranks; rank++) {
        uint64_t figures[] = {(uint64_t)rank,     all[rank].vertices, all[rank].out_edges,
                              all[rank].in_edges, all[rank].peak,     all[rank].limit};
        for (size_t i = 0; i < LENGTH(figures); i++) {
            TRY(VECTOR_PUSH(statement->arena, &cells, value_of_long((int64_t)figures[i])));
        }
    }
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

typedef struct MemoryNeed {
    uint64_t bytes; /* The largest estimate of any rank; 0 if estimating failed too. */
    bool is_partial;
    bool could_fit;  /* The estimate is within the limit on every rank. */
    bool has_output; /* It has printed or written something, and so cannot start again. */
} MemoryNeed;

/* Collective. Estimates a statement that all ranks know to have run out of memory, and keeps that
 * error. */
static MemoryNeed find_need(Statement *statement, const StatementKind *kind) {
    Context *context = statement->context;
    Error shortage = context->error;
    arena_clear(statement->arena);
    cache_unpin(&statement->session->instance->projections);
    context_recover(context);

    MemoryEstimate estimate = {0};
    bool estimated = kind->estimate(statement, &estimate);
    bool has_output = context->meter.wrote || results_have_content(statement->session->results);
    Reducer all[] = {{REDUCE_MAX, .word = estimate.peak},
                     {REDUCE_OR, .word = estimate.peak > context->budget.limit},
                     {REDUCE_OR, .word = has_output}};
    estimated = cluster_reduce(context, all, LENGTH(all)) && estimated;

    arena_clear(statement->arena);
    context->error = shortage;
    context->failed = context->failure_agreed = true;
    return estimated ? (MemoryNeed){all[0].word, estimate.is_partial, !all[1].word, all[2].word}
                     : (MemoryNeed){0};
}

/* Adds the estimate to the out-of-memory error, and returns false. A complete estimate that is
 * within the limit has proved wrong, and is left out. */
static bool explain(Context *context, MemoryNeed need) {
    if (need.bytes > context->error.shortage.limit) {
        const char *claim =
            need.is_partial ? "the projection alone needs about" : "the statement needs about";
        return budget_explain(context, claim, need.bytes, USUAL_REMEDY);
    }
    char claim[128];
    snprintf(claim, sizeof claim,
             "the projection takes about %lu MB, and the work on it, which cannot be foreseen, "
             "brings that to at least",
             divide_up(need.bytes, 1 << 20));
    return need.is_partial && budget_explain(context, claim, 0, USUAL_REMEDY);
}

bool estimate_run_with_retry(Statement *statement, const StatementKind *kind) {
    Context *context = statement->context;
    ProjectionCache *cache = &statement->session->instance->projections;
    /* All ranks come here or none, since they go on together after a shortage. */
    TRY((statement->arena = arena_child(statement->arena)) && cluster_agree(context));
    for (;;) {
        bool succeeded = kind->run(statement);
        if (cluster_agree(context) || !budget_ran_out(context)) {
            return succeeded && !context->failed;
        }
        statement->job->record->result = "";
        MemoryNeed need = find_need(statement, kind);
        cache->reuses_projection &= need.could_fit;
        if (!cache->reuses_projection || need.has_output) {
            return explain(context, need);
        }
        cache_clear(cache);
        context_recover(context);
        checkpoint_files_restart_statement(context->checkpoints);
        notify(context, "memory is short; starting the statement again without what earlier ones "
                        "left in it");
    }
}
