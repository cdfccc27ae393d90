#include "loader/results.h"

#include "base/atomic_file.h"
#include "base/cluster.h"
#include "base/file.h"
#include "base/threads.h"
#include "loader/arrow/result_file.h"
#include "loader/output_guard.h"
#include "loader/result_layout.h"
#include "loader/writers/json_value.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    SLICE_ROWS = 512,
    ROUND_BYTES = 1 << 20, /* Of repeated rows, that a rank holds at once. */
    CLOSING_BYTES = 8 * sizeof((Error){0}).message, /* So that a lack of memory can be reported. */
};

#define RESULT_OPENING "{\"result\":["

/* The text of SLICE_ROWS rows, each written once, by one thread. */
typedef struct Slice {
    Buffer text;
    uint64_t remarks;
    size_t ends[SLICE_ROWS];
} Slice;

struct Results {
    Arena *arena;
    Context *context;
    ResultOptions options;
    AtomicFile *atomic_file;
    ResultFile *arrow_file; /* It is the sink of a format that is not text. */
    Transcript *transcript;
    bool torn;        /* A write to the atomic file failed on this rank. */
    uint64_t remarks; /* Those due, and those made. */
    uint64_t remarks_made;
    bool printed; /* Rank 0 has begun a table before. */
    Buffer ready; /* Rank 0's text around the rows, which it has yet to send. */
    Buffer round;
    VECTOR(Slice) slices;

    Arena *statement;
    Layout layout;
    bool has_rows;
    bool has_content; /* It has been given rows, or has announced columns. */
    bool sampling;    /* The first rows are collecting on rank 0, to settle the layout. */
    uint64_t sampled;
    Values sample;
    uint64_t offered; /* Rows, shown or not, if the layout cuts. */
    bool itemised;    /* They were members. */
};

/* Rows on their way out, and how far they have got. */
typedef struct Batch {
    Results *results;
    ResultRows rows;
    size_t row;
    uint64_t repeats; /* Of that row, that are done. */
} Batch;

static bool claim_path(Arena *arena, ResultFormat format, const char **path) {
    return result_format_check_path(arena_context(arena), format, *path) &&
           output_guard_claim(arena, path);
}

bool results_check_path(Arena *arena, const char *path) {
    return claim_path(arena, result_format_of_path(path, RESULTS_CSV), &path);
}

static bool open_target(Results *results) {
    Arena *arena = results->arena;
    ResultOptions *options = &results->options;
    shoal_arrow_format format;
    if (options->path) {
        options->sink = NULL;
        TRY(claim_path(arena, options->format, &options->path));
    }
    if (options->path && result_format_is_arrow(options->format, &format)) {
        TRY(results->arrow_file = result_file_open(arena, options->path, format));
        options->sink = result_file_sink(results->arrow_file);
        options->path = NULL;
    }
    options->format =
        options->sink ? RESULTS_JSONL : options->format; /* It has no text but rows. */
    return (results->atomic_file = options->path ? atomic_file_open(arena, options->path)
                                                 : atomic_file_of_stdout(arena));
}

Results *results_open(Arena *arena, ResultOptions options) {
    Results *results;
    if (!ALLOCATE(arena, results, 1)) {
        return NULL;
    }
    *results = (Results){arena, arena_context(arena), options, .ready = {arena}, .round = {arena}};
    bool opened = (results->statement = arena_child(arena)) &&
                  buffer_reserve(&results->ready, CLOSING_BYTES) && open_target(results);
    return opened ? results : NULL;
}

void results_transcribe(Results *results, Transcript *transcript) {
    results->transcript = transcript;
}

/* Local. */
static bool transcribe_own(Transcript *transcript, Text text) {
    transcript->is_cut |= transcript->text.count + text.length > transcript->room;
    return transcript->is_cut || buffer_add_text(&transcript->text, text);
}

