#include "programs/traversal/executor.h"

#include "programs/traversal/profile.h"

static bool make_slice(const void *source, size_t piece, Arena *parent, Batch **batch) {
    const Batch *rows = source;
    size_t stride = arena_context(parent)->chunk_sizes.batch_rows;
    return (*batch = batch_slice(parent, rows, piece * stride,
                                 SMALLER(stride, rows->count - piece * stride)));
}

BatchSource batch_source_of_rows(const Context *context, const Batch *rows) {
    return (BatchSource){divide_up(rows->count, context->chunk_sizes.batch_rows), make_slice, rows};
}

static bool make_view(const void *source, size_t piece, Arena *parent, Batch **batch) {
    const Batch *whole = ((const Batches *)source)->items[piece];
    return (*batch = batch_slice(parent, whole, 0, whole->count));
}

BatchSource batch_source_of_wave(const Batches *wave) {
    return (BatchSource){wave->count, make_view, wave};
}

Downstream subplan_downstream(const SubplanState *subplan_state, size_t first) {
    Downstream downstream = {true};
    bool no_effects = true; /* No operator so far has effects. */
    bool direct = true;     /* Also, all so far are streaming, and in the same scope. */
    for (;;) {
        for (size_t i = first; i < subplan_state->count; i++) {
            const OperatorState *run = &subplan_state->runs[i];
            unsigned traits = run->op->kind->traits;
            no_effects &= !run->op->effects;
            direct &= no_effects;
            downstream.wanted &= !(no_effects && run->satisfied);
            downstream.satisfied |= run->satisfied;
            downstream.may_stop_early |= direct && (traits & OPERATOR_STOPS);
            downstream.order_matters |= (traits & (OPERATOR_STOPS | OPERATOR_ORDER_SENSITIVE)) != 0;
            downstream.pruner =
                !downstream.pruner && direct && run->prunes ? run : downstream.pruner;
            direct &= run->op->streams;
        }
        const OperatorState *owner = subplan_state->owner;
        if (!owner) {
            return downstream;
        }
        no_effects &= !owner->op->effects;
        direct &= owner->op->streams && owner->subplan_state->scope == subplan_state->scope;
        subplan_state = owner->subplan_state;
        first = (size_t)(owner - subplan_state->runs) + 1;
    }
}

Downstream run_downstream(const OperatorState *run) {
    return subplan_downstream(run->subplan_state, (size_t)(run - run->subplan_state->runs) + 1);
}

bool run_emit_source(OperatorState *run, BatchSource batch_source) {
    return subplan_push(run->subplan_state, (size_t)(run - run->subplan_state->runs) + 1,
                        batch_source);
}

bool subplan_finish(SubplanState *subplan_state, size_t first) {
    Profile *profile = subplan_state->executor->profile;
    for (OperatorState *run = subplan_state->runs + first;
         run < subplan_state->runs + subplan_state->count; run++) {
        const Operator *former = profile_switch(profile, PROFILE_COLLECTIVE, run->op);
        TRY(!run->op->kind->finish || run->op->kind->finish(run));
        profile_switch(profile, PROFILE_COLLECTIVE, former);
    }
    return true;
}

static bool open_runs(SubplanState *subplan_state, const Subplan *subplan) {
    StepExecutor *executor = subplan_state->executor;
    subplan_state->count = subplan->operators.count;
    TRY(ALLOCATE(subplan_state->arena, subplan_state->runs, subplan_state->count));
    for (size_t i = 0; i < subplan_state->count; i++) {
        const Operator *op = subplan->operators.items[i];
        subplan_state->runs[i] = (OperatorState){op,
                                                 op->settings,
                                                 subplan_state,
                                                 executor->context,
                                                 executor->graph,
                                                 subplan_state->arena};
    }
    for (OperatorState *run = subplan_state->runs; run < subplan_state->runs + subplan_state->count;
         run++) {
        TRY(!run->op->kind->open || run->op->kind->open(run));
    }
    return true;
}

static SubplanState *new_subplan_state(OperatorState *owner, Scope *scope, void *closure) {
    const SubplanState *outer = owner->subplan_state;
    Arena *arena = arena_child(owner->arena);
    SubplanState *subplan_state;
    if (!arena || !ALLOCATE(arena, subplan_state, 1)) {
        return NULL;
    }
    *subplan_state = (SubplanState){
        outer->executor, arena, owner, closure, scope ? scope : outer->scope, outer->loop};
    return subplan_state;
}

SubplanState *subplan_open(OperatorState *owner, const Subplan *subplan, Scope *scope,
                           void *closure) {
    SubplanState *subplan_state = new_subplan_state(owner, scope, closure);
    return subplan_state && open_runs(subplan_state, subplan) ? subplan_state : NULL;
}

SubplanState *subplan_open_level(OperatorState *owner, const Subplan *subplan, int64_t level) {
    SubplanState *subplan_state = new_subplan_state(owner, NULL, NULL);
    Loop *loop;
    if (!subplan_state || !ALLOCATE(subplan_state->arena, loop, 1)) {
        return NULL;
    }
    *loop = (Loop){owner->op->step, level, subplan_state->loop};
    subplan_state->loop = loop;
    return open_runs(subplan_state, subplan) ? subplan_state : NULL;
}

bool subplan_run_root(SubplanState *subplan_state) {
    Batch start = {.count = subplan_state->scope->count,
                   .bulks = (uint64_t[]){1},
                   LANE(LANE_OBJECT),
                   {&NULL_VALUE}};
    return subplan_push(subplan_state, 0,
                        batch_source_of_rows(subplan_state->executor->context, &start)) &&
           subplan_finish(subplan_state, 0);
}

bool executor_run(const Plan *plan, Profile *profile) {
    StepExecutor executor = {plan, plan->context, plan->graph, profile};
    Scope whole = {plan->context->rank == 0};
    SubplanState root = {&executor, .scope = &whole};
    TRY((root.arena = arena_child(plan->arena)) && open_runs(&root, plan->root));
    TRY(subplan_run_root(&root));
    arena_close(root.arena);
    return true;
}

bool run_parents(const OperatorState *run, Arena *arena, Indexes *numbers) {
    const SubplanState *subplan_state = run->subplan_state;
    *numbers = (Indexes){0};
    TRY(VECTOR_RESERVE(arena, numbers, subplan_state->scope->count));
    for (uint32_t number = 0; number < subplan_state->scope->count; number++) {
        if (!subplan_state->entered || bitmap_has(subplan_state->entered, number)) {
            numbers->items[numbers->count++] = number;
        }
    }
    return true;
}

static OperatorState *find_shared_run(const OperatorState *run, bool leaves_scope) {
    SubplanState *outermost = run->subplan_state;
    while (outermost->owner &&
           (leaves_scope || outermost->owner->subplan_state->scope == outermost->scope)) {
        outermost = outermost->owner->subplan_state;
    }
    VECTOR_EACH(shared, &outermost->shared_runs) {
        if ((*shared)->op == run->op) {
            return *shared;
        }
    }
    OperatorState *shared;
    if (!ALLOCATE(outermost->arena, shared, 1) ||
        !VECTOR_PUSH(outermost->arena, &outermost->shared_runs, shared)) {
        return NULL;
    }
    *shared = (OperatorState){run->op,      run->settings, outermost,
                              run->context, run->graph,    outermost->arena};
    return shared;
}

OperatorState *run_shared_in_scope(OperatorState *run) {
    return find_shared_run(run, false);
}

OperatorState *run_shared_in_statement(OperatorState *run) {
    return find_shared_run(run, true);
}
