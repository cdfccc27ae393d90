/* A loop runs level by level. Each level is a table, from which rows leave and the next is made. */
#include "base/cluster.h"
#include "programs/traversal/physical/operators.h"

/* A subquery may be run for rows that the traversal as written would never bring to it, or stop at
 * its first result. So its loop is not followed for much longer than one without cycles could take.
 */
enum {
    MOST_LEVELS_OF_SUBQUERY = 1 << 12,
    MOST_VISITS_OF_SUBQUERY = 16,
};

/* Passes on the rows that leave at this level, and marks those that go no further. */
static bool leave(VectorState *state, RecordTable *rows, int64_t level, bool *goes_on) {
    const Recursion *recursion = &state->op->block->recursion;
    for (int i = 0; i < recursion->exit_count && *goes_on; i++) {
        const LoopExit *exit = &recursion->exits[i];
        RecordTable leaving = *rows;
        if ((level == 0 && !exit->leads) || level < exit->times) {
            continue;
        }
        leaving.required = exit->condition ? ONLY(exit->condition) : 0;
        leaving.constant_id = recursion->level;
        leaving.constant = (Code)level + 1;
        TRY((leaving.required & leaving.refused) || vector_emit(state, &leaving));
        rows->refused |= exit->stays ? 0 : leaving.required;
        *goes_on = exit->stays || exit->condition;
    }
    return true;
}

static bool run_levels(VectorState *state) {
    const VectorOperator *op = state->op;
    Execution *execution = state->execution;
    Arena *former = NULL;
    uint64_t allowance = 0;
    RecordTable rows;
    op->lookup->column = (CodeColumn){.shift = execution->numbering->rank_bits,
                                      .count = numbering_slots(execution->numbering)};
    TRY(buffers_of_threads_list(state, state->arena, &rows) &&
        code_column_open_bits(state->arena, &op->lookup->column));
    for (int64_t level = 0;; level++) {
        Reducer count = {REDUCE_SUM, .word = record_blocks_count(&rows.blocks)};
        bool goes_on = true;
        Arena *arena;

        TRY(cluster_reduce(state->context, &count, 1));
        if (count.word == 0) {
            return true;
        }
        allowance +=
            level ? 0
                  : MOST_VISITS_OF_SUBQUERY *
                        (count.word + execution->plan->access->projection->totals[KIND_VERTEX]);
        TRY(!op->block->recursion.may_not_end ||
            (count.word <= allowance && level < MOST_LEVELS_OF_SUBQUERY) ||
            vector_give_up(state, "a loop may be endless"));
        allowance -= SMALLER(allowance, count.word);

        TRY(leave(state, &rows, level, &goes_on));
        if (!goes_on) {
            return true;
        }
        RecordTable staying = rows;
        TRY((arena = arena_child(state->arena)) &&
            physical_plan_run(execution, arena, op->child, &staying, &rows));
        arena_close(former);
        former = arena;
    }
}

const VectorKind LOOP_LEVELS = {"loop", .absorb = buffers_of_threads_absorb,
                                .open = buffers_of_threads_open, .finish = run_levels};