static bool transcribe_all(Results *results, Text text) {
    Context *context = results->context;
    Transcript *transcript = results->transcript;
    size_t room = transcript->is_cut ? 0 : transcript->room - transcript->text.count;
    Reducer sizes[] = {{REDUCE_SUM, .word = text.length}, {REDUCE_MIN, .word = room}};
    TRY(cluster_reduce(context, sizes, LENGTH(sizes)));
    transcript->is_cut |= sizes[0].word > sizes[1].word;
    if (sizes[0].word == 0 || sizes[0].word > sizes[1].word) {
        return true;
    }
    Arena *scratch;
    Text *all;
    TRY((scratch = arena_child(results->statement)) && cluster_gather(scratch, text, &all));
    for (int rank = 0; context->rank == 0 && rank < context->ranks; rank++) {
        TRY(transcribe_own(transcript, all[rank]));
    }
    arena_close(scratch);
    return true;
}

/* Local. Stdout takes rank 0's own text at once; a file has to wait for the next send. */
static bool flush_locally(Results *results) {
    if (results->options.path) {
        return true;
    }
    Text text = buffer_text(&results->ready);
    results->ready.count = 0;
    return file_write(&(File){results->context, "stdout", STDOUT_FILENO}, text) &&
           (!results->transcript || transcribe_own(results->transcript, text));
}

/* Follows an agreement, so that a failure here is one of writing. */
static bool send_text(Results *results, Text text) {
    bool sent = atomic_file_append(results->atomic_file, text);
    results->torn |= !sent && results->options.path;
    return sent && (!results->transcript || transcribe_all(results, text));
}

/* Sends rank 0's own text. */
static bool flush(Results *results) {
    if (!results->options.path) {
        return flush_locally(results);
    }
    TRY(cluster_agree(results->context) && send_text(results, buffer_text(&results->ready)));
    results->ready.count = 0;
    return true;
}

bool results_repeat(Results *results, Text text) {
    results->printed |= text.length > 0;
    return (results->context->rank != 0 || buffer_add_text(&results->ready, text)) &&
           flush(results);
}

static uint64_t bulk_of(const Batch *batch) {
    return batch->rows.bulks ? batch->rows.bulks[batch->row] : 1;
}

/* Steps over rows that are done or do not count. False at the end. */
static bool batch_has_more(Batch *batch) {
    while (batch->row < batch->rows.count && batch->repeats == bulk_of(batch)) {
        batch->row++;
        batch->repeats = 0;
    }
    return batch->row < batch->rows.count;
}

/* Local, on rank 0. The one map of the sample gives way to its entries. */
static bool unfold_sample(Results *results) {
    Value map = results->sample.items[0];
    size_t entries = map.length / 2;
    if (results->layout.cuts && !results->itemised) {
        results->offered = entries;
        entries = SMALLER(entries, (size_t)results->options.most_rows);
    }
    results->sample.count = 0;
    for (size_t i = 0; i < entries; i++) {
        TRY(VECTOR_PUSH(results->statement, &results->sample,
                        value_of_items(VALUE_ENTRY, map.items + 2 * i, 2)));
    }
    return layout_settle_entries(results->statement, &results->layout, results->sample.items,
                                 entries);
}

/* Local, on rank 0. Settles the layout, and writes the header and the sample. */
static bool write_sample(Results *results) {
    Layout *layout = &results->layout;
    TRY(layout_settle(results->statement, layout, results->sample.items,
                      results->sample.count / layout->stride));
    bool is_lone_map = !layout->names.length && results->sample.count == 1 &&
                       results->sample.items[0].type == VALUE_MAP;
    TRY(!is_lone_map || unfold_sample(results));
    size_t rows = results->sample.count / layout->stride;
    bool parted = layout->format == RESULTS_TABLE && layout->names.length && results->printed;
    results->printed |= rows || layout->names.length;
    TRY(!parted || buffer_add_byte(&results->ready, '\n'));
    TRY(layout_add_header(layout, &results->ready, &results->remarks));
    for (size_t row = 0; row < rows; row++) {
        TRY(layout_add_row(layout, &results->ready, results->sample.items + row * layout->stride,
                           &results->remarks));
    }
    return true;
}

