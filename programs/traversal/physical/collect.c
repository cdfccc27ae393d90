/* Buffering the rows of each thread, and the operator that makes them a plan's output. */
#include "programs/traversal/physical/operators.h"

bool thread_buffers_open(VectorState *state) {
    return vector_allocate_by_thread(state, sizeof(RecordBuffer));
}

bool thread_buffers_absorb(VectorState *state, Frame *frame, size_t worker) {
    size_t width = expressions_count(state->op->live_before);
    Code *records;
    TRY(records = record_buffer_extend(state->arena, (RecordBuffer *)state->data + worker, width,
                                       frame->count));
    frame_store(frame, state->op->live_before, records, width);
    return true;
}

void thread_buffers_clear(VectorState *state) {
    for (int i = 0; i < state->context->threads; i++) {
        record_buffer_clear((RecordBuffer *)state->data + i);
    }
}

bool thread_buffers_list(VectorState *state, Arena *arena, RecordTable *table) {
    *table = (RecordTable){state->op->live_before};
    return record_blocks_add(arena, &table->blocks, state->data, (size_t)state->context->threads);
}

static RecordSpill *spill_of(const VectorState *state) {
    return state->output == state->execution->result ? state->execution->spilled : NULL;
}

static bool collect(VectorState *state, Frame *frame, size_t worker) {
    RecordBuffer *buffer = (RecordBuffer *)state->data + worker;
    TRY(thread_buffers_absorb(state, frame, worker));
    return !spill_of(state) || record_spill_if_full(spill_of(state), buffer);
}

static bool set_output(VectorState *state) {
    TRY(thread_buffers_list(state, state->arena, state->output));
    if (state->op->rows) {
        *state->op->rows += record_blocks_count(&state->output->blocks) +
                            (spill_of(state) ? spill_of(state)->count : 0);
    }
    return true;
}

const VectorKind COLLECT = {"collect", .absorb = collect, .open = thread_buffers_open,
                            .finish = set_output};
