/* The last rows of a stream without an order. It is the end of the sequence that window.c cuts. */
#include "compute/row_buffer.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/operators/hold.h"
#include "programs/traversal/operators/sort.h"

typedef struct Tail {
    RowBuffer *kept;
    Words firsts; /* Outside any scope, the position of each packed batch. */
    /* The number of packed batches that lie wholly before the tail, and are freed. */
    size_t expired;
    Words totals;    /* The bulk that has come, by parent. */
    Words positions; /* The bulk that has been passed, by parent, while the rows are emitted. */
} Tail;

static bool open_tail(OperatorState *run) {
    Tail *tail;
    TRY(run->state = ALLOCATE_ZEROED(run->arena, tail, 1));
    return (tail->kept = row_buffer_open(run->arena)) && VECTOR_PUSH(run->arena, &tail->totals, 0);
}

static uint64_t tail_start(const OperatorState *run, uint64_t total) {
    return total - SMALLER(total, *(const uint64_t *)run->settings);
}

static bool keep_latest(OperatorState *run, const Batches *wave) {
    Tail *tail = run->state;
    uint64_t position;
    TRY(wave_position(run, wave, tail->totals.items, &position));
    VECTOR_EACH(batch, wave) {
        TRY(VECTOR_PUSH(run->arena, &tail->firsts, position) &&
            row_buffer_add(tail->kept, *batch, run->op->live));
        position = add_saturating(position, batch_bulk(*batch));
    }
    while (tail->expired + 1 < tail->firsts.count &&
           tail->firsts.items[tail->expired + 1] <= tail_start(run, tail->totals.items[0])) {
        arena_release(tail->kept->packed_batches.items[tail->expired++].data);
    }
    return bulk_check(run->context, tail->totals.items[0]);
}

static bool keep_all(OperatorState *run, const Batches *wave) {
    Tail *tail = run->state;
    VECTOR_EACH(batch, wave) {
        for (size_t row = 0; row < (*batch)->count; row++) {
            while (tail->totals.count <= parent_number(*batch, row)) {
                TRY(VECTOR_PUSH(run->arena, &tail->totals, 0));
            }
            uint64_t *total = &tail->totals.items[parent_number(*batch, row)];
            *total = add_saturating(*total, (*batch)->bulks[row]);
            TRY(bulk_check(run->context, *total));
        }
        TRY(row_buffer_add(tail->kept, *batch, run->op->live | LANE(LANE_TAG)));
    }
    return true;
}

static bool cut_to_tail(const OperatorState *run, Batch *batch) {
    const Tail *tail = run->state;
    Indexes rows = {0};
    for (uint32_t row = 0; row < batch->count; row++) {
        uint32_t parent = parent_number(batch, row);
        uint64_t bulk = batch->bulks[row];
        Window window = {tail_start(run, tail->totals.items[parent]), UINT64_MAX};
        batch->bulks[row] = window_overlap(window, tail->positions.items[parent], bulk);
        tail->positions.items[parent] += bulk;
        TRY(batch->bulks[row] == 0 || VECTOR_PUSH(batch->arena, &rows, row));
    }
    batch->filled &= run->op->live;
    return batch_select(batch, rows.items, rows.count);
}

static bool emit_tail(OperatorState *run) {
    Tail *tail = run->state;
    Batches wave = {0};
    Arena *arena = tail->kept->arena;
    TRY(ALLOCATE_ZEROED(arena, tail->positions.items, tail->totals.count));
    for (size_t i = tail->expired; i < tail->kept->packed_batches.count; i++) {
        Batch *batch;
        if (tail->firsts.count) {
            tail->positions.items[0] = tail->firsts.items[i];
        }
        TRY((batch = row_buffer_take(tail->kept, i, arena)) && cut_to_tail(run, batch));
        if (batch->count) {
            TRY(VECTOR_PUSH(arena, &wave, batch));
        } else {
            batch_release(batch);
        }
    }
    TRY(run_emit(run, &wave));
    arena_close(arena);
    return true;
}

/* tail() never stops early. It has OPERATOR_STOPS so that the operators before it make the same
 * sequence as for limit(). */
bool lower_tail(Lowering *lowering, uint64_t count) {
    static const OperatorKind TAIL = {"tail", OPERATOR_STOPS, .take = keep_latest,
                                      .finish = emit_tail, .open = open_tail};
    static const OperatorKind TAIL_EACH = {"tail for each parent", OPERATOR_STOPS, .take = keep_all,
                                           .finish = emit_tail, .open = open_tail};
    return lowering_add(lowering,
                        lowering->scoped ? (Operator){&TAIL_EACH, .reads = LANE(LANE_TAG)}
                                         : (Operator){&TAIL},
                        &count, sizeof count);
}
