#include "programs/traversal/operators/hold.h"

typedef struct BufferSource {
    RowBuffer *row_buffer;
    Words groups;
} BufferSource;

static bool make_buffered(const void *source, size_t piece, Arena *parent, Batch **batch) {
    const BufferSource *buffered = source;
    const Text *packed_batches = buffered->row_buffer->packed_batches.items;
    const uint64_t *group = &buffered->groups.items[piece];
    TRY(*batch = packed_batches_unpack(parent, packed_batches + group[0], group[1] - group[0]));
    for (size_t i = group[0]; i < group[1] && !buffered->row_buffer->lasts; i++) {
        arena_release(packed_batches[i].data);
    }
    return true;
}

static bool make_spilled(const void *source, size_t piece, Arena *parent, Batch **batch) {
    return (*batch = row_buffer_take((RowBuffer *)source, piece, parent));
}

bool batch_source_of_row_buffer(RowBuffer *row_buffer, BatchSource *batch_source) {
    if (row_buffer->spill && row_buffer->spill->file) {
        *batch_source = (BatchSource){row_buffer->packed_batches.count, make_spilled, row_buffer};
        return true;
    }
    BufferSource *buffered;
    TRY(ALLOCATE(row_buffer->arena, buffered, 1));
    *buffered = (BufferSource){row_buffer};
    TRY(packed_batches_group(row_buffer->arena, row_buffer->packed_batches.items,
                             row_buffer->packed_batches.count, &buffered->groups));
    *batch_source = (BatchSource){buffered->groups.count - 1, make_buffered, buffered};
    return true;
}

static bool open_hold(OperatorState *run) {
    return (run->state = (run->op->stays_in_memory ? row_buffer_open
                                                   : row_buffer_open_spilling)(run->arena));
}

static bool hold_batch(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    return row_buffer_add(run->state, batch, run->op->live);
}

static bool release_held(OperatorState *run) {
    RowBuffer *row_buffer = run->state;
    BatchSource batch_source;
    TRY(batch_source_of_row_buffer(row_buffer, &batch_source) &&
        run_emit_source(run, batch_source));
    arena_close(row_buffer->arena);
    return true;
}

bool lower_hold(Lowering *lowering) {
    static const OperatorKind HOLD = {"hold", OPERATOR_RACES | OPERATOR_KEEPS_ALL_ROWS,
                                      .absorb = hold_batch, .finish = release_held,
                                      .open = open_hold};
    return lowering_add(lowering, (Operator){&HOLD}, NULL, 0);
}
