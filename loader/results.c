#include "loader/results.h"

#include "base/cluster.h"
#include "loader/output_guard.h"
#include "loader/results/state.h"
#include "loader/writers/json_value.h"

#include <inttypes.h>

/* Reserved for the end of a result, so that a lack of memory can be reported there. */
enum {
    CLOSING_BYTES = 8 * sizeof((Error){0}).message
};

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
    /* JSON lines has no header or closing, so no text is made beside the sink. */
    options->format = options->sink ? RESULTS_JSONL : options->format;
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
        results->transcript->is_cut = true; /* A transcript cannot hold a binary file. */
    }
    if (results->options.sink) {
        return results->options.sink->begin(results->options.sink->closure, columns, count);
    }
    if (results->context->rank == 0 && !results->sampling) {
        TRY(layout_add_header(&results->layout, &results->ready, &results->remarks));
    }
    return results_flush(results);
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

/* Writes the rows as the members of a bag: entries of an item and its count, which is the row's
 * bulk. */
static bool write_counted(Results *results, ResultRows rows) {
    Arena *scratch;
    Value *entries;
    TRY((scratch = arena_child(results->statement)) && ALLOCATE(scratch, entries, rows.count));
    for (size_t row = 0; row < rows.count; row++) {
        Value count = value_of_long(rows.bulks ? (int64_t)rows.bulks[row] : 1);
        TRY(value_collect(scratch, VALUE_ENTRY, (Value[]){rows.cells[row], count}, 2,
                          &entries[row]));
    }
    TRY(results_write_rows(results, (ResultRows){entries, NULL, rows.count}));
    arena_close(scratch);
    return true;
}

/* Counts the rows of all ranks, and keeps those that fit within `most_rows`. */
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
                                              : results_write_rows(results, rows);
}

/* Makes all the pieces of a source on this thread, and copies them into rows. */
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

bool results_write_source(Results *results, ResultSource source) {
    const ResultSink *sink = results->options.sink;
    if (sink && sink->write_source && !results->sampling) {
        return sink->write_source(sink->closure, source);
    }
    if (source.has_no_bulks && !sink && !results->sampling && !results->layout.cuts &&
        !results->layout.whole) {
        return results_write_pieces(results, source);
    }
    Arena *scratch;
    ResultRows rows = {0};
    TRY((scratch = arena_child(results->statement)) &&
        join_pieces(scratch, source, results->layout.stride, &rows) &&
        results_write(results, rows));
    arena_close(scratch);
    return true;
}

/* Local. Ends the statement's GraphSON object, with the error if the statement has failed. */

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

/* Adds a line that tells how many rows there were, if some were left out. */
static bool add_cut_notice(Results *results) {
    int64_t most = results->options.most_rows;
    return results->context->rank != 0 || results->offered <= (uint64_t)most ||
           buffer_format(&results->ready, "(the first %" PRId64 " of %" PRIu64 "%s %s)\n", most,
                         results->offered, results->context->failed ? " or more" : "",
                         results->itemised ? "items" : "rows");
}

static void warn_of_remarks(Results *results) {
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
    bool closed = !results->layout.whole || results_close_whole(results);
    if (context->rank == 0 && results->options.format == RESULTS_GRAPHSON) {
        closed &= close_graphson(results);
    } else if (context->rank == 0 && results->sampling && (!failed || results->sample.count)) {
        closed &= results_write_sample(results);
    }
    closed &= add_cut_notice(results);
    closed = (failed ? results_flush_locally(results) : results_flush(results)) && closed;
    closed = (!results->arrow_file || result_file_end_statement(results->arrow_file)) && closed;
    warn_of_remarks(results);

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

    return !results->options.path ||
           (results_flush(results) && atomic_file_publish(results->atomic_file));
}
