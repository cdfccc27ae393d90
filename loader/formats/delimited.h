/* Rows of delimited text, cut into cells. Quotes follow lines.h. Everything here is local. */
#pragma once

#include "loader/format.h"

#define INVALID_TEXT                                                                          \
    "the text is not valid UTF-8; if it is in another encoding, name that, as in --encoding " \
    "windows-1252"

typedef struct DelimitedCell {
    Text text; /* Without its quotes; if it had none, with the spaces around it. */
    bool quoted;
} DelimitedCell;

/* Begin with `DelimitedRow row = {arena}`, and use it for row after row. */
typedef struct DelimitedRow {
    Arena *arena;
    VECTOR(DelimitedCell) cells;
    Text text;           /* As it was written, without its line end. */
    uint64_t lines;      /* How many lines it takes up. */
    const char *problem; /* Why the cells are not to be trusted, or NULL. */
    char escape;         /* For the caller to set, if the file has one. */
} DelimitedRow;

/* Takes the first row off `*text`. A space as the separator stands for any run of spaces and tabs.
 */
MUST_CHECK bool row_take(DelimitedRow *row, Text *text, char separator);

/* The number of cells up to the last that is not blank. */
size_t row_width(const DelimitedRow *row);

/* Sets the row's problem if it is not valid UTF-8. */
void row_check_encoding(DelimitedRow *row);

/* The cell's text, trimmed unless it was quoted. */
static inline Text cell_text(DelimitedCell cell) {
    Text text = cell.text;
    bool is_tight = !text.length || ((unsigned char)text.data[0] > ' ' &&
                                     (unsigned char)text.data[text.length - 1] > ' ');
    return cell.quoted || is_tight ? text : text_trim(text);
}

static inline Delimiters source_delimiters(const Source *source, char separator) {
    return (Delimiters){separator, source->options.escape ? *source->options.escape : '\0'};
}

/* Whether the file's name or a flag says that it is a table, which is likely to have a header. */
static inline bool source_is_table(const Source *source) {
    return source_is_named(source, ".csv") || source_is_named(source, ".tsv") ||
           (source->options.format && text_is_any_case(text_of(source->options.format), "csv"));
}

/* A column without a name is called this and its position, from 1: column3. */
#define COLUMN_PREFIX "column"

/* The place in a flag such as column3 or column3:SPACE; 0 for any other, and for NULL. */
size_t flag_place(const char *flag);

/* Whether the head of a file is text at all. */
bool head_is_text(Text head);

/* The separator that a flag gives, or a first line such as Excel's sep=; or else 0. `*start` is
 * moved past such a line. */
char source_separator(const Source *source, Text head, size_t *start);
