/* Runs a plan. All ranks go through it in step, and rows are pushed along its subplans.
 *
 * The operators up to the next one that absorbs or takes form a pipeline. Threads carry whole
 * batches through a pipeline, the deepest expansion first. An operator that absorbs (a barrier)
 * gets each batch in its thread. One that takes gets a wave, which is a bounded list of batches,
 * collectively whenever any rank has some. It may emit in turn, so later operators run before the
 * next wave is made.
 *
 * A batch belongs to whoever passes it, and is gone when that call returns: an operator must copy
 * what it keeps. The rows of a wave are in the order of the batch source, unless an operator
 * expands them.
 *
 * In a plan that is `repeatable` no choice depends on timing, so each operator gets the same rows
 * in the same order whenever the graph, ranks and threads are the same. */
#pragma once

#include "programs/traversal/plan.h"

typedef struct SideEffectStore SideEffectStore;

typedef struct StepExecutor {
    const Plan *plan;
    Context *context;
    Graph *graph;
    Profile *profile; /* Optional. */
    /* A counter that numbers rows, for order keys and random draws. */
    atomic_uint_fast64_t serial;
    uint64_t rows; /* How many rows this rank's pipelines have made: a measure of work. */
    SideEffectStore *side_effects; /* By side effect; see operators/side_effect_store.h. */
} StepExecutor;

/* The parents of the traversers in a child. Those of this rank are numbered from 0. */
typedef struct Scope {
    uint32_t count;
    uint32_t idle; /* How many of these parents send no rows. */
    bool grows;    /* More parents may be added. */
} Scope;

static inline Value tag_of(int rank, uint32_t number) {
    return value_of_long((int64_t)handle_of(rank, number));
}

/* The number of a row's parent on that parent's rank; 0 outside any scope. */
static inline uint32_t parent_number(const Batch *batch, size_t row) {
    return handle_index(batch_get(batch, LANE_TAG, row).word);
}

/* One level, or round, of a repeat(). All traversers of a subplan state are at the same level. */
typedef struct Loop {
    const Step *step;
    int64_t level;
    const struct Loop *outer;
} Loop;

/* One execution of a subplan, from its first rows to the end of its input. */
typedef struct SubplanState {
    StepExecutor *executor;
    Arena *arena;
    OperatorState *owner;
    void *closure; /* For the owner. */
    Scope *scope;  /* The root has one parent, on rank 0. */
    const Loop *loop;
    /* A bit for each parent that has sent rows; NULL if that is unknown. */
    const uint64_t *entered;
    OperatorState *runs;
    size_t count;
    VECTOR(OperatorState *) shared_runs;
} SubplanState;

/* A run: the state of one operator within a subplan state. */
struct OperatorState {
    const Operator *op;
    const void *settings;
    SubplanState *subplan_state;
    Context *context;
    Graph *graph;
    Arena *arena;
    void *state;

    /* The operator sets these two, to the same values on all ranks. */
    bool satisfied; /* It needs no more input. */
    /* It will discard some rows. Earlier operators can call `wants` to avoid producing them. */
    bool prunes;

    /* A later run that prunes, or NULL. Valid while this run's pipeline is running. */
    const OperatorState *pruner;
};

/* Batches that are made as threads ask for them. */
typedef struct BatchSource {
    size_t pieces;
    bool (*make)(const void *source, size_t piece, Arena *parent, Batch **batch);
    const void *source;
} BatchSource;

/* Local. Sources that give all rows of a batch of any size, or of a wave. They copy nothing. */
BatchSource batch_source_of_rows(const Context *context, const Batch *rows);
BatchSource batch_source_of_wave(const Batches *wave);

/* Collective. Sends one traverser, whose object is null, through the plan. `profile` may be
 * NULL. */
MUST_CHECK bool executor_run(const Plan *plan, Profile *profile);

/* Collective. Passes rows on to the operators after this one. */
MUST_CHECK bool run_emit_source(OperatorState *run, BatchSource batch_source);

MUST_CHECK static inline bool run_emit(OperatorState *run, const Batches *wave) {
    return run_emit_source(run, batch_source_of_wave(wave));
}

MUST_CHECK static inline bool run_emit_rows(OperatorState *run, const Batch *rows) {
    return run_emit_source(run, batch_source_of_rows(run->context, rows));
}

/* Local. A `transform` or `absorb` that does nothing. */
static inline bool run_ignore(OperatorState *run, Batch *batch, int thread) {
    (void)run;
    (void)batch;
    (void)thread;
    return true;
}

/* What the operators after a run want of it. It is the same on all ranks. */
typedef struct Downstream {
    bool wanted;         /* If false, nothing that the run emits could make a difference. */
    bool may_stop_early; /* The rows go straight to an operator that may stop early. */
    bool order_matters;  /* Some operator depends on which rows come first. */
    bool satisfied; /* Some operator needs no more input, though one before it may have effects. */
    const OperatorState *pruner;
} Downstream;

/* Local. Looks at the operators from `first` on, and then at those after the subplan's owner, to
 * the end of the plan. */
Downstream subplan_downstream(const SubplanState *subplan_state, size_t first);

/* Local. Looks at the operators after a run. */
Downstream run_downstream(const OperatorState *run);

/* Local, from any thread. False if a later operator would discard all results of the row. */
static inline bool run_wants(const OperatorState *run, const Batch *batch, size_t row) {
    return !run->pruner || run->pruner->op->kind->wants(run->pruner, batch, row);
}

/* Local. The numbers of this rank's parents that have sent rows into the subplan state. */
MUST_CHECK bool run_parents(const OperatorState *run, Arena *arena, Indexes *numbers);

/* Local. A run of the same operator whose arena and state are shared by all levels of the loops
 * around it, within its scope. Its state is NULL at first. */
MUST_CHECK OperatorState *run_shared_in_scope(OperatorState *run);

/* Local. Like run_shared_in_scope, but shared by all scopes too, and so by the whole statement. */
MUST_CHECK OperatorState *run_shared_in_statement(OperatorState *run);

/* Local. Starts a child subplan of `owner`, in the owner's scope if `scope` is NULL, and in its
 * loop. Closing its arena ends it. */
MUST_CHECK SubplanState *subplan_open(OperatorState *owner, const Subplan *subplan, Scope *scope,
                                      void *closure);

/* Local. Starts a subplan as one level of the loop that `owner` runs. */
MUST_CHECK SubplanState *subplan_open_level(OperatorState *owner, const Subplan *subplan,
                                            int64_t level);

/* Collective. Sends rows to the operator at `first`, normally 0. */
MUST_CHECK bool subplan_push(SubplanState *subplan_state, size_t first, BatchSource batch_source);

/* Collective. Sends one traverser, whose object is null, through the whole of a subplan whose scope
 * has one parent, on rank 0. */
MUST_CHECK bool subplan_run_root(SubplanState *subplan_state);

/* Collective. Tells the operators from `first` on, in turn, that their input has ended. */
MUST_CHECK bool subplan_finish(SubplanState *subplan_state, size_t first);