/* The members are too many to be columns, so the line begins, with those of the sample. */
static bool open_whole(Results *results) {
    const Layout *layout = &results->layout;
    Buffer members = {results->statement};
    results->sampling = false;
    results->has_rows = results->printed = true;
    VECTOR_EACH(member, &results->sample) {
        TRY(layout_add_row(layout, &members, member, &results->remarks));
    }
    if (results->context->rank == 0) {
        ASSUME(members.items);
        TRY(layout->format != RESULTS_GRAPHSON ||
            buffer_add_string(&results->ready, RESULT_OPENING));
        TRY(buffer_add_text(&results->ready, layout->opening) &&
            buffer_add_text(&results->ready,
                            text_from(buffer_text(&members), layout_separator_length(layout))));
    }
    return flush(results);
}

static bool share_layout(Results *results) {
    Buffer encoded = {results->statement};
    results->sampling = false;
    if (results->context->rank == 0) {
        TRY(write_sample(results) && layout_encode(&encoded, &results->layout));
    }
    Cursor cursor = {results->statement, buffer_text(&encoded)};
    return cluster_broadcast(results->statement, 0, &cursor.rest) &&
           layout_decode(&cursor, &results->layout) && flush(results);
}

/* Moves rows from the front of the batches into the sample, until that is full. So the layout does
 * not depend on how the rows are spread over ranks and calls. */
static bool take_sample(Results *results, Batch *batch) {
    Arena *arena = results->statement;
    size_t stride = results->layout.stride;
    uint64_t most = results->options.sink ? VALUE_LONGEST / 2 : LAYOUT_SAMPLE_ROWS;
    uint64_t room = most - results->sampled;
    uint64_t offered = 0;
    for (Batch ahead = *batch; offered < room && batch_has_more(&ahead);
         ahead.repeats = bulk_of(&ahead)) {
        offered += SMALLER(room - offered, bulk_of(&ahead) - ahead.repeats);
    }
    uint64_t before;
    uint64_t total;
    TRY(cluster_prefix(results->context, offered, &before, &total));
    if (results->options.sink && total >= room) {
        return fail(results->context, ERROR_LIMIT,
                    "a collection of %lu members or more cannot be one cell; unfold() it", most);
    }

    Buffer encoded = {arena};
    for (; before < room && batch_has_more(batch); before++, batch->repeats++) {
        for (size_t i = 0; i < stride; i++) {
            TRY(value_encode(&encoded, batch->rows.cells[batch->row * stride + i]));
        }
    }
    Text *all;
    TRY(!total || cluster_gather(arena, buffer_text(&encoded), &all));
    for (int rank = 0; total && results->context->rank == 0 && rank < results->context->ranks;
         rank++) {
        for (Cursor cursor = {arena, all[rank]}; cursor.rest.length;) {
            Value cell;
            TRY(value_decode(&cursor, &cell) && VECTOR_PUSH(arena, &results->sample, cell));
        }
    }
    results->sampled += SMALLER(total, room);
    if (total < room) {
        return true;
    }
    if (results->layout.whole == VALUE_MAP && layout_needs_sample(&results->layout)) {
        results->layout.whole = VALUE_ABSENT; /* Its entries are the rows. */
    }
    return results->layout.whole ? open_whole(results) : share_layout(results);
}

