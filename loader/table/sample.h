/* The first rows of a table as text, which tell what its headings leave open. All is local. */
#pragma once

#include "loader/cell.h"

/* It may have no rows. */
typedef struct TableSample {
    const Text *cells; /* Row after row. */
    size_t rows;
    size_t width;
    const uint64_t *lines; /* The line on which each row begins. */
} TableSample;

static inline Text sample_cell(TableSample sample, size_t row, size_t column) {
    return column < sample.width ? sample.cells[row * sample.width + column] : (Text){"", 0};
}

/* The readings that the values of a column share; 0 if it has no values. */
CellReadings sample_readings(TableSample sample, size_t column);

bool sample_holds(TableSample sample, size_t column, Text cell);

/* Whether the name is a word, and the column has nothing but numbers, dates or booleans. */
bool sample_shows_heading(TableSample sample, size_t column, Text name);
