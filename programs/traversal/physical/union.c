/* Each wave of input goes through all branches in turn, and their output is passed on in waves
 * too. */
#include "programs/traversal/physical/operators.h"

static bool run_branches(VectorState *state) {
    RecordTable rows;
    Arena *scratch;
    TRY((scratch = arena_child(state->arena)) && thread_buffers_list(state, scratch, &rows));
    state->op->lookup->parent = state;
    VECTOR_EACH(branch, &state->op->branches) {
        TRY(physical_plan_run(state->execution, scratch, *branch, &rows, NULL));
    }
    thread_buffers_clear(state);
    arena_close(scratch);
    return true;
}

const VectorKind UNION_BRANCHES = {"union", .absorb = thread_buffers_absorb,
                                   .open = thread_buffers_open, .drain = run_branches};

static bool pass_on(VectorState *state) {
    RecordTable rows;
    TRY(thread_buffers_list(state, state->arena, &rows) &&
        vector_emit(state->op->lookup->parent, &rows));
    thread_buffers_clear(state);
    return true;
}

const VectorKind END_BRANCH = {"end branch", .absorb = thread_buffers_absorb,
                               .open = thread_buffers_open, .drain = pass_on};
