/* The state behind loader/results.h, for the files that carry it out: output.c sends text to stdout
 * or the file, rows.c makes that text of rows, and sample.c holds back the first rows, from which
 * the layout is settled. Unless marked local, every function is collective. */
#pragma once

#include "base/atomic_file.h"
#include "loader/arrow/result_file.h"
#include "loader/results.h"
#include "loader/results/layout.h"

enum {
    SLICE_ROWS = 512
};

#define RESULT_OPENING "{\"result\":["

/* The text of SLICE_ROWS rows, or of one piece of a source, which one thread formats. A row stands
 * in it once, whatever its bulk. */
typedef struct TextSlice {
    Buffer text;
    uint64_t remarks;
    size_t ends[SLICE_ROWS]; /* Of each row; not set for a piece. */
} TextSlice;

struct Results {
    Arena *arena;
    Context *context;
    ResultOptions options;
    AtomicFile *atomic_file;
    ResultFile
        *arrow_file; /* For Parquet and Arrow files, whose sink it provides; otherwise NULL. */
    Transcript *transcript;
    uint64_t remarks; /* The Remark bits that are due, and those that the user has heard. */
    uint64_t remarks_made;
    bool printed; /* Rank 0 has begun a table before. */
    Buffer ready; /* Rank 0's text around the rows, which it has yet to send. */
    Buffer round; /* The text of the rows that this rank sends at once. */
    VECTOR(TextSlice) slices;

    /* The rest is of the current statement. */
    Arena *statement;
    Layout layout;
    bool has_rows;
    bool has_content; /* It has been given rows, or has announced columns. */
    bool sampling;    /* The first rows are collecting on rank 0, to settle the layout. */
    uint64_t sampled;
    Values sample;
    uint64_t offered; /* Rows, shown or not, if the layout cuts. */
    bool itemised;    /* Those rows were the members of one value. */
};

/* Rows that are being written, and the position reached in them. */
typedef struct RowCursor {
    ResultRows rows;
    size_t row;
    uint64_t repeats; /* How often that row has been written, out of its bulk. */
} RowCursor;

static inline uint64_t row_cursor_bulk(const RowCursor *cursor) {
    return cursor->rows.bulks ? cursor->rows.bulks[cursor->row] : 1;
}

/* Steps over rows that are done or do not count. False at the end. */
static inline bool row_cursor_has_more(RowCursor *cursor) {
    while (cursor->row < cursor->rows.count && cursor->repeats == row_cursor_bulk(cursor)) {
        cursor->row++;
        cursor->repeats = 0;
    }
    return cursor->row < cursor->rows.count;
}

/* Appends the text of all ranks. It must stay unchanged until atomic_file_write_pending. */
MUST_CHECK bool results_send_text(Results *results, Text text);

/* Sends rank 0's text around the rows. */
MUST_CHECK bool results_flush(Results *results);

/* Local. Writes rank 0's text around the rows to stdout at once; a file has to wait for the next
 * results_flush. */
MUST_CHECK bool results_flush_locally(Results *results);

/* Writes rows that have been cut to size: to the sample, the sink, or as text. */
MUST_CHECK bool results_write_rows(Results *results, ResultRows rows);

/* Writes a source without bulks as text. The layout must be settled, and cut nothing. */
MUST_CHECK bool results_write_pieces(Results *results, ResultSource source);

/* Moves rows from the front of all ranks' cursors into the sample, and writes that once it is full.
 * So the layout does not depend on how the rows are spread over ranks and calls. */
MUST_CHECK bool results_take_sample(Results *results, RowCursor *cursor);

/* Local, on rank 0. Settles the layout, and writes the header and the sample. */
MUST_CHECK bool results_write_sample(Results *results);

/* Local. Ends the line of a value that was written as members. GraphSON stays well-formed after an
 * error; elsewhere a line that is cut short shows it. */
MUST_CHECK bool results_close_whole(Results *results);
