/* The operator that sends rows to other ranks, or redistributes them among threads. */
#include "programs/traversal/physical/operators.h"

static size_t destinations(const VectorState *state) {
    return state->op->key ? (size_t)state->context->ranks : 1;
}

static bool open_exchange(VectorState *state) {
    return vector_allocate_by_thread(state, destinations(state) * sizeof(RecordBuffer));
}

/* Appends each row to the buffer of its destination rank. */
static bool address(VectorState *state, Frame *frame, size_t worker) {
    const VectorOperator *op = state->op;
    size_t ranks = destinations(state);
    if (ranks == 1) {
        return thread_buffers_absorb(state, frame, worker);
    }
    RecordBuffer *buffers = (RecordBuffer *)state->data + worker * ranks;
    const Numbering numbering = *state->execution->numbering;
    const Code *keys = frame_read(frame, op->key);
    bool by_owner = state->execution->plan->expressions[op->key].encoding.type == VALUE_VERTEX;
    size_t width = expressions_count(op->live_before);
    size_t count = frame->count;
    uint32_t *restrict owners = frame->selection;
    uint32_t *restrict places = frame->begins;
    uint32_t sizes[ranks];
    Code *records[ranks];
    memset(sizes, 0, sizeof sizes);
    for (size_t i = 0; i < count; i++) {
        owners[i] = by_owner ? (uint32_t)numbering_owner(&numbering, keys[i])
                             : (uint32_t)((hash_mix(keys[i]) >> 32) * ranks >> 32);
        places[i] = sizes[owners[i]]++ * (uint32_t)width;
    }
    for (size_t rank = 0; rank < ranks; rank++) {
        TRY(records[rank] = record_buffer_extend(state->arena, &buffers[rank], width, sizes[rank]));
    }

    size_t place = 0;
    EXPRESSIONS_EACH(id, op->live_before) {
        const Code *codes = frame_read(frame, id);
        for (size_t i = 0; i < count; i++) {
            records[owners[i]][places[i] + place] = codes[i];
        }
        place++;
    }
    return true;
}

static bool send_wave(VectorState *state) {
    size_t threads = (size_t)state->context->threads;
    RecordBuffer *buffers = state->data;
    RecordTable table = {state->op->live_before};
    Arena *scratch;
    TRY(scratch = arena_child(state->arena));
    TRY(destinations(state) == 1
            ? thread_buffers_list(state, scratch, &table)
            : records_exchange(scratch, buffers, threads, expressions_count(table.expressions),
                               &table.blocks));
    TRY(vector_emit(state, &table));
    for (size_t i = 0; i < threads * destinations(state); i++) {
        record_buffer_clear(&buffers[i]);
    }
    arena_close(scratch);
    return true;
}

const VectorKind EXCHANGE = {"exchange", .absorb = address, .open = open_exchange,
                             .drain = send_wave};