bool results_begin(Results *results, const char *const *columns, size_t count) {
    Value *names;
    TRY(ALLOCATE(results->statement, names, count));
    for (size_t i = 0; i < count; i++) {
        names[i] = value_of_string(columns[i]);
        TRY(value_keep(results->statement, &names[i]));
    }
    results->layout = (Layout){results->options.format, results->options.verbatim, LARGER(count, 1),
                               value_of_items(VALUE_LIST, names, count)};
    results->layout.cuts = results->options.most_rows && results->options.format == RESULTS_TABLE &&
                           !results->options.path;
    results->sampling = layout_needs_sample(&results->layout);
    results->has_content = count > 0 || results->options.sink;
    if (results->arrow_file && results->transcript) {
        results->transcript->is_cut = true; /* It holds only text. */
    }
    if (results->options.sink) {
        return results->options.sink->begin(results->options.sink->closure, columns, count);
    }
    if (results->context->rank == 0 && !results->sampling) {
        TRY(layout_add_header(&results->layout, &results->ready, &results->remarks));
    }
    return flush(results);
}

bool results_expect_keys(Results *results, Value keys) {
    const ResultSink *sink = results->options.sink;
    return !sink || !sink->expect_keys || sink->expect_keys(sink->closure, keys);
}

bool results_take_properties(const Results *results) {
    return results->options.sink && results->options.sink->takes_properties;
}

bool results_leave_rows(const Results *results) {
    return results->options.sink && results->options.sink->leaves_rows;
}

bool results_have_content(const Results *results) {
    return results->has_content;
}

static bool format_slice(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Batch *batch = job;
    const Layout *layout = &batch->results->layout;
    Slice *slice = &batch->results->slices.items[begin / SLICE_ROWS];
    slice->text.count = 0;
    slice->remarks = 0;
    for (size_t row = begin; row < end; row++) {
        if (row >= batch->row && (!batch->rows.bulks || batch->rows.bulks[row])) {
            TRY(layout_add_row(layout, &slice->text, batch->rows.cells + row * layout->stride,
                               &slice->remarks));
        }
        slice->ends[row - begin] = slice->text.count;
    }
    return true;
}

static bool open_slices(Results *results, size_t count) {
    while (results->slices.count < count) {
        TRY(VECTOR_PUSH(results->arena, &results->slices, (Slice){{results->arena}}));
    }
    return true;
}

static void gather_remarks(Results *results, size_t slices) {
    for (size_t i = 0; i < slices; i++) {
        results->remarks |= results->slices.items[i].remarks;
    }
}

static bool format_rows(Results *results, Batch *batch) {
    size_t count = divide_up(batch->rows.count, SLICE_ROWS);
    TRY(open_slices(results, count) &&
        threads_run_ranges(results->context, batch->rows.count, SLICE_ROWS, format_slice, batch));
    gather_remarks(results, count);
    return true;
}

/* Lines up the next rows. Only repeats count against the size of a round: the rest is in memory
 * anyway, and ranks that are done in one round write side by side. */
static bool fill_round(Results *results, Batch *batch, Buffer *round) {
    for (size_t repeated = 0; repeated < ROUND_BYTES && batch_has_more(batch);) {
        const Slice *slice = &results->slices.items[batch->row / SLICE_ROWS];
        size_t place = batch->row % SLICE_ROWS;
        size_t start = place ? slice->ends[place - 1] : 0;
        size_t end = batch->rows.bulks ? slice->ends[place] : slice->text.count;
        TRY(buffer_append(round, slice->text.items + start, end - start));
        if (batch->rows.bulks) {
            repeated += batch->repeats++ ? end - start : 0;
        } else {
            batch->row += SLICE_ROWS - place;
        }
    }
    return true;
}

