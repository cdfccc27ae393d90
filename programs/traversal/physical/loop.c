/* A loop runs level by level. The rows that enter, and those that come out of the body, are split
 * at once into those that leave and those that stay for another round. Each kind keeps only the
 * expressions that will be read of it. */
#include "base/cluster.h"
#include "programs/traversal/physical/operators.h"

/* A subquery may run for rows that the traversal as written would never bring to it, and the steps
 * might stop at its first result. So a loop in it may be endless although the traversal is not. The
 * plan gives up after this many levels, or this many visits for each vertex and entering row. */
enum {
    MOST_LEVELS_OF_SUBQUERY = 1 << 12,
    MOST_VISITS_OF_SUBQUERY = 16,
};

typedef struct LoopLevel {
    Arena *arena;
    int64_t number;
    RecordBuffer *leaving;
    RecordBuffer *staying; /* By thread. */
} LoopLevel;

static ExpressionSet read_after(const VectorOperator *loop) {
    return loop->live & ~ONLY(loop->block->recursion.level);
}

static ExpressionSet carried_round(const VectorOperator *loop) {
    return loop->live_before & ~recursion_conditions(&loop->block->recursion, true);
}

static bool open_level(VectorState *state, int64_t number) {
    Arena *arena = arena_child(state->arena);
    size_t threads = (size_t)state->context->threads;
    LoopLevel *level;
    TRY(arena && (state->data = ALLOCATE(arena, level, 1)));
    *level = (LoopLevel){arena, number};
    return ALLOCATE_ZEROED(arena, level->leaving, threads) &&
           ALLOCATE_ZEROED(arena, level->staying, threads);
}

static bool open_loop(VectorState *state) {
    state->op->lookup->parent = state;
    return open_level(state, 0);
}

/* Where only the level is read after the loop, a thread sums the bulks of all leaving rows into
 * one. `flags` selects those rows, and is NULL for all. */
static bool add_to_total(const VectorOperator *loop, const LoopLevel *level, Frame *frame,
                         const Code *flags, size_t worker) {
    RecordBuffer *buffer = &level->leaving[worker];
    const Code *bulks =
        expressions_have(carried_round(loop), BULK_ID) ? frame_read(frame, BULK_ID) : NULL;
    uint64_t total = buffer->count ? buffer->words.items[0] : 0;
    for (size_t i = 0; i < frame->count; i++) {
        total = add_saturating(total, (flags ? -flags[i] : UINT64_MAX) & (bulks ? bulks[i] : 1));
    }
    TRY(!total || buffer->count || record_buffer_extend(level->arena, buffer, 1, 1));
    if (total) {
        buffer->words.items[0] = total;
    }
    return true;
}

static bool store(Arena *arena, RecordBuffer *buffer, Frame *frame, ExpressionSet expressions,
                  const Code *flags) {
    size_t width = expressions_count(expressions);
    size_t count = flags ? 0 : frame->count;
    Code *records;
    for (uint32_t i = 0; flags && i < frame->count; i++) {
        frame->selection[count] = i;
        count += flags[i];
    }
    TRY(records = record_buffer_extend(arena, buffer, width, count));
    if (!flags) {
        frame_store(frame, expressions, records, width);
        return true;
    }
    EXPRESSIONS_EACH(id, expressions) {
        const Code *codes = frame_read(frame, id);
        for (size_t i = 0; i < count; i++) {
            records[i * width] = codes[frame->selection[i]];
        }
        records++;
    }
    return true;
}

static bool split_rows(VectorState *state, Frame *frame, size_t worker) {
    const VectorState *owner = state->op->lookup->parent;
    const VectorOperator *loop = owner->op;
    const Recursion *recursion = &loop->block->recursion;
    const LoopLevel *level = owner->data;
    for (const LoopExit *exit = recursion->exits; exit < recursion->exits + recursion->exit_count;
         exit++) {
        if ((level->number == 0 && !exit->leads) || level->number < exit->times) {
            continue;
        }
        const Code *flags = exit->condition ? frame_read(frame, exit->condition) : NULL;
        TRY(expressions_have(loop->writes, BULK_ID)
                ? add_to_total(loop, level, frame, flags, worker)
                : store(level->arena, &level->leaving[worker], frame, read_after(loop), flags));
        if (!exit->stays && !flags) {
            return true;
        }
        if (!exit->stays) {
            for (size_t i = 0; i < frame->count; i++) {
                frame->scratch[i] = flags[i] ^ 1;
            }
            frame_filter(frame, frame->scratch, state->op->live_before);
        }
    }
    return store(level->arena, &level->staying[worker], frame, carried_round(loop), NULL);
}

static bool run_levels(VectorState *state) {
    const VectorOperator *op = state->op;
    Execution *execution = state->execution;
    size_t threads = (size_t)state->context->threads;
    uint64_t allowance = 0;
    op->lookup->column = (CodeColumn){.shift = execution->numbering->rank_bits,
                                      .count = numbering_slots(execution->numbering)};
    TRY(code_column_open_bits(state->arena, &op->lookup->column));
    for (;;) {
        const LoopLevel *level = state->data;
        RecordTable leaving = {read_after(op) | (op->writes & ONLY(BULK_ID)),
                               .constant_id = op->block->recursion.level,
                               .constant = (Code)level->number + 1};
        RecordTable staying = {carried_round(op)};
        TRY(record_blocks_add(level->arena, &leaving.blocks, level->leaving, threads) &&
            record_blocks_add(level->arena, &staying.blocks, level->staying, threads));
        Reducer counts[] = {{REDUCE_SUM, .word = record_blocks_count(&staying.blocks)},
                            {REDUCE_OR, .word = leaving.blocks.count}};
        TRY(cluster_reduce(state->context, counts, LENGTH(counts)) &&
            (!counts[1].word || vector_emit(state, &leaving)));
        if (counts[0].word == 0) {
            return true;
        }

        allowance +=
            level->number
                ? 0
                : MOST_VISITS_OF_SUBQUERY *
                      (counts[0].word + execution->plan->access->projection->totals[KIND_VERTEX]);
        TRY(!op->block->recursion.may_not_end ||
            (counts[0].word <= allowance && level->number < MOST_LEVELS_OF_SUBQUERY) ||
            vector_give_up(state, "a loop may be endless"));
        allowance -= SMALLER(allowance, counts[0].word);
        TRY(open_level(state, level->number + 1) &&
            physical_plan_run(execution, level->arena, op->child, &staying, NULL));
        arena_close(level->arena);
    }
}

const VectorKind LOOP_LEVELS = {"loop", .absorb = split_rows, .open = open_loop,
                                .finish = run_levels};
const VectorKind END_ROUND = {"end round", .absorb = split_rows};
