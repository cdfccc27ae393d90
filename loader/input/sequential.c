/* Files that can only be read from start to end: archives, pipes, other encodings, and formats that
 * cannot be split. Each thread of a rank may be reading one of the rank's streams. */
#include "loader/input/open_file.h"

#include "base/cluster.h"
#include "base/threads.h"

enum {
    MOST_PIECES = 16 /* From one stream in one round. */
};

/* What precedes the text of a piece in a message. */
typedef struct PieceHeader {
    uint64_t file;
    uint64_t line;
    uint64_t last;
    uint64_t size;
} PieceHeader;

typedef struct CutPiece {
    const OpenFile *file;
    Piece piece;
} CutPiece;

typedef VECTOR(CutPiece) CutPieces;

/* One of the streams that a rank is reading at once. */
typedef struct StreamSlot {
    OpenFile *file; /* NULL if there is none left. */
    CutPieces cut;
} StreamSlot;

typedef struct Round {
    FileGroup *group;
    FileAccess access;
    size_t next_file;
    StreamSlot *slots;
    uint64_t streams; /* How many are being read, over all ranks. */
    uint64_t busy_ranks;
    size_t quota; /* Of pieces from each stream. */

    Arena *cutting; /* Holds the pieces of this round... */
    Arena *parsing; /* ...and of the one before, which are parsed meanwhile. */
    CutPieces arrived;
    size_t turn;
} Round;

/* Collective. Gives each slot whose stream has ended the next one. */
static bool fill_slots(Round *round) {
    const FileGroup *group = round->group;
    Context *context = arena_context(group->arena);
    Reducer sums[] = {{REDUCE_SUM}, {REDUCE_SUM}, {REDUCE_SUM, .word = (uint64_t)context->threads}};
    for (StreamSlot *slot = round->slots; slot < round->slots + context->threads; slot++) {
        *slot = (StreamSlot){slot->file && !slot->file->finished ? slot->file : NULL};
        while (!slot->file && round->next_file < group->count) {
            OpenFile *file = &group->files[round->next_file++];
            slot->file = file->access == round->access && file->stream ? file : NULL;
        }
        sums[0].word += slot->file != NULL;
    }
    sums[1].word = sums[0].word > 0;
    TRY(cluster_reduce(context, sums, LENGTH(sums)));
    round->streams = sums[0].word;
    round->busy_ranks = sums[1].word;
    size_t wanted = divide_up(sums[2].word * PIECES_PER_THREAD, LARGER(round->streams, 1));
    round->quota = SMALLER(wanted, MOST_PIECES);
    return true;
}

/* Reads the stream until a record ends after the first piece_bytes, or the stream ends. */
static bool find_cut(const FileGroup *group, OpenFile *file, size_t *end) {
    size_t size = arena_context(group->arena)->chunk_sizes.piece_bytes;
    const Buffer *pending = &file->pending;
    if (pending->count < size) {
        TRY(group_read_stream(group, file, size - pending->count));
    }
    *end = SMALLER(size, pending->count);
    uint8_t after[QUOTINGS];
    quoting_scan((Text){pending->items, *end}, file->delimiters, after);

    for (Quoting state = after[QUOTING_MAY_OPEN];;) {
        bool complete = stream_has_ended(file->stream);
        bool found = record_find_end(buffer_text(pending), complete, file->delimiters, end, &state);
        TRY(group_check_length(group, file, (Text){pending->items, *end}, file->line));
        if (found || complete) {
            file->finished = !found;
            return true;
        }
        TRY(group_read_stream(group, file, size / 64 + 1));
    }
}

/* Drops the first `size` pending bytes. */
static void consume(OpenFile *file, size_t size) {
    file->line += delimited_lines_count(buffer_text(&file->pending), size, file->delimiters);
    file->pending.count -= size;
    memmove(file->pending.items, file->pending.items + size, file->pending.count);
    if (file->finished) {
        buffer_release(&file->pending);
    }
}

static bool cut_pieces(Round *round, StreamSlot *slot) {
    OpenFile *file = slot->file;
    while (file && !file->finished && slot->cut.count < round->quota) {
        Piece piece = {.line = file->line};
        TRY(find_cut(round->group, file, &piece.text.length));
        piece.last = file->finished;
        TRY(piece.text.data =
                arena_copy(round->cutting, (Text){file->pending.items, piece.text.length}));
        TRY(VECTOR_PUSH(round->cutting, &slot->cut, (CutPiece){file, piece}));
        consume(file, piece.text.length);
    }
    return true;
}