/* A rank sends its text once all ranks before it are sending their last. */
static bool send_rows(Results *results, Batch *batch) {
    Context *context = results->context;
    uint64_t rank = (uint64_t)context->rank;
    Buffer *round = &results->round;
    round->count = 0;
    for (bool more = true; more;) {
        TRY(round->count || fill_round(results, batch, round));
        Reducer state[] = {{REDUCE_MIN, .word = batch_has_more(batch) ? rank : UINT64_MAX},
                           {REDUCE_MIN, .word = round->count ? rank : UINT64_MAX},
                           {REDUCE_OR, .word = results->remarks}};
        TRY(cluster_reduce(context, state, LENGTH(state)));
        uint64_t first_unfinished = state[0].word;
        uint64_t first_sender = state[1].word;
        results->remarks = state[2].word;
        if (first_sender == UINT64_MAX) {
            return true;
        }

        Text text = {round->items, rank <= first_unfinished ? round->count : 0};
        round->count -= text.length;
        if (results->options.format == RESULTS_GRAPHSON && !results->has_rows) {
            results->has_rows = true;
            TRY(rank != 0 || buffer_add_string(&results->ready, RESULT_OPENING));
            TRY(flush(results));
            text = text_from(text, rank == first_sender); /* The first row needs no comma. */
        }
        TRY(send_text(results, text));
        more = first_unfinished != UINT64_MAX;
    }
    return true;
}

static bool write_rows(Results *results, ResultRows rows) {
    Batch batch = {results, rows};
    TRY(!results->sampling || take_sample(results, &batch));
    const ResultSink *sink = results->options.sink;
    return results->sampling || (sink ? sink->write(sink->closure, rows)
                                      : format_rows(results, &batch) && send_rows(results, &batch));
}

/* The bulk of a bag's item becomes its count. */
static bool write_counted(Results *results, ResultRows rows) {
    Arena *scratch;
    Value *entries;
    TRY((scratch = arena_child(results->statement)) && ALLOCATE(scratch, entries, rows.count));
    for (size_t row = 0; row < rows.count; row++) {
        Value count = value_of_long(rows.bulks ? (int64_t)rows.bulks[row] : 1);
        TRY(value_collect(scratch, VALUE_ENTRY, (Value[]){rows.cells[row], count}, 2,
                          &entries[row]));
    }
    TRY(write_rows(results, (ResultRows){entries, NULL, rows.count}));
    arena_close(scratch);
    return true;
}

/* Counts the rows, and leaves those that there is still room for. */
static bool cut_rows(Results *results, ResultRows *rows) {
    uint64_t mine = rows->bulks ? 0 : rows->count;
    for (size_t row = 0; rows->bulks && row < rows->count; row++) {
        mine = add_saturating(mine, rows->bulks[row]);
    }
    uint64_t before;
    uint64_t total;
    TRY(cluster_prefix(results->context, mine, &before, &total));
    uint64_t most = (uint64_t)results->options.most_rows;
    uint64_t room = most - SMALLER(most, add_saturating(results->offered, before));
    results->offered = add_saturating(results->offered, total);
    if (mine <= room || !room || !rows->bulks) {
        rows->count = mine <= room ? rows->count : room;
        return true;
    }

    uint64_t *bulks;
    TRY(ALLOCATE(results->statement, bulks, rows->count));
    for (rows->count = 0; room; rows->count++) {
        room -= bulks[rows->count] = SMALLER(room, rows->bulks[rows->count]);
    }
    rows->bulks = bulks;
    return true;
}

bool results_write(Results *results, ResultRows rows) {
    results->has_content = true;
    TRY(!results->layout.cuts || cut_rows(results, &rows));
    return results->layout.whole == VALUE_BAG ? write_counted(results, rows)
                                              : write_rows(results, rows);
}

static bool join_pieces(Arena *arena, ResultSource source, size_t stride, ResultRows *rows) {
    ResultPiece *pieces;
    bool has_bulks = false;
    TRY(ALLOCATE(arena, pieces, source.pieces));
    for (size_t i = 0; i < source.pieces; i++) {
        TRY(source.make(source.closure, i, arena, &pieces[i]));
        rows->count += pieces[i].count;
        has_bulks |= pieces[i].bulks != NULL;
    }
    Value *cells;
    uint64_t *bulks = NULL;
    TRY((rows->cells = ALLOCATE(arena, cells, rows->count * stride)) &&
        (!has_bulks || (rows->bulks = ALLOCATE(arena, bulks, rows->count))));
    for (const ResultPiece *piece = pieces; piece < pieces + source.pieces; piece++) {
        for (size_t row = 0; row < piece->count; row++) {
            for (size_t column = 0; column < stride; column++) {
                *cells++ = piece->columns[column][row];
            }
            if (bulks) {
                *bulks++ = piece->bulks ? piece->bulks[row] : 1;
            }
        }
    }
    return true;
}

