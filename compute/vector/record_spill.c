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
    for (size_t first = 0; first < buffer->count; first += most) {
        size_t width = buffer->words.count / buffer->count;
        size_t count = SMALLER(most, buffer->count - first);
        Text bytes = {(const char *)(buffer->words.items + first * width),
                      count * width * sizeof(Code)};
        SpillExtent extent;
        TRY(spill_write(spilled->spill, bytes, &extent));
        pthread_mutex_lock(&spilled->lock);
        bool added = VECTOR_PUSH(arena, &spilled->blocks, extent);
        spilled->count += count;
        pthread_mutex_unlock(&spilled->lock);
        TRY(added);
    }
    record_buffer_clear(buffer);
    return true;
}

bool record_spill_read(const RecordSpill *spilled, size_t index, size_t width, Arena *arena,
                       RecordBlock *block) {
    SpillExtent extent = spilled->blocks.items[index];
    Code *words;
    TRY(ALLOCATE(arena, words, extent.size / sizeof(Code)));
    *block = (RecordBlock){words, extent.size / sizeof(Code) / width};
    return spill_read(spilled->spill, extent, words);
}