/* Cutting comes first, because it cannot be shared; the other threads parse meanwhile. */
static bool cut_or_parse(void *job, size_t index, int thread) {
    Round *round = job;
    size_t slots = (size_t)arena_context(round->cutting)->threads;
    if (index < slots) {
        return cut_pieces(round, &round->slots[index]);
    }
    const CutPiece *cut = &round->arrived.items[index - slots];
    return group_parse(round->group, cut->file, cut->piece, thread);
}

static bool receive_pieces(Round *round, Text message) {
    for (Cursor cursor = {round->parsing, message}; cursor.rest.length;) {
        PieceHeader header;
        TRY(cursor_read(&cursor, &header, sizeof header));
        CutPiece cut = {&round->group->files[header.file], {.line = header.line, header.last}};
        TRY(cursor_take(&cursor, header.size, &cut.piece.text));
        TRY(VECTOR_PUSH(round->parsing, &round->arrived, cut));
    }
    return true;
}

static bool send_piece(const Round *round, const CutPiece *cut, Buffer *message) {
    PieceHeader header = {(uint64_t)(cut->file - round->group->files), cut->piece.line,
                          cut->piece.last, cut->piece.text.length};
    TRY(buffer_append(message, &header, sizeof header));
    TRY(buffer_add_text(message, cut->piece.text));
    arena_release(cut->piece.text.data);
    return true;
}

/* Collective. Pieces stay where they are while every rank has a stream of its own. */
static bool scatter_pieces(Round *round) {
    Arena *arena = round->cutting;
    const Context *context = arena_context(arena);
    arena_clear(round->parsing);
    round->cutting = round->parsing;
    round->parsing = arena;
    round->arrived = (CutPieces){0};

    Buffer *outgoing;
    size_t ranks = (size_t)context->ranks;
    TRY(outgoing = buffers_open(arena, ranks));
    for (int slot = 0; slot < context->threads; slot++) {
        VECTOR_EACH(cut, &round->slots[slot].cut) {
            size_t step = round->busy_ranks == ranks ? 0 : ++round->turn % ranks;
            TRY(step ? send_piece(round, cut, &outgoing[((size_t)context->rank + step) % ranks])
                     : VECTOR_PUSH(arena, &round->arrived, *cut));
        }
    }
    Text *incoming;
    TRY(cluster_exchange_buffers(arena, outgoing, &incoming));
    for (size_t rank = 0; rank < ranks; rank++) {
        TRY(receive_pieces(round, incoming[rank]));
        buffer_release(&outgoing[rank]);
    }
    return true;
}

static bool begin_rounds(FileGroup *group, FileAccess access, Round *round) {
    *round = (Round){group, access};
    return ALLOCATE_ZEROED(group->arena, round->slots,
                           (size_t)arena_context(group->arena)->threads) &&
           fill_slots(round);
}

bool group_read_scattered(FileGroup *group) {
    Context *context = arena_context(group->arena);
    Round round;
    TRY(begin_rounds(group, ACCESS_SCATTERED, &round));
    TRY((round.cutting = arena_child(group->arena)) && (round.parsing = arena_child(group->arena)));
    for (bool more = round.streams; more;) {
        more = round.streams;
        size_t tasks = (size_t)context->threads + round.arrived.count;
        TRY(threads_run(context, tasks, cut_or_parse, &round));
        TRY(load_flush(group->load) && scatter_pieces(&round) && fill_slots(&round));
    }
    arena_close(round.cutting);
    arena_close(round.parsing);
    return true;
}

/* A reader wants the same appender for all its pieces, so the slot's is used, not the thread's. */
static bool parse_serially(void *job, size_t slot, int thread) {
    (void)thread;
    Round *round = job;
    OpenFile *file = round->slots[slot].file;
    size_t size = arena_context(round->group->arena)->chunk_sizes.piece_bytes;
    for (size_t i = 0; file && !file->finished && i < PIECES_PER_THREAD; i++) {
        /* The byte after a piece tells whether a CR that ends it ends a line. */
        if (file->pending.count <= size) {
            TRY(group_read_stream(round->group, file, size + 1 - file->pending.count));
        }
        file->finished = stream_has_ended(file->stream) && file->pending.count <= size;
        Text text = {file->pending.items, SMALLER(size, file->pending.count)};
        TRY(group_parse(round->group, file, (Piece){text, file->line, file->finished}, (int)slot));
        consume(file, text.length);
    }
    return true;
}

bool group_read_serial(FileGroup *group) {
    Context *context = arena_context(group->arena);
    Round round;
    TRY(begin_rounds(group, ACCESS_SERIAL, &round));
    while (round.streams) {
        TRY(threads_run(context, (size_t)context->threads, parse_serially, &round));
        TRY(load_flush(group->load) && fill_slots(&round));
    }
    return true;
}