typedef struct Spelling {
    Results *results;
    ResultSource source;
} Spelling;

static bool spell_piece(void *job, size_t index, int thread) {
    (void)thread;
    const Spelling *spelling = job;
    const Layout *layout = &spelling->results->layout;
    Slice *slice = &spelling->results->slices.items[index];
    Arena *scratch;
    ResultPiece piece;
    Value *cells;
    TRY((scratch = arena_child(spelling->results->statement)) &&
        spelling->source.make(spelling->source.closure, index, scratch, &piece) &&
        ALLOCATE(scratch, cells, layout->stride));
    slice->text.count = 0;
    slice->remarks = 0;
    for (size_t row = 0; row < piece.count; row++) {
        for (size_t column = 0; column < layout->stride; column++) {
            cells[column] = piece.columns[column][row];
        }
        TRY(layout_add_row(layout, &slice->text, cells, &slice->remarks));
    }
    arena_close(scratch);
    return true;
}

/* Each piece takes the place of a slice, which is sent whole where there are no bulks. */
static bool write_pieces(Results *results, ResultSource source) {
    Batch batch = {results, {.count = source.pieces * SLICE_ROWS}};
    results->has_content = true;
    TRY(open_slices(results, source.pieces) &&
        threads_run(results->context, source.pieces, spell_piece, &(Spelling){results, source}));
    gather_remarks(results, source.pieces);
    return send_rows(results, &batch);
}

bool results_write_source(Results *results, ResultSource source) {
    const ResultSink *sink = results->options.sink;
    if (sink && sink->write_source && !results->sampling) {
        return sink->write_source(sink->closure, source);
    }
    if (source.has_no_bulks && !sink && !results->sampling && !results->layout.cuts &&
        !results->layout.whole) {
        return write_pieces(results, source);
    }
    Arena *scratch;
    ResultRows rows = {0};
    TRY((scratch = arena_child(results->statement)) &&
        join_pieces(scratch, source, results->layout.stride, &rows) &&
        results_write(results, rows));
    arena_close(scratch);
    return true;
}

/* Of the formats, only GraphSON tells a bag from a list. */
bool results_begin_members(Results *results, ValueType whole) {
    const ResultSink *sink = results->options.sink;
    if (sink && sink->begin_entries && whole == VALUE_MAP) {
        return sink->begin_entries(sink->closure);
    }
    bool listed = whole == VALUE_BAG &&
                  !(sink ? sink->takes_bags : results->options.format == RESULTS_GRAPHSON);
    results->sampling = results->itemised = true;
    return layout_open_whole(results->statement, &results->layout, listed ? VALUE_LIST : whole);
}

/* All members are in the sample, and are written as one ordinary row. */
static bool write_whole(Results *results, ValueType type) {
    bool paired = type == VALUE_MAP || type == VALUE_BAG;
    Values items = {0};
    VECTOR_EACH(member, &results->sample) {
        TRY(VECTOR_PUSH(results->statement, &items, paired ? member->items[0] : *member) &&
            (!paired || VECTOR_PUSH(results->statement, &items, member->items[1])));
    }
    Value whole = value_of_items(type, items.items, items.count);
    results->sampling = layout_needs_sample(&results->layout);
    results->sampled = results->sample.count = 0;
    return write_rows(results, (ResultRows){&whole, NULL, results->context->rank == 0});
}

