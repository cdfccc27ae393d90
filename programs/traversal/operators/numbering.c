/* The operators of rowwise.h that set and extend order keys. */
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/order_key.h"

enum {
    SERIAL_RANK_SHIFT = 44
};

static bool number_rows(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Batch before = *batch;
    uint64_t first = (uint64_t)run->context->rank << SERIAL_RANK_SHIFT |
                     atomic_fetch_add(&run->subplan_state->executor->serial, batch->count);
    Value *keys;
    TRY(keys = batch_new_lane(batch, LANE_ORDER));
    for (size_t row = 0; row < batch->count; row++) {
        keys[row] = run->op->writes ? ABSENT_VALUE : batch_get(&before, LANE_ORDER, row);
        TRY(order_key_extend(batch->arena, &keys[row], first + row));
    }
    return true;
}

bool lower_order_begin(Lowering *lowering) {
    static const OperatorKind NUMBER = {"number", OPERATOR_STREAMING | OPERATOR_RACES,
                                        .transform = number_rows};
    Order before = lowering->stream.order;
    lowering->stream.order_is_partial =
        before == ORDER_NONE || (before != ORDER_SINGLE && lowering->stream.order_is_partial);
    lowering->stream.order = before == ORDER_LOOSE ? ORDER_LOOSE : ORDER_KEYED;
    if (before == ORDER_SINGLE) {
        return lower_forget(lowering, ~LANE(LANE_ORDER));
    }
    return lowering_add(lowering,
                        (Operator){&NUMBER, .writes = before == ORDER_NONE ? LANE(LANE_ORDER) : 0,
                                   .needed_for = LANE(LANE_ORDER)},
                        NULL, 0);
}

typedef struct Mark {
    Value number;
    bool leading;
} Mark;

static bool mark_rows(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    const Mark *mark = run->settings;
    const Batch before = *batch;
    Value *keys;
    TRY(keys = batch_new_lane(batch, LANE_ORDER));
    for (size_t row = 0; row < batch->count; row++) {
        Value key = run->op->writes ? ABSENT_VALUE : batch_get(&before, LANE_ORDER, row);
        TRY(order_key_join(batch->arena, mark->leading ? mark->number : key,
                           mark->leading ? key : mark->number, &keys[row]));
    }
    return true;
}

bool lower_order_mark(Lowering *lowering, uint64_t number, bool leading) {
    static const OperatorKind MARK = {"mark", OPERATOR_STREAMING, .transform = mark_rows};
    bool keyed = stream_is_keyed(&lowering->stream);
    lowering->stream.order_is_partial &= keyed;
    lowering->stream.order = keyed ? lowering->stream.order : ORDER_KEYED;
    return lowering_add(
        lowering,
        (Operator){&MARK, .writes = keyed ? 0 : LANE(LANE_ORDER), .needed_for = LANE(LANE_ORDER)},
        &(Mark){value_of_long((int64_t)number), leading}, sizeof(Mark));
}
