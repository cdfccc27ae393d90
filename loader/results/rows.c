/* Rows as text. All threads format slices of them, and the ranks send those in rounds. */
#include "base/cluster.h"
#include "base/threads.h"
#include "loader/results/state.h"

enum {
    ROUND_BYTES = 1 << 20 /* Of repeated rows, that a rank holds at once. */
};

/* The rows to format are those of a cursor, or else of a source. */
typedef struct Formatting {
    Results *results;
    const RowCursor *cursor;
    ResultSource source;
} Formatting;

static bool format_rows(const Layout *layout, const RowCursor *cursor, size_t begin,
                        TextSlice *slice) {
    for (size_t row = begin; row < SMALLER(begin + SLICE_ROWS, cursor->rows.count); row++) {
        if (row >= cursor->row && (!cursor->rows.bulks || cursor->rows.bulks[row])) {
            TRY(layout_add_row(layout, &slice->text, cursor->rows.cells + row * layout->stride,
                               &slice->remarks));
        }
        slice->ends[row - begin] = slice->text.count;
    }
    return true;
}

static bool format_piece(const Results *results, ResultSource source, size_t index,
                         TextSlice *slice) {
    Arena *scratch;
    ResultPiece piece;
    TRY((scratch = arena_child(results->statement)) &&
        source.make(source.closure, index, scratch, &piece) &&
        layout_add_piece(&results->layout, &slice->text, piece, &slice->remarks));
    arena_close(scratch);
    return true;
}

/* The first task writes the text of the last round, while the other threads format the next. */
static bool format_slice(void *job, size_t task, int thread) {
    (void)thread;
    const Formatting *formatting = job;
    const Results *results = formatting->results;
    if (task == 0) {
        return atomic_file_write_pending(results->atomic_file);
    }

    size_t index = task - 1;
    TextSlice *slice = &results->slices.items[index];
    slice->text.count = 0;
    slice->remarks = 0;
    return formatting->cursor
               ? format_rows(&results->layout, formatting->cursor, index * SLICE_ROWS, slice)
               : format_piece(results, formatting->source, index, slice);
}

static bool format_slices(Formatting formatting, size_t count) {
    Results *results = formatting.results;
    while (results->slices.count < count) {
        TRY(VECTOR_PUSH(results->arena, &results->slices, (TextSlice){{results->arena}}));
    }

    /* A lone slice is not worth waking a thread for. */
    TRY(count == 1 ? format_slice(&formatting, 1, 0)
                   : threads_run(results->context, count + 1, format_slice, &formatting));
    for (size_t i = 0; i < count; i++) {
        results->remarks |= results->slices.items[i].remarks;
    }
    return true;
}

/* Copies the text of the next rows into `round`, each as often as its bulk. Only repeats count
 * against ROUND_BYTES: the rest is in memory anyway, and ranks that are done in one round write
 * side by side. A pending write still reads `round`, so it goes first. */
static bool fill_round(Results *results, RowCursor *cursor, Buffer *round) {
    TRY(atomic_file_write_pending(results->atomic_file));
    for (size_t repeated = 0; repeated < ROUND_BYTES && row_cursor_has_more(cursor);) {
        const TextSlice *slice = &results->slices.items[cursor->row / SLICE_ROWS];
        size_t place = cursor->row % SLICE_ROWS;
        size_t start = place ? slice->ends[place - 1] : 0;
        size_t end = cursor->rows.bulks ? slice->ends[place] : slice->text.count;
        TRY(buffer_append(round, slice->text.items + start, end - start));
        if (cursor->rows.bulks) {
            repeated += cursor->repeats++ ? end - start : 0;
        } else {
            cursor->row += SLICE_ROWS - place;
        }
    }
    return true;
}

/* Sends the formatted rows in rounds. To keep the order of the ranks, a rank sends its text once
 * all ranks before it are sending their last. */
static bool send_rows(Results *results, RowCursor *cursor) {
    Context *context = results->context;
    uint64_t rank = (uint64_t)context->rank;
    Buffer *round = &results->round;
    round->count = 0;
    for (bool more = true; more;) {
        TRY(round->count || fill_round(results, cursor, round));
        Reducer state[] = {{REDUCE_MIN, .word = row_cursor_has_more(cursor) ? rank : UINT64_MAX},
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
            TRY(results_flush(results));
            text = text_from(text, rank == first_sender); /* The first row needs no comma. */
        }
        TRY(results_send_text(results, text));
        more = first_unfinished != UINT64_MAX;
    }
    return true;
}

bool results_write_rows(Results *results, ResultRows rows) {
    RowCursor cursor = {rows};
    TRY(!results->sampling || results_take_sample(results, &cursor));
    const ResultSink *sink = results->options.sink;
    return results->sampling || (sink ? sink->write(sink->closure, rows)
                                      : format_slices((Formatting){results, &cursor},
                                                      divide_up(rows.count, SLICE_ROWS)) &&
                                            send_rows(results, &cursor));
}

/* Each piece takes the place of a slice, which is sent whole where there are no bulks. */
bool results_write_pieces(Results *results, ResultSource source) {
    results->has_content = true;
    return format_slices((Formatting){results, .source = source}, source.pieces) &&
           send_rows(results, &(RowCursor){{.count = source.pieces * SLICE_ROWS}});
}
