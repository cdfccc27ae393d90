#include "programs/traversal/operators/scope_operator.h"

#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/finished_parents.h"
#include "programs/traversal/order_key.h"

typedef struct Return {
    bool needs_value;
    bool keyed;
    bool tracks_finished;
    Lane result;
    Lane index;
} Return;

static bool extend_to(Arena *arena, Values *values, size_t number) {
    while (values->count <= number) {
        TRY(VECTOR_PUSH(arena, values, ABSENT_VALUE));
    }
    return true;
}

static bool note_first(OperatorState *run, const Batch *batch, size_t row) {
    const Return *how = run->settings;
    FirstResults *firsts = run->subplan_state->closure;
    uint32_t number = handle_index(batch->lanes[LANE_TAG][row].word);
    TRY(extend_to(firsts->arena, &firsts->values, number));
    Value *first = &firsts->values.items[number];
    if (how->keyed) {
        Value key = batch_get(batch, LANE_ORDER, row);
        TRY(extend_to(firsts->arena, &firsts->keys, number));
        if (first->type != VALUE_ABSENT &&
            order_key_compare(key, firsts->keys.items[number]) >= 0) {
            return true;
        }
        firsts->keys.items[number] = key;
        TRY(value_keep(firsts->arena, &firsts->keys.items[number]));
    } else if (first->type != VALUE_ABSENT) {
        return true;
    }
    *first = how->needs_value ? batch_get(batch, LANE_OBJECT, row) : value_of_bool(true);
    return value_keep(firsts->arena, first) &&
           (!how->tracks_finished || finished_parents_add(run, run->state, number));
}

static bool return_first(OperatorState *run, const Batches *wave) {
    TRY(run->state || (run->state = arena_zeroed(run->arena, 1, sizeof(FinishedParents))));
    VECTOR_EACH(batch, wave) {
        for (size_t row = 0; row < (*batch)->count; row++) {
            TRY(note_first(run, *batch, row));
        }
    }
    return !((const Return *)run->settings)->tracks_finished ||
           finished_parents_publish(run, run->state);
}

static bool parent_lacks_result(const OperatorState *run, const Batch *batch, size_t row) {
    return !finished_parents_has(run->state, batch_get(batch, LANE_TAG, row));
}

bool lower_return_first(Lowering *child, bool needs_value) {
    static const OperatorKind FIRST = {"return the first", OPERATOR_STOPS, .take = return_first,
                                       .wants = parent_lacks_result};
    Return how = {needs_value, needs_value && stream_is_keyed(&child->stream)};
    how.tracks_finished =
        !how.keyed && child->stream.order != ORDER_SINGLE && finished_parents_pays(child->subplan);
    LaneSet reads =
        LANE(LANE_TAG) | (needs_value ? LANE(LANE_OBJECT) : 0) | (how.keyed ? LANE(LANE_ORDER) : 0);
    return lower_to_parent(child) &&
           lowering_add(child, (Operator){&FIRST, .reads = reads}, &how, sizeof how);
}

static bool return_slots(OperatorState *run, const Batches *wave) {
    const Return *how = run->settings;
    const FirstResults *firsts = run->subplan_state->closure;
    VECTOR_EACH(batch, wave) {
        for (size_t row = 0; row < (*batch)->count; row++) {
            Value list = firsts->values.items[handle_index((*batch)->lanes[LANE_TAG][row].word)];
            Value *slot = (Value *)&list.items[(*batch)->lanes[how->index][row].integer];
            *slot = batch_get(*batch, how->result, row);
            TRY(value_keep(firsts->arena, slot));
        }
    }
    return true;
}

bool lower_return_slot(Lowering *child, Lane result, Lane index) {
    static const OperatorKind SLOT = {"return each", .take = return_slots};
    return lower_to_parent(child) &&
           lowering_add(child,
                        (Operator){&SLOT, .reads = LANE(LANE_TAG) | LANE(result) | LANE(index)},
                        &(Return){.result = result, .index = index}, sizeof(Return));
}

typedef struct ParentJoin {
    const OperatorState *run;
    const Batches *wave;
} ParentJoin;

static bool join_keys(Batch *batch, const Batch *results) {
    const Batch before = *batch;
    Value *keys;
    TRY(keys = batch_new_lane(batch, LANE_ORDER));
    for (size_t row = 0; row < batch->count; row++) {
        TRY(order_key_join(batch->arena, batch_get(&before, LANE_ORDER, row),
                           batch_get(results, LANE_ORDER, row), &keys[row]));
    }
    return true;
}

static bool make_joined(const void *source, size_t piece, Arena *parent, Batch **output) {
    const ParentJoin *join = source;
    const ParentBatch *parent_batch = join->run->subplan_state->closure;
    const Batch *results = join->wave->items[piece];
    LaneSet returned = join->run->op->reads & ~(LANE(LANE_TAG) | LANE(LANE_ORDER));
    Batch *batch;
    uint32_t *rows;
    TRY(*output = batch =
            batch_slice(parent, parent_batch->parents, 0, parent_batch->parents->count));
    TRY(ALLOCATE(batch->arena, rows, results->count));
    for (size_t row = 0; row < results->count; row++) {
        rows[row] = handle_index(results->lanes[LANE_TAG][row].word);
    }
    batch->filled &= parent_batch->owner->op->live & ~returned;
    TRY(batch_select(batch, rows, results->count));
    for (size_t row = 0; row < results->count; row++) {
        batch->bulks[row] = multiply_saturating(batch->bulks[row], results->bulks[row]);
    }
    LANES_EACH(lane, returned & results->filled) {
        batch->lanes[lane] = results->lanes[lane];
        batch->filled |= LANE(lane);
    }
    return !(join->run->op->reads & LANE(LANE_ORDER)) || join_keys(batch, results);
}

static bool return_all(OperatorState *run, const Batches *wave) {
    ParentBatch *parent_batch = run->subplan_state->closure;
    VECTOR_EACH(batch, wave) {
        for (size_t row = 0; row < (*batch)->count; row++) {
            parent_batch->firsts.values.items[handle_index((*batch)->lanes[LANE_TAG][row].word)] =
                NULL_VALUE;
        }
    }
    return run_emit_source(parent_batch->owner,
                           (BatchSource){wave->count, make_joined, &(ParentJoin){run, wave}});
}

bool lower_return_all(Lowering *child) {
    static const OperatorKind ALL = {"return all", OPERATOR_STREAMING, .take = return_all};
    return lower_to_parent(child) &&
           lowering_add(child, (Operator){&ALL, .reads = LANE(LANE_TAG)}, NULL, 0);
}
