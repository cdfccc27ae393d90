#include "compute/vector/record_spill.h"

RecordSpill *record_spill_open(Arena *arena) {
    RecordSpill *spilled;
    if (!ALLOCATE(arena, spilled, 1)) {
        return NULL;
    }
    *spilled = (RecordSpill){spill_open(arena, NULL), PTHREAD_MUTEX_INITIALIZER};
    return spilled->spill ? spilled : NULL;
}

bool record_spill_add(RecordSpill *spilled, RecordBuffer *buffer) {
    Arena *arena = spilled->spill->arena;
    size_t most = arena_context(arena)->chunk_sizes.batch_rows;
    size_t width = buffer->words.count / buffer->count;
    size_t first = 0;
    for (; first + most <= buffer->count; first += most) {
        Text bytes = {(const char *)(buffer->words.items + first * width),
                      most * width * sizeof(Code)};
        SpillExtent extent;
        TRY(spill_write(spilled->spill, bytes, &extent));
        pthread_mutex_lock(&spilled->lock);
        bool added = VECTOR_PUSH(arena, &spilled->blocks, extent);
        spilled->count += most;
        pthread_mutex_unlock(&spilled->lock);
        TRY(added);
    }
    buffer->count -= first;
    buffer->words.count = buffer->count * width;
    memmove(buffer->words.items, buffer->words.items + first * width,
            buffer->words.count * sizeof(Code));
    return true;
}

bool record_spill_if_full(RecordSpill *spilled, RecordBuffer *buffer) {
    const Context *context = arena_context(spilled->spill->arena);
    return buffer->words.count * sizeof(Code) <=
               spill_allowance(context) / 2 / (size_t)context->threads ||
           record_spill_add(spilled, buffer);
}

bool record_spill_read(const RecordSpill *spilled, size_t index, size_t width, Arena *arena,
                       RecordBlock *block) {
    SpillExtent extent = spilled->blocks.items[index];
    Code *words;
    TRY(ALLOCATE(arena, words, extent.size / sizeof(Code)));
    *block = (RecordBlock){words, extent.size / sizeof(Code) / width};
    return spill_read(spilled->spill, extent, words);
}
