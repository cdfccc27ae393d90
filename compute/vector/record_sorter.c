#include "compute/vector/record_sorter.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/hash_table.h"
#include "compute/vector/group_table.h"

enum {
    PARTITIONS = 16,
    /* The scratch words that sorting needs for each record, beside two copies of it. */
    SORTING_WORDS = 5,
};

typedef struct SorterPart {
    Arena *arena;
    RecordSpill *spilled;
    RecordBlocks blocks;
    uint64_t depth; /* How often these records have been partitioned. */
    /* The last partitioning did not separate the records, so they probably share one key. */
    bool is_final;
} SorterPart;

struct RecordSorter {
    Arena *arena;
    size_t width;
    size_t key_width;
    SorterPart input;
    RecordBuffer *buffers; /* By worker. */
    VECTOR(SorterPart) waiting;
};

static uint64_t count_records(const SorterPart *part) {
    return part->spilled->count + record_blocks_count(&part->blocks);
}

RecordSorter *record_sorter_open(Arena *arena, size_t width, size_t key_width) {
    RecordSorter *sorter;
    if (!ALLOCATE(arena, sorter, 1)) {
        return NULL;
    }
    *sorter = (RecordSorter){arena, width, key_width, {arena_child(arena)}};
    return sorter->input.arena &&
                   (sorter->input.spilled = record_spill_open(sorter->input.arena)) &&
                   ALLOCATE_ZEROED(arena, sorter->buffers, (size_t)arena_context(arena)->threads)
               ? sorter
               : NULL;
}

Code *record_sorter_extend(RecordSorter *sorter, size_t worker, size_t count) {
    RecordBuffer *buffer = &sorter->buffers[worker];
    return record_spill_if_full(sorter->input.spilled, buffer)
               ? record_buffer_extend(sorter->input.arena, buffer, sorter->width, count)
               : NULL;
}

void record_sorter_adopt(RecordSorter *sorter, RecordSpill *spilled, RecordBlocks blocks) {
    sorter->input.spilled = spilled;
    sorter->input.blocks = blocks;
}

typedef struct Partitioning {
    Arena *arenas[PARTITIONS];
    RecordSpill *spilled[PARTITIONS];
    RecordBuffer buffers[PARTITIONS];
    uint64_t seed;
} Partitioning;

static bool partition_block(const RecordSorter *sorter, Partitioning *partitioning,
                            RecordBlock block) {
    size_t most = arena_context(sorter->arena)->chunk_sizes.batch_rows;
    for (size_t row = 0; row < block.count; row++) {
        const Code *record = block.words + row * sorter->width;
        size_t i = hash_mix(group_hash(record, sorter->key_width, partitioning->seed)) % PARTITIONS;
        RecordBuffer *buffer = &partitioning->buffers[i];
        Code *copy;
        TRY(copy = record_buffer_extend(partitioning->arenas[i], buffer, sorter->width, 1));
        record_copy(copy, record, sorter->width);
        TRY(buffer->count < most || record_spill_add(partitioning->spilled[i], buffer));
    }
    return cancellation_poll(arena_context(sorter->arena));
}

static bool partition(RecordSorter *sorter, const SorterPart *whole) {
    Partitioning partitioning = {.seed = hash_mix(whole->depth + 1)};
    for (size_t i = 0; i < PARTITIONS; i++) {
        TRY((partitioning.arenas[i] = arena_child(sorter->arena)) &&
            (partitioning.spilled[i] = record_spill_open(partitioning.arenas[i])));
    }
    for (size_t i = 0; i < whole->spilled->blocks.count; i++) {
        RecordBlock block;
        TRY(record_spill_read(whole->spilled, i, sorter->width, sorter->arena, &block) &&
            partition_block(sorter, &partitioning, block));
        arena_release(block.words);
    }
    VECTOR_EACH(block, &whole->blocks) {
        TRY(partition_block(sorter, &partitioning, *block));
    }

    for (size_t i = 0; i < PARTITIONS; i++) {
        SorterPart part = {partitioning.arenas[i], partitioning.spilled[i],
                           .depth = whole->depth + 1};
        TRY(record_blocks_add(part.arena, &part.blocks, &partitioning.buffers[i], 1));
        part.is_final = count_records(&part) == count_records(whole);
        TRY(VECTOR_PUSH(sorter->arena, &sorter->waiting, part));
    }
    return true;
}

static bool read_sorted(const RecordSorter *sorter, const SorterPart *part, Arena *arena,
                        RecordBlock *slice) {
    RecordBlocks blocks = {0};
    Arena *scratch;
    TRY(scratch = arena_child(arena));
    for (size_t i = 0; i < part->spilled->blocks.count; i++) {
        RecordBlock block;
        TRY(record_spill_read(part->spilled, i, sorter->width, scratch, &block) &&
            VECTOR_PUSH(scratch, &blocks, block));
    }
    VECTOR_EACH(block, &part->blocks) {
        TRY(VECTOR_PUSH(scratch, &blocks, *block));
    }
    TRY(records_sort(arena, &blocks, sorter->width, sorter->key_width, slice));
    arena_close(scratch);
    return true;
}

static bool next_slice(RecordSorter *sorter, Arena *arena, RecordBlock *slice) {
    const Context *context = arena_context(arena);
    size_t most = spill_allowance_of(context, context->budget.limit) / sizeof(Code) /
                  (2 * sorter->width + SORTING_WORDS);
    for (*slice = (RecordBlock){0}; !slice->count && sorter->waiting.count;) {
        SorterPart part = sorter->waiting.items[--sorter->waiting.count];
        bool fits = part.is_final || !sorter->key_width ||
                    count_records(&part) <= LARGER(most, context->chunk_sizes.batch_rows);
        TRY(fits ? read_sorted(sorter, &part, arena, slice) : partition(sorter, &part));
        arena_close(part.arena);
    }
    return true;
}

bool record_sorter_drain(RecordSorter *sorter, SliceVisitor *visit, void *closure) {
    Context *context = arena_context(sorter->arena);
    Arena *scratch;
    TRY(record_blocks_add(sorter->input.arena, &sorter->input.blocks, sorter->buffers,
                          (size_t)context->threads) &&
        VECTOR_PUSH(sorter->arena, &sorter->waiting, sorter->input) &&
        (scratch = arena_child(sorter->arena)));
    for (bool enough = false; !enough; arena_clear(scratch)) {
        RecordBlock slice;
        TRY(next_slice(sorter, scratch, &slice));
        Reducer any = {REDUCE_OR, .word = slice.count};
        TRY(cluster_reduce(context, &any, 1));
        enough = !any.word;
        TRY(enough || visit(closure, scratch, slice, &enough));
    }
    return true;
}
