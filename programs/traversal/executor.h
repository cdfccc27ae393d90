/* Runs a plan. All ranks go through it in step, and rows are pushed along its subplans.
 *
 * The operators up to the next that absorbs or takes form a pipeline. Threads carry whole batches
 * through a pipeline, the deepest expansion first. An operator that absorbs (a barrier) gets each
 * batch in its thread. One that takes gets a bounded wave of them, collectively, whenever any rank
 * has some; it may emit in turn, so what lies further on runs before the next wave is made.
 *
 * A batch belongs to whoever passes it, and is gone when that call returns: what an operator keeps,
 * it copies. Rows of a wave are in the order of the batch source, where no operator expands them.
 *
 * In a plan that is `repeatable` no choice depends on timing, so each operator gets the same rows
 * in the same order in every run with the same graph, ranks and threads. */
#pragma once

#include "programs/traversal/plan.h"

typedef struct SideEffectStore SideEffectStore;

typedef struct Executor {
    const Plan *plan;
    Context *context;
    Graph *graph;
    Profile *profile;            /* Optional. */
    atomic_uint_fast64_t serial; /* Numbers rows for their order keys. */
    uint64_t rows; /* That this rank's pipelines have made so far: a measure of work. */
    SideEffectStore *side_effects; /* By side effect; see operators/side_effect_store.h. */
} Executor;

/* The parents of the traversers in a child. Those of this rank are numbered from 0. */
typedef struct Scope {
    uint32_t count;
    uint32_t idle; /* How many of them send no rows. */
    bool grows;    /* More may come. */
} Scope;

static inline Value tag_of(int rank, uint32_t number) {
    return value_of_long((int64_t)handle_of(rank, number));
}

/* One level of a repeat(). All traversers of a subplan state have gone round equally often. */
typedef struct Loop {
    const Step *step;
    int64_t level;
    const struct Loop *outer;
} Loop;

/* One run through a subplan, from its first rows to their end. */
typedef struct SubplanState {
    Executor *executor;
    Arena *arena;
    OperatorState *owner;
    void *closure; /* For the owner. */
    Scope *scope;  /* The root has one parent, on rank 0. */
    const Loop *loop;
    const uint64_t
        *entered; /* A bit for each parent that has sent rows; NULL if that is unknown. */
    OperatorState *runs;
    size_t count;
    VECTOR(OperatorState *) lasting;
} SubplanState;

/* The state of an operator in a subplan state. */
struct OperatorState {
    const Operator *op;
    const void *settings;
    SubplanState *subplan_state;
    Context *context;
    Graph *graph;
    Arena *arena;
    void *state;

    /* It sets these alike on all ranks. */
    bool satisfied; /* It needs no more input. */
    bool choosy;    /* It has no use for some rows, which `wants` can tell. */

    const OperatorState
        *chooser; /* A choosy run further on, while this one's pipeline runs; or NULL. */
};

/* Batches that are made as threads ask for them. */
typedef struct BatchSource {
    size_t pieces;
    bool (*make)(const void *source, size_t piece, Arena *parent, Batch **batch);
    const void *source;
} BatchSource;

/* Local. All rows of a batch of any size, or of a wave. They point to their source. */
BatchSource batch_source_of_rows(const Context *context, const Batch *rows);
BatchSource batch_source_of_wave(const Batches *wave);

/* Collective. Sends one traverser, whose object is null, through the plan. `profile` may be NULL.
 */
MUST_CHECK bool executor_run(const Plan *plan, Profile *profile);

/* Collective. Passes rows on to the operators after this one. */
MUST_CHECK bool run_emit_source(OperatorState *run, BatchSource batch_source);

MUST_CHECK static inline bool run_emit(OperatorState *run, const Batches *wave) {
    return run_emit_source(run, batch_source_of_wave(wave));
}

MUST_CHECK static inline bool run_emit_rows(OperatorState *run, const Batch *rows) {
    return run_emit_source(run, batch_source_of_rows(run->context, rows));
}

/* Local. For an operator that does nothing with its batches. */
static inline bool run_ignore(OperatorState *run, Batch *batch, int thread) {
    (void)run;
    (void)batch;
    (void)thread;
    return true;
}

/* What lies after a run. It is the same on all ranks. */
typedef struct Outlook {
    bool wanted;    /* Otherwise nothing that it emits could make a difference. */
    bool hurried;   /* Its rows go straight to an operator that may stop early. */
    bool watched;   /* Some operator minds which rows come first. */
    bool satisfied; /* Some operator needs no more input, though one before it may have effects. */
    const OperatorState *chooser;
} Outlook;

/* Local. */
Outlook run_outlook(const OperatorState *run);

/* Local, from any thread. Whether it is worth expanding a row. */
static inline bool run_wants(const OperatorState *run, const Batch *batch, size_t row) {
    return !run->chooser || run->chooser->op->kind->wants(run->chooser, batch, row);
}

/* Local. The numbers of this rank's parents that have sent rows into the subplan state. */
MUST_CHECK bool run_parents(const OperatorState *run, Arena *arena, Indexes *numbers);

/* Local. A stand-in for the run whose arena and state last through all levels of the loops around
 * it. Its state is NULL at first. */
MUST_CHECK OperatorState *run_lasting(OperatorState *run);

/* Local. The same through all scopes too, and so for the whole statement. */
MUST_CHECK OperatorState *run_enduring(OperatorState *run);

/* Local. Starts a child subplan of `owner`, in the owner's scope if `scope` is NULL, and in its
 * loop. Closing its arena ends it. */
MUST_CHECK SubplanState *subplan_open(OperatorState *owner, const Subplan *subplan, Scope *scope,
                                      void *closure);

/* Local. The same for one level of the owner's own loop. */
MUST_CHECK SubplanState *subplan_open_level(OperatorState *owner, const Subplan *subplan,
                                            int64_t level);

/* Collective. Sends rows to the operator at `first`, normally 0. */
MUST_CHECK bool subplan_push(SubplanState *subplan_state, size_t first, BatchSource batch_source);

/* Collective. Sends one traverser, whose object is null, through the whole of a subplan whose scope
 * has one parent, on rank 0. */
MUST_CHECK bool subplan_run_root(SubplanState *subplan_state);

/* Collective. Tells the operators from `first` on, in turn, that their input has ended. */
MUST_CHECK bool subplan_finish(SubplanState *subplan_state, size_t first);
