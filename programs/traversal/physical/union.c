/* Each wave of input goes through all branches in turn, and their output is passed on in waves
 * too. */
#include "programs/traversal/physical/operators.h"

static bool run_branches(VectorState *state) {
    RecordTable rows;
    Arena *scratch;
    TRY((scratch = arena_child(state->arena)) && buffers_of_threads_list(state, scratch, &rows));
    state->op->lookup->parent = state;
    VECTOR_EACH(branch, &state->op->branches) {
        TRY(physical_plan_run(state->execution, scratch, *branch, &rows, NULL));
    }
    buffers_of_threads_clear(state);
    arena_close(scratch);
    return true;
}

const VectorKind UNION_BRANCHES = {"union", .absorb = buffers_of_threads_absorb,
                                   .open = buffers_of_threads_open, .drain = run_branches};

static bool pass_on(VectorState *state) {
    RecordTable rows;
    TRY(buffers_of_threads_list(state, state->arena, &rows) &&
        vector_emit(state->op->lookup->parent, &rows));
    buffers_of_threads_clear(state);
    return true;
}

const VectorKind END_BRANCH = {"end branch", .absorb = buffers_of_threads_absorb,
                               .open = buffers_of_threads_open, .drain = pass_on};
