/* A stretch of an Arrow array as a column. Local. */
#pragma once

#include "base/column.h"
#include "loader/arrow/read_value.h"

/* Some rows of a batch, and what is wrong with each. */
typedef struct ArrowRows {
    ArrowDecoder decoder;
    int64_t begin; /* The offset of the rows in each of the batch's columns. */
    size_t count;
    const char **problems; /* By row; NULL while there are none. */
} ArrowRows;

/* Records why a row will be rejected, unless it has a reason already. `what` follows the name of
 * the column in the message. */
MUST_CHECK bool arrow_rows_complain(ArrowRows *rows, size_t row, Text column, const char *what);

/* Nulls, and values with a problem, are absent. The column may point into the array, and must not
 * be changed. */
MUST_CHECK bool arrow_column(ArrowRows *rows, const ArrowField *field,
                             const struct ArrowArray *array, Column *column);