/* Local. GraphSON stays well-formed after an error; elsewhere a line that is cut short shows it. */
static bool close_whole(Results *results) {
    bool graphson = results->options.format == RESULTS_GRAPHSON;
    results->layout.whole = VALUE_ABSENT;
    if (results->sampling || results->context->rank != 0) {
        results->sampling = false;
        return true;
    }
    return ((results->context->failed && !graphson) ||
            buffer_add_text(&results->ready, results->layout.closing)) &&
           (graphson || buffer_add_byte(&results->ready, '\n'));
}

bool results_end_members(Results *results) {
    results->has_content = true;
    ValueType type = results->layout.whole;
    bool few = results->sampling;
    return !type || (close_whole(results) && (few ? write_whole(results, type) : flush(results)));
}

static bool close_graphson(Results *results) {
    Context *context = results->context;
    Buffer *line = &results->ready;
    if (!context->failed) {
        return buffer_add_string(line, results->has_rows ? "]}\n" : "{\"result\":[]}\n");
    }
    return buffer_format(line, "%s\"error\":{\"kind\":\"%s\",\"message\":",
                         results->has_rows ? "]," : "{", error_kind_name(context->error.kind)) &&
           json_add_string(line, text_of(context->error.message)) &&
           buffer_add_string(line, "}}\n");
}

static bool admit_cut(Results *results) {
    int64_t most = results->options.most_rows;
    return results->context->rank != 0 || results->offered <= (uint64_t)most ||
           buffer_format(&results->ready, "(the first %" PRId64 " of %" PRIu64 "%s %s)\n", most,
                         results->offered, results->context->failed ? " or more" : "",
                         results->itemised ? "items" : "rows");
}

static void make_remarks(Results *results) {
    uint64_t due = results->remarks & ~results->remarks_made;
    results->remarks_made |= due;
    if (due & REMARK_GUARDED) {
        warn(results->context,
             "cells that a spreadsheet would run as formulas were given a leading '; for the "
             "values as they are, write to a .jsonl file or pass --verbatim");
    }
    if (due & REMARK_LEFTOVER) {
        warn(results->context,
             "some rows do not fit the columns of the first %d, and stand whole in one more cell; "
             "name the columns with project(), or use --format jsonl",
             LAYOUT_SAMPLE_ROWS);
    }
}

bool results_print(Results *results, const char *const *columns, size_t count,
                   const Values *cells) {
    size_t rows = results->context->rank == 0 ? cells->count / count : 0;
    return results_begin(results, columns, count) &&
           results_write(results, (ResultRows){cells->items, NULL, rows});
}

bool results_end(Results *results) {
    Context *context = results->context;
    bool failed = context->failed;
    bool closed = !results->layout.whole || close_whole(results);
    if (context->rank == 0 && results->options.format == RESULTS_GRAPHSON) {
        closed &= close_graphson(results);
    } else if (context->rank == 0 && results->sampling && (!failed || results->sample.count)) {
        closed &= write_sample(results);
    }
    closed &= admit_cut(results);
    closed = (failed ? flush_locally(results) : flush(results)) && closed;
    closed = (!results->arrow_file || result_file_end_statement(results->arrow_file)) && closed;
    make_remarks(results);

    arena_clear(results->statement);
    results->has_rows = results->has_content = results->sampling = results->itemised = false;
    results->sampled = results->offered = 0;
    results->sample = (Values){0};
    return closed && !failed;
}

bool results_end_file(Results *results) {
    return cluster_agree(results->context) && results_end(results) &&
           (!results->arrow_file || result_file_write(results->arrow_file));
}

bool results_publish(Results *results) {
    if (results->arrow_file) {
        return result_file_publish(results->arrow_file);
    }
    if (results->torn) {
        return fail(results->context, ERROR_IO, "%s was not written in full",
                    results->options.path);
    }
    return !results->options.path || (flush(results) && atomic_file_publish(results->atomic_file));
}
