/* Opens the files of an import, a group at a time, and decides how each is to be read. */
#include "loader/input/open_file.h"

#include "base/cluster.h"
#include "base/progress.h"
#include "loader/formats/registry.h"

#include "loader/arrow/import_table.h"
#include <fcntl.h>
#include <sys/stat.h>

/* Every rank holds the head of each file of a group. */
enum {
    FEWEST_IN_GROUP = 16,
    MOST_IN_GROUP = 256,
};

enum {
    PIECES_IN_BUDGET = 32, /* For each thread. A piece is also held as records and as messages. */
    SMALLEST_PIECE = 1 << 16,
};

/* What the owner of a file tells the others, besides its head. */
typedef struct FileSummary {
    uint64_t is_table; /* An Arrow table, whose description follows in place of the head. */
    uint64_t whole;
    uint64_t verbatim;
    uint64_t start;
    uint64_t size;
} FileSummary;

bool group_parse(const FileGroup *group, const OpenFile *file, Piece piece, int thread) {
    Arena *scratch = group->scratches[thread];
    TRY(file->reader.read(file->reader.state, piece, load_appender(group->load, thread), scratch));
    arena_clear(scratch);
    return true;
}

bool group_read_stream(const FileGroup *group, OpenFile *file, size_t size) {
    TRY(stream_read(file->stream, &file->pending, size));
    if (file->access != ACCESS_NONE) {
        progress_add(arena_context(group->arena), stream_position(file->stream) - file->counted);
        file->counted = stream_position(file->stream);
    }
    const char *problem = stream_problem(file->stream);
    if (!problem) {
        return true;
    }
    uint64_t line = file->line + delimited_lines_count(buffer_text(&file->pending),
                                                       file->pending.count, file->delimiters);
    return load_report_fail(group->report, ERROR_INVALID, origin_of(file->source->number, line),
                            "%s", problem);
}

bool group_check_length(const FileGroup *group, const OpenFile *file, Text text, uint64_t line) {
    if (text.length <= LONGEST_RECORD) {
        return true;
    }
    size_t start = 0;
    size_t piece_bytes = arena_context(group->arena)->chunk_sizes.piece_bytes;
    Text first = {text.data, SMALLER(piece_bytes, text.length)};
    Quoting state = QUOTING_MAY_OPEN;
    for (size_t at = 0; record_find_end(first, false, file->delimiters, &at, &state);) {
        start = at;
    }
    return text.length - start <= LONGEST_RECORD ||
           load_report_fail(group->report, ERROR_LIMIT,
                            origin_of(file->source->number,
                                      line + delimited_lines_count(text, start, file->delimiters)),
                            "the record is longer than %d MB%s", LONGEST_RECORD >> 20,
                            file->delimiters.separator ? "; is a quote left open?" : "");
}

static bool read_head(const FileGroup *group, OpenFile *file, Buffer *message) {
    const Source *source = file->source;
    TRY(file->stream = stream_open(group->arena, source->path, source->options.encoding));
    TRY(group_read_stream(group, file, HEAD_BYTES));

    FileSummary opening = {.whole = stream_has_ended(file->stream)};
    opening.verbatim = stream_is_verbatim(file->stream, &opening.start) && !source->is_pipe;
    if (opening.verbatim) {
        TRY(file->file = file_open(group->arena, source->path, O_RDONLY));
        TRY(file_size(file->file, &opening.size));
    }
    return buffer_append(message, &opening, sizeof opening) &&
           buffer_add_text(message, buffer_text(&file->pending));
}

static bool open_reader(const FileGroup *group, OpenFile *file, FileSummary opening, Text head) {
    const Format *format;
    FormatReader *reader = &file->reader;
    TRY(format = format_choose(arena_context(group->arena), file->source, head));
    TRY(format->open(group->arena, group->report, file->source, head, opening.whole, reader));

    if (reader->splitting == SPLIT_QUOTED_LINES || reader->splitting == SPLIT_TERMINATORS) {
        file->delimiters = reader->delimiters;
    }
    file->access = reader->splitting == SPLIT_NOWHERE ? ACCESS_SERIAL
                   : opening.verbatim                 ? ACCESS_BLOCKS
                                                      : ACCESS_SCATTERED;
    file->line += lines_count(head, reader->skipped);
    file->offset = opening.start + reader->skipped;
    file->size = LARGER(opening.size, file->offset);
    if (file->access == ACCESS_BLOCKS) {
        buffer_release(&file->pending);
        return file->file || (file->file = file_open(group->arena, file->source->path, O_RDONLY));
    }
    if (file->stream) {
        file->pending.count -= reader->skipped;
        memmove(file->pending.items, file->pending.items + reader->skipped, file->pending.count);
    }
    return true;
}

/* A file's first bytes count before its name, since a flag may be meant for the files before it. */
static bool find_arrow_format(Arena *arena, OpenFile *file, bool *is_table) {
    const Source *source = file->source;
    *is_table = source->is_in_memory;
    if (source->is_in_memory || source->is_pipe || source->options.plugin) {
        return true;
    }
    char start[16];
    File *opened;
    TRY((opened = file_open(arena, source->path, O_RDONLY)) && file_size(opened, &file->size));
    size_t length = SMALLER(sizeof start, file->size);
    shoal_arrow_format *format = &file->table->format;
    TRY(file_read_at(opened, 0, start, length));
    *is_table = arrow_format_of_bytes((Text){start, length}, format) ||
                (source->options.format ? arrow_format_named(source->options.format, format)
                                        : arrow_format_of_name(source->path, format));
    return true;
}

