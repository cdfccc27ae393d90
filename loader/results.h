/* Where the results of statements go: stdout or a file, as a table, CSV, JSON lines or GraphSON;
 * or a Parquet or Arrow file, for which see arrow/result_file.h. All ranks format their own rows.
 * Rank 0 streams them to stdout; all ranks write a file, which appears whole or not at all. Unless
 * marked local, every function is collective. */
#pragma once

#include "base/buffer.h"
#include "base/value.h"
#include "loader/result_format.h"

typedef struct ResultRows {
    const Value *cells;    /* Row after row; one a row for plain values. Elements are detached. */
    const uint64_t *bulks; /* How often each row counts; NULL for once. */
    size_t count;
} ResultRows;

/* Some rows, column by column. */
typedef struct ResultPiece {
    const Value *const *columns;
    const uint64_t *bulks;
    size_t count;
} ResultPiece;

/* Rows that are made a piece at a time, in any order and on any thread. A piece should have about
 * a batch of rows, and may lie in `scratch`. */
typedef struct ResultSource {
    size_t pieces;
    bool (*make)(const void *closure, size_t index, Arena *scratch, ResultPiece *piece);
    const void *closure;
    bool has_no_bulks; /* Then the thread that makes a piece can format it too. */
} ResultSource;

/* Takes rows as values, as results_begin and results_write get them. A value that is written as
 * members reaches it whole, on rank 0. */
typedef struct ResultSink {
    bool (*begin)(void *closure, const char *const *columns, size_t count);
    bool (*write)(void *closure, ResultRows rows);
    void *closure;
    bool takes_properties; /* Elements are to carry theirs; see value_properties. */
    bool takes_bags;       /* Otherwise one that is written as members becomes a list. */
    /* Rows stay on their ranks, and are sorted only if the statement asks for an order. */
    bool leaves_rows;

    /* These three are optional. `write_source` takes the rows of results_write_source.
     * `begin_entries` is local, and says that the rows are the entries of one map, which the sink
     * then does not get whole. `expect_keys` gets the keys of results_expect_keys. */
    bool (*write_source)(void *closure, ResultSource source);
    bool (*begin_entries)(void *closure);
    bool (*expect_keys)(void *closure, Value keys);
} ResultSink;

typedef struct ResultOptions {
    ResultFormat format;
    const char *path;       /* NULL for stdout. */
    bool verbatim;          /* Leaves alone the CSV cells that a spreadsheet would run. */
    const ResultSink *sink; /* Optional. It stands in for stdout, whatever the format. */

    /* Unless 0, a table on stdout has only so many rows, says how many there were, and cuts long
     * cells. */
    int64_t most_rows;
} ResultOptions;

/* Rank 0's copy of the text of results, for as long as that fits. */
typedef struct Transcript {
    Buffer text;
    size_t room; /* The most bytes that `text` may hold. */
    bool is_cut; /* Some results are missing from it. */
} Transcript;

typedef struct Results Results;

/* Local. Finds what is wrong with the name or place of a file of results, without creating it. */
MUST_CHECK bool results_check_path(Arena *arena, const char *path);

/* Fails now if the file cannot be written. */
MUST_CHECK Results *results_open(Arena *arena, ResultOptions options);

/* Local, on all ranks. From now on, all that is written is also added to the transcript. */
void results_transcribe(Results *results, Transcript *transcript);

/* Between statements. Writes again the results of an earlier command, which rank 0 has from its
 * transcript. */
MUST_CHECK bool results_repeat(Results *results, Text text);

/* Begins the result of a statement: a table with these columns or, if there are none, a sequence
 * of plain values, as a traversal gives. A statement that has no result need not call it. */
MUST_CHECK bool results_begin(Results *results, const char *const *columns, size_t count);

/* Local, after results_begin. Says that the plain values will be maps with keys from this list, so
 * that those can be columns even if no row has them. */
MUST_CHECK bool results_expect_keys(Results *results, Value keys);

/* Local. Whether the results go to a sink that has `takes_properties`, or `leaves_rows`. */
bool results_take_properties(const Results *results);
bool results_leave_rows(const Results *results);

/* Local. Whether any of the statement's result may have been written. Until then, results_begin may
 * be called again. */
bool results_have_content(const Results *results);

/* Writes the rows of all ranks, in the order of the ranks. Memory stays bounded however large the
 * bulks are, so long as callers pass a few thousand rows at a time. Nothing of them is kept. */
MUST_CHECK bool results_write(Results *results, ResultRows rows);

/* As results_write, for the pieces of a source in their order. */
MUST_CHECK bool results_write_source(Results *results, ResultSource source);

/* Begins and writes a small table whose cells, row after row, rank 0 has. */
MUST_CHECK bool results_print(Results *results, const char *const *columns, size_t count,
                              const Values *cells);

/* Between these two, the rows that are written are the members of one plain value: the items of a
 * list or a set, the distinct ones of a bag, or the entries of a map. It comes out as it would if
 * it were written whole, but no rank holds it. Nothing may have been written before.
 * results_begin_members is local. */
MUST_CHECK bool results_begin_members(Results *results, ValueType whole);
MUST_CHECK bool results_end_members(Results *results);

/* Ends a statement, whether or not it began a result, and flushes. Call it after cluster_agree: if
 * the context has failed, it does not communicate, GraphSON reports the error, and it is false. */
MUST_CHECK bool results_end(Results *results);

/* In place of results_end, for a file that holds the result of this statement alone. It does all
 * that is likely to fail, so that the statement may then commit. */
MUST_CHECK bool results_end_file(Results *results);

/* Makes the file appear. */
MUST_CHECK bool results_publish(Results *results);
