/* Windows on a stream without an order: rows count as they arrive. */
#include "base/cluster.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/finished_parents.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/sort.h"

typedef struct Cut {
    Window window;
    bool tracks_finished;
} Cut;

typedef struct CutState {
    uint64_t position;
    Words positions; /* By parent. */
    FinishedParents finished;
} CutState;

static bool open_cut(OperatorState *run) {
    run->satisfied = ((const Cut *)run->settings)->window.high == 0;
    return (run->state = arena_zeroed(run->arena, 1, sizeof(CutState)));
}

static bool position_of_parent(OperatorState *run, Value tag, uint64_t **position) {
    Words *positions = &((CutState *)run->state)->positions;
    while (positions->count <= handle_index(tag.word)) {
        TRY(VECTOR_PUSH(run->arena, positions, 0));
    }
    *position = &positions->items[handle_index(tag.word)];
    return true;
}

/* `position` is NULL in a scope. */
static bool cut_batch(OperatorState *run, Batch *batch, uint64_t *position) {
    const Cut *cut = run->settings;
    bool scoped = !position;
    uint64_t *bulks;
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, bulks, batch->count) && ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        TRY(!scoped || position_of_parent(run, batch->lanes[LANE_TAG][row], &position));
        bool open = *position < cut->window.high;
        bulks[row] = window_overlap(cut->window, *position, batch->bulks[row]);
        *position = add_saturating(*position, batch->bulks[row]);
        TRY(cut->window.high != UINT64_MAX || bulk_check(run->context, *position));
        TRY(!cut->tracks_finished || !open || *position < cut->window.high ||
            finished_parents_add(run, &((CutState *)run->state)->finished,
                                 handle_index(batch->lanes[LANE_TAG][row].word)));
        rows[count] = row;
        count += bulks[row] > 0;
    }
    batch->bulks = bulks;
    return count == batch->count || batch_select(batch, rows, count);
}

bool wave_position(const OperatorState *run, const Batches *wave, uint64_t *total,
                   uint64_t *first) {
    uint64_t mine = 0;
    uint64_t *all;
    Arena *scratch;
    VECTOR_EACH(batch, wave) {
        mine = add_saturating(mine, batch_bulk(*batch));
    }
    TRY((scratch = arena_child(run->arena)) && ALLOCATE(scratch, all, (size_t)run->context->ranks));
    TRY(cluster_gather_fixed(run->context, &mine, sizeof mine, all));
    *first = *total;
    for (int rank = 0; rank < run->context->ranks; rank++) {
        *total = add_saturating(*total, all[rank]);
        *first = rank < run->context->rank ? *total : *first;
    }
    arena_close(scratch);
    return true;
}

static bool cut_all(OperatorState *run, const Batches *wave) {
    CutState *progress = run->state;
    uint64_t position;
    TRY(wave_position(run, wave, &progress->position, &position));
    VECTOR_EACH(batch, wave) {
        TRY(cut_batch(run, *batch, &position));
    }
    run->satisfied = progress->position >= ((const Cut *)run->settings)->window.high;
    return run_emit(run, wave);
}

static bool cut_each(OperatorState *run, const Batches *wave) {
    VECTOR_EACH(batch, wave) {
        TRY(cut_batch(run, *batch, NULL));
    }
    TRY(!((const Cut *)run->settings)->tracks_finished ||
        finished_parents_publish(run, &((CutState *)run->state)->finished));
    return run_emit(run, wave);
}

static bool parent_has_room(const OperatorState *run, const Batch *batch, size_t row) {
    return !finished_parents_has(&((const CutState *)run->state)->finished,
                                 batch_get(batch, LANE_TAG, row));
}

/* Lowers a window on a stream without order keys. */
static bool lower_cut(Lowering *lowering, Window window) {
    static const OperatorKind CUT = {"range", OPERATOR_STOPS, .take = cut_all, .open = open_cut};
    static const OperatorKind CUT_EACH = {"range for each parent", OPERATOR_STOPS, .take = cut_each,
                                          .open = open_cut, .wants = parent_has_room};
    lowering->plan->repeatable |= window.high && lowering->stream.order != ORDER_SINGLE;
    TRY(!lowering->scoped || lower_to_parent(lowering));
    if (window.from_end) {
        return lower_tail(lowering, window.high);
    }
    Cut cut = {window, lowering->scoped && finished_parents_pays(lowering->subplan)};
    return lowering_add(lowering,
                        lowering->scoped ? (Operator){&CUT_EACH, .reads = LANE(LANE_TAG)}
                                         : (Operator){&CUT},
                        &cut, sizeof cut);
}

bool lower_window(Lowering *lowering, Window window) {
    if (window.low >= window.high) {
        window = (Window){0, 0};
    }
    TRY(stream_is_keyed(&lowering->stream) && window.high ? lower_sorted_window(lowering, window)
                                                          : lower_cut(lowering, window));
    lowering->stream.order = window.high - window.low <= 1 ? ORDER_SINGLE : lowering->stream.order;
    return true;
}