static bool describe_file(const FileGroup *group, OpenFile *file, Buffer *message) {
    Arena *opening = arena_child(group->arena);
    bool is_table;
    TRY(opening && find_arrow_format(opening, file, &is_table));
    arena_close(opening);
    if (!is_table) {
        return read_head(group, file, message);
    }
    return buffer_append(message, &(FileSummary){.is_table = true, .size = file->size},
                         sizeof(FileSummary)) &&
           arrow_table_describe(file->table, message);
}

static bool open_file(const FileGroup *group, const Source *source, OpenFile *file) {
    const Context *context = arena_context(group->arena);
    *file = (OpenFile){source, .line = 1, .pending = {group->arena}};
    TRY(ALLOCATE(group->arena, file->table, 1));
    *file->table = (ArrowTable){group->arena, group->report, source};

    Buffer message = {group->arena};
    TRY(context->rank != source->owner || describe_file(group, file, &message));
    Cursor cursor = {group->arena, buffer_text(&message)};
    FileSummary opening;
    TRY(cluster_broadcast(group->arena, source->owner, &cursor.rest));
    TRY(cursor_read(&cursor, &opening, sizeof opening));
    if (opening.is_table) {
        TRY(arrow_table_learn(file->table, cursor.rest));
        file->access = file->table->header ? ACCESS_ROW_GROUPS : ACCESS_NONE;
        file->size = opening.size;
        return true;
    }
    bool is_empty = opening.whole && text_trim(cursor.rest).length == 0;
    return is_empty || open_reader(group, file, opening, cursor.rest);
}

static bool has_only_edges(const OpenFile *file) {
    bool has_edges = file->access == ACCESS_ROW_GROUPS ? file->table->header->kind == KIND_EDGE
                                                       : file->reader.has_only_edges;
    return file->access == ACCESS_NONE ||
           (has_edges && file->source->options.directedness != STATED_UNDIRECTED);
}

static bool read_group(FileGroup *group, const Source *const *sources) {
    const Context *context = arena_context(group->arena);
    TRY(ALLOCATE(group->arena, group->files, group->count));
    TRY(ALLOCATE(group->arena, group->scratches, (size_t)context->threads));
    for (int thread = 0; thread < context->threads; thread++) {
        TRY(group->scratches[thread] = arena_child(group->arena));
    }
    for (size_t i = 0; i < group->count; i++) {
        TRY(open_file(group, sources[i], &group->files[i]));
        group->has_only_edges &= has_only_edges(&group->files[i]);
    }
    load_expect_only_edges(group->load, group->has_only_edges);

    TRY(group_read_blocks(group) && group_read_scattered(group) && group_read_serial(group) &&
        group_read_row_groups(group));
    for (size_t i = 0; i < group->count; i++) {
        const FormatReader *reader = &group->files[i].reader;
        TRY(!reader->finish || reader->finish(reader->state, group->load));
    }
    return true;
}

/* The bytes of all sources, or 0 if a pipe or a table in memory is among them. */
static uint64_t total_size(const Sources *sources) {
    uint64_t total = 0;
    VECTOR_EACH(source, sources) {
        struct stat status;
        if (source->is_pipe || source->is_in_memory || stat(source->path, &status) != 0) {
            return 0;
        }
        total += (uint64_t)status.st_size;
    }
    return total;
}

static bool order_sources(Arena *arena, const Sources *sources, const Source ***order) {
    size_t count = 0;
    TRY(ALLOCATE(arena, *order, sources->count));
    for (int is_late = 0; is_late < 2; is_late++) {
        VECTOR_EACH(source, sources) {
            if (source_may_be_header(source) != is_late) {
                (*order)[count++] = source;
            }
        }
    }
    return true;
}

bool input_read(Arena *arena, const Sources *sources, LoadReport *report, Load *load) {
    Context *context = arena_context(arena);
    size_t threads = (size_t)context->threads;
    size_t affordable = LARGER(context->budget.limit / threads / PIECES_IN_BUDGET, SMALLEST_PIECE);
    Reducer all[] = {{REDUCE_SUM, .word = threads}, {REDUCE_MIN, .word = affordable}};
    TRY(cluster_reduce(context, all, LENGTH(all)));
    context->chunk_sizes.piece_bytes = SMALLER(context->chunk_sizes.piece_bytes, all[1].word);
    size_t most = SMALLER(LARGER(2 * all[0].word, FEWEST_IN_GROUP), MOST_IN_GROUP);
    progress_begin(context, "reading", PROGRESS_BYTES, context->rank ? 0 : total_size(sources));

    const Source **order;
    TRY(order_sources(arena, sources, &order));
    bool only_edges = true;
    for (size_t first = 0; first < sources->count; first += most) {
        FileGroup group = {arena_child(arena), report, load,
                           .count = SMALLER(most, sources->count - first), only_edges};
        TRY(group.arena && read_group(&group, order + first));
        only_edges = group.has_only_edges;
        arena_close(group.arena);
    }
    return true;
}
