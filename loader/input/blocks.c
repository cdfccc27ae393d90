/* Plain files, of which every thread of every rank reads its own blocks.
 *
 * In each round, blocks are first read and summarised: how many lines end in each, and what it does
 * to each state of quoting. The ranks share those few bytes, and so learn the line and the state at
 * which each block begins. A block then parses the records that begin after a line end of its own,
 * reading on past its end for the last of them. */
#include "loader/input/open_file.h"

#include "base/cluster.h"
#include "base/progress.h"
#include "base/threads.h"

enum {
    FIRST_OVERHANG = 1 << 12
};

typedef struct Summary {
    uint64_t lines;
    uint8_t quoting_after[QUOTINGS];
} Summary;

typedef struct Block {
    OpenFile *file;
    uint64_t offset;
    size_t size;
    bool is_first; /* It is the first of its file, so a record begins with it. */
    uint64_t line;
    Quoting before;
    Quoting after;
} Block;

/* Block i of a round belongs to rank i % ranks, in whose slot i / ranks it lies. */
typedef struct Round {
    FileGroup *group;
    size_t next_file;
    bool within_file;
    size_t slots;
    Block *blocks;
    size_t count;
    Buffer *texts; /* By slot, as the next. */
    Summary *summaries;
    Summary *gathered; /* By rank and slot. */
} Round;

static void plan_blocks(Round *round) {
    const FileGroup *group = round->group;
    const Context *context = arena_context(group->arena);
    round->count = 0;
    while (round->next_file < group->count &&
           round->count < round->slots * (size_t)context->ranks) {
        OpenFile *file = &group->files[round->next_file];
        if (file->access == ACCESS_BLOCKS) {
            size_t size = SMALLER(context->chunk_sizes.piece_bytes, file->size - file->offset);
            round->blocks[round->count++] = (Block){file, file->offset, size, !round->within_file};
            file->offset += size;
            round->within_file = file->offset < file->size;
        }
        round->next_file += !round->within_file;
    }
}

static const Block *block_in_slot(const Round *round, size_t slot) {
    const Context *context = arena_context(round->group->arena);
    return &round->blocks[slot * (size_t)context->ranks + (size_t)context->rank];
}

static bool reaches_end(const Block *block, const Buffer *text) {
    return block->offset + text->count == block->file->size;
}

static bool read_more(const Block *block, Buffer *text, size_t size) {
    uint64_t offset = block->offset + text->count;
    size = SMALLER(size, block->file->size - offset);
    TRY(buffer_reserve(text, size + 1));
    TRY(file_read_at(block->file->file, offset, text->items + text->count, size));
    text->count += size;
    return true;
}

static bool summarise_block(void *job, size_t slot, int thread) {
    (void)thread;
    Round *round = job;
    const Block *block = block_in_slot(round, slot);
    Buffer *text = &round->texts[slot];
    text->count = 0;
    progress_add(arena_context(text->arena), block->size);
    TRY(read_more(block, text,
                  block->size + SMALLER(block->size, FIRST_OVERHANG) +
                      block->file->delimiters.terminator.length));
    round->summaries[slot].lines =
        delimited_lines_count(buffer_text(text), block->size, block->file->delimiters);
    quoting_scan((Text){text->items, block->size}, block->file->delimiters,
                 round->summaries[slot].quoting_after);
    return true;
}

static void place_blocks(Round *round) {
    size_t ranks = (size_t)arena_context(round->group->arena)->ranks;
    for (size_t i = 0; i < round->count; i++) {
        const Summary *summary = &round->gathered[i % ranks * round->slots + i / ranks];
        Block *block = &round->blocks[i];
        block->line = block->file->line;
        block->before = block->file->quoting;
        block->after = block->file->quoting = summary->quoting_after[block->before];
        block->file->line += summary->lines;
    }
}

static bool parse_block(void *job, size_t slot, int thread) {
    Round *round = job;
    const Block *block = block_in_slot(round, slot);
    const OpenFile *file = block->file;
    Buffer *text = &round->texts[slot];

    /* With one byte to spare, a CR that ends the block is seen for what it is. A terminator belongs
     * to the block in which it begins. */
    size_t begin = 0;
    size_t terminator = file->delimiters.terminator.length;
    Quoting state = block->before;
    Text own = {text->items, SMALLER(block->size + (terminator ? terminator - 1 : 1), text->count)};
    if (!block->is_first && (!record_find_end(own, true, file->delimiters, &begin, &state) ||
                             begin > block->size + terminator)) {
        return true;
    }

    Piece piece = {.line = block->line + delimited_lines_count(own, begin, file->delimiters)};
    size_t end = block->size;
    state = block->after;
    for (;;) {
        bool complete = reaches_end(block, text);
        bool found = record_find_end(buffer_text(text), complete, file->delimiters, &end, &state);
        piece.text = (Text){text->items + begin, LARGER(end, begin) - begin};
        TRY(group_check_length(round->group, file, piece.text, piece.line));
        if (found || complete) {
            piece.last = !found;
            return group_parse(round->group, file, piece, thread);
        }
        TRY(read_more(block, text, (text->count - block->size) / 4 + FIRST_OVERHANG));
    }
}

static bool run_round(Round *round) {
    Context *context = arena_context(round->group->arena);
    size_t ranks = (size_t)context->ranks;
    size_t mine = (round->count + ranks - 1 - (size_t)context->rank) / ranks;
    TRY(threads_run(context, mine, summarise_block, round));
    TRY(cluster_gather_fixed(context, round->summaries, round->slots * sizeof(Summary),
                             round->gathered));
    place_blocks(round);
    TRY(threads_run(context, mine, parse_block, round));

    for (size_t slot = 0; slot < mine; slot++) {
        if (round->texts[slot].count > 2 * context->chunk_sizes.piece_bytes + FIRST_OVERHANG) {
            buffer_release(&round->texts[slot]);
        }
    }
    return load_flush(round->group->load);
}

bool group_read_blocks(FileGroup *group) {
    Context *context = arena_context(group->arena);
    Reducer threads = {REDUCE_MAX, .word = (uint64_t)context->threads};
    TRY(cluster_reduce(context, &threads, 1));

    Arena *arena;
    Round round = {group, .slots = threads.word * PIECES_PER_THREAD};
    size_t most = round.slots * (size_t)context->ranks;
    TRY((arena = arena_child(group->arena)) && (round.texts = buffers_open(arena, round.slots)));
    TRY(ALLOCATE(arena, round.blocks, most) && ALLOCATE(arena, round.gathered, most));
    TRY(ALLOCATE_ZEROED(arena, round.summaries, round.slots));
    for (plan_blocks(&round); round.count; plan_blocks(&round)) {
        TRY(run_round(&round));
    }
    arena_close(arena);
    return true;
}
