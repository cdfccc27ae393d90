/* A stretch of an Arrow array as a column. Local. */
#pragma once

#include "base/column.h"
#include "loader/arrow/read_value.h"

/* Some rows of a batch, and what is wrong with each. */
typedef struct ArrowRows {
    ArrowDecoder decoder;
    int64_t begin; /* In each of the batch's columns. */
    size_t count;
    const char **problems; /* By row; NULL while there are none. */
} ArrowRows;

/* Gives a row a problem, unless it has one. `what` follows the name of the column. */
MUST_CHECK bool arrow_rows_complain(ArrowRows *rows, size_t row, Text column, const char *what);

/* Nulls, and values with a problem, are absent. The column may point into the array, and must not
 * be changed. */
MUST_CHECK bool arrow_column(ArrowRows *rows, const ArrowField *field,
                             const struct ArrowArray *array, Column *column);
