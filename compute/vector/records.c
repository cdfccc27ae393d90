#include "compute/vector/records.h"

#include "base/cluster.h"
#include "base/sort.h"

bool record_blocks_add(Arena *arena, RecordBlocks *blocks, const RecordBuffer *buffers,
                       size_t count) {
    for (const RecordBuffer *buffer = buffers; buffer < buffers + count; buffer++) {
        TRY(!buffer->count ||
            VECTOR_PUSH(arena, blocks, (RecordBlock){buffer->words.items, buffer->count}));
    }
    return true;
}

size_t record_blocks_count(const RecordBlocks *blocks) {
    size_t count = 0;
    VECTOR_EACH(block, blocks) {
        count += block->count;
    }
    return count;
}

static Text bytes_of(const RecordBuffer *buffer) {
    return (Text){(const char *)buffer->words.items, buffer->words.count * sizeof(Code)};
}

bool records_exchange(Arena *arena, const RecordBuffer *buffers, size_t senders, size_t width,
                      RecordBlocks *blocks) {
    const Context *context = arena_context(arena);
    size_t ranks = (size_t)context->ranks;
    Text *outgoing;
    Text *incoming;
    TRY(ALLOCATE_ZEROED(arena, outgoing, ranks));
    for (size_t rank = 0; rank < ranks; rank++) {
        Buffer joined = {arena};
        for (size_t sender = 0; sender < senders; sender++) {
            const RecordBuffer *buffer = &buffers[sender * ranks + rank];
            if (rank == (size_t)context->rank) {
                TRY(record_blocks_add(arena, blocks, buffer, 1));
            } else if (senders == 1) {
                outgoing[rank] = bytes_of(buffer);
            } else {
                TRY(buffer_add_text(&joined, bytes_of(buffer)));
                outgoing[rank] = buffer_text(&joined);
            }
        }
    }

    TRY(cluster_exchange(arena, outgoing, &incoming));
    for (size_t rank = 0; rank < ranks; rank++) {
        RecordBlock block = {(const Code *)incoming[rank].data,
                             incoming[rank].length / sizeof(Code) / width};
        TRY(!block.count || VECTOR_PUSH(arena, blocks, block));
    }
    return true;
}

/* Sorts by one word, and then each run of ties by the next. `keys` is scratch. */
static bool sort_from(Arena *arena, const Code **records, size_t word, size_t key_width,
                      uint32_t *order, Code *keys, size_t count) {
    if (count < 2 || word == key_width) {
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        keys[i] = records[order[i]][word];
    }
    TRY(sort_keys(arena, keys, order, count));
    for (size_t begin = 0, end = 0; word + 1 < key_width && begin < count; begin = end) {
        while (end < count && keys[end] == keys[begin]) {
            end++;
        }
        TRY(sort_from(arena, records, word + 1, key_width, order + begin, keys + begin,
                      end - begin));
    }
    return true;
}

bool records_sort(Arena *arena, const RecordBlocks *blocks, size_t width, size_t key_width,
                  RecordBlock *result) {
    size_t count = record_blocks_count(blocks);
    const Code **records;
    uint32_t *order;
    Code *sorted;
    TRY(ALLOCATE(arena, records, count) && ALLOCATE(arena, sorted, count * LARGER(width, 1)) &&
        (order = sort_identity(arena, count)));
    const Code **next = records;
    VECTOR_EACH(block, blocks) {
        for (size_t i = 0; i < block->count; i++) {
            *next++ = block->words + i * width;
        }
    }

    TRY(sort_from(arena, records, 0, key_width, order, sorted, count));
    for (size_t i = 0; i < count; i++) {
        record_copy(sorted + i * width, records[order[i]], width);
    }
    arena_release(order);
    arena_release((const void *)records);
    *result = (RecordBlock){sorted, count};
    return true;
}
