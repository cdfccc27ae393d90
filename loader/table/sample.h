/* The first rows of a table as text, which tell what its headings leave open. All is local. */
#pragma once

#include "loader/cell.h"

/* It may have no rows. */
typedef struct TableSample {
    const Text *cells; /* Row after row. */
    size_t rows;
    size_t width;
} TableSample;

static inline Text sample_cell(TableSample sample, size_t row, size_t column) {
    return column < sample.width ? sample.cells[row * sample.width + column] : (Text){"", 0};
}

/* The readings that the values of a column share; 0 if it has no values. */
Readings sample_readings(TableSample sample, size_t column);

bool sample_holds(TableSample sample, size_t column, Text cell);

/* Whether one of the names is a word above nothing but numbers, dates or truths. */
bool sample_shows_header(TableSample sample, const Text *names, size_t count);
