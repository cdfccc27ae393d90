/* A line that gives the size of a matrix, and how to tell it from an entry. All local. */
#pragma once

#include "base/text.h"

typedef struct MatrixSize {
    int64_t rows;
    int64_t columns;
    int64_t entries;
} MatrixSize;

/* False unless the line is three counts. */
bool matrix_size_read(Text line, MatrixSize *size);

/* Whether the entries lie within the size, and are as many as it says; or fewer, if they are not
 * the `whole` of them. */
bool matrix_size_fits(MatrixSize size, Text entries, bool whole);

/* Whether the line is blank or a comment. */
bool matrix_line_is_skipped(Text line);
