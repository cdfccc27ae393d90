#include "programs/traversal/operators/fork.h"

#include "compute/mail.h"
#include "programs/traversal/operators/rowwise.h"

static bool open_fork(OperatorState *run) {
    SubplanState **branches;
    TRY(run->state = ALLOCATE(run->arena, branches, run->op->children.count));
    for (size_t i = 0; i < run->op->children.count; i++) {
        TRY(branches[i] = subplan_open(run, run->op->children.items[i], NULL, NULL));
    }
    return true;
}

static bool take_branches(OperatorState *run, const Batches *wave) {
    for (size_t i = 0; i < run->op->children.count; i++) {
        TRY(subplan_push(((SubplanState **)run->state)[i], 0, batch_source_of_wave(wave)));
    }
    return true;
}

static bool finish_branches(OperatorState *run) {
    for (size_t i = 0; i < run->op->children.count; i++) {
        TRY(subplan_finish(((SubplanState **)run->state)[i], 0));
    }
    return true;
}

static bool rejoin(OperatorState *run, const Batches *wave) {
    return run_emit(run->subplan_state->owner, wave);
}

bool lower_rejoin(Lowering *branch) {
    static const OperatorKind REJOIN = {"rejoin", OPERATOR_STREAMING, .take = rejoin};
    return lowering_add(branch, (Operator){&REJOIN}, NULL, 0);
}

static LaneSet analyse_fork(Plan *plan, Operator *op) {
    LaneSet needs = 0;
    VECTOR_EACH(subplan, &op->children) {
        needs |= subplan_analyse(plan, *subplan, op->live);
    }
    return needs;
}

/* TinkerGraph sends each traverser through the branches in turn or, if one has a barrier, all of
 * them through each in turn. That is known only once the branches are lowered, so the step's memo
 * records it for the next pass. */
static bool lower_branch(Lowering *branch, size_t index, BranchLowering *lower, void *closure,
                         bool ordered) {
    bool by_branch = ordered && branch->step->memo;
    TRY(!ordered || by_branch || !stream_is_keyed(&branch->stream) ||
        lower_order_mark(branch, index, false));
    TRY(lower(branch, index, closure));
    if (ordered && !by_branch && subplan_has_barrier(branch->subplan)) {
        ((Step *)branch->step)->memo = branch->subplan;
        branch->plan->needs_another_pass = true;
    }
    return by_branch ? lower_order_mark(branch, index, true)
                     : stream_is_keyed(&branch->stream) || lower_forget(branch, ~LANE(LANE_ORDER));
}

bool lower_fork(Lowering *lowering, size_t count, BranchLowering *lower, void *closure,
                bool ordered) {
    static const OperatorKind FORK = {"fork",
                                      OPERATOR_STREAMING,
                                      .take = take_branches,
                                      .finish = finish_branches,
                                      .open = open_fork,
                                      .analyse = analyse_fork};
    bool by_row =
        ordered && !lowering->step->memo && lowering->stream.order != ORDER_NONE && count > 1;
    TRY(!by_row || lower_order_begin(lowering));

    Operator op = {&FORK, .writes = ~(LaneSet)0};
    PhysicalProperties joined = {
        .owned = ~(LaneSet)0, .order = count > 1 ? ORDER_NONE : ORDER_SINGLE, .repeats = count > 1};
    for (size_t index = 0; index < count; index++) {
        Lowering branch;
        TRY(lowering_branch(lowering, &op, &branch) &&
            lower_branch(&branch, index, lower, closure, ordered && count > 1));
        TRY(lower_rejoin(&branch));
        stream_join(&joined, &branch.stream);
    }
    lowering->stream = joined;
    return lowering_add(lowering, op, NULL, 0);
}

static bool take_side_branch(OperatorState *run, const Batches *wave) {
    return take_branches(run, wave) && run_emit(run, wave);
}

static LaneSet analyse_side_branch(Plan *plan, Operator *op) {
    return subplan_analyse(plan, op->children.items[0], 0);
}

bool lower_side_branch(Lowering *lowering, BranchLowering *lower, void *closure) {
    static const OperatorKind SIDE_BRANCH = {"aside",
                                             OPERATOR_STREAMING,
                                             .take = take_side_branch,
                                             .finish = finish_branches,
                                             .open = open_fork,
                                             .analyse = analyse_side_branch};
    Operator op = {&SIDE_BRANCH};
    Lowering branch;
    TRY(lowering_branch(lowering, &op, &branch));
    branch.inlined = NULL;
    return lower(&branch, 0, closure) && lowering_add(lowering, op, NULL, 0);
}

static bool open_note_parents(OperatorState *run) {
    return (run->state = mail_open(run->arena));
}

static bool note_parents(OperatorState *run, Batch *batch, int thread) {
    for (size_t row = 0; row < batch->count; row++) {
        uint64_t tag = batch_get(batch, LANE_TAG, row).word;
        TRY((row && tag == batch_get(batch, LANE_TAG, row - 1).word) ||
            buffer_append(mail_box(run->state, thread, handle_rank(tag)), &tag, sizeof tag));
    }
    return true;
}

static bool finish_note_parents(OperatorState *run) {
    Text *incoming;
    uint64_t *entered;
    TRY(mail_deliver(run->state, &incoming));
    TRY(run->subplan_state->entered =
            ALLOCATE_ZEROED(run->arena, entered, bitmap_words(run->subplan_state->scope->count)));
    for (int rank = 0; rank < run->context->ranks; rank++) {
        for (size_t i = 0; i < incoming[rank].length / sizeof(uint64_t); i++) {
            bitmap_set(entered, handle_index(((const uint64_t *)incoming[rank].data)[i]));
        }
    }
    return true;
}

/* Drops this operator unless one in its subplan gives a result for empty input, as count() does. */
static void refine_note_parents(Operator *op) {
    const Subplan *subplan = *(const Subplan *const *)op->settings;
    op->dropped = true;
    VECTOR_EACH(other, &subplan->operators) {
        op->dropped &= !((*other)->kind->traits & OPERATOR_EMITS_ON_EMPTY);
    }
}

bool lower_note_parents(Lowering *lowering) {
    static const OperatorKind NOTE_PARENTS = {"enlist",
                                              OPERATOR_STREAMING,
                                              .transform = note_parents,
                                              .finish = finish_note_parents,
                                              .open = open_note_parents,
                                              .refine = refine_note_parents};
    return lowering_add(lowering,
                        (Operator){&NOTE_PARENTS, .reads = lowering->scoped ? LANE(LANE_TAG) : 0},
                        &lowering->subplan, sizeof lowering->subplan);
}

bool lower_discard(Lowering *lowering) {
    static const OperatorKind DISCARD = {"discard", .absorb = run_ignore};
    return lowering_add(lowering, (Operator){&DISCARD}, NULL, 0);
}
