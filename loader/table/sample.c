#include "loader/table/sample.h"

enum {
    TELLING_ROWS = 64
};

CellReadings sample_readings(TableSample sample, size_t column) {
    CellReadings shared = 0;
    for (size_t row = 0; row < SMALLER(sample.rows, TELLING_ROWS); row++) {
        Text cell = sample_cell(sample, row, column);
        if (cell.length && !cell_is_missing(cell)) {
            shared = (shared ? shared : ~(CellReadings)0) & cell_readings(cell, (Locale){0});
        }
    }
    return shared;
}

bool sample_holds(TableSample sample, size_t column, Text cell) {
    for (size_t row = 0; row < sample.rows; row++) {
        if (text_equal(sample_cell(sample, row, column), cell)) {
            return true;
        }
    }
    return false;
}

bool sample_shows_heading(TableSample sample, size_t column, Text name) {
    bool is_word = !name.length || ((name.data[0] < '0' || name.data[0] > '9') &&
                                    cell_readings(name, (Locale){0}) == READING_TEXT);
    return is_word && sample_readings(sample, column) &
                          (READING_SOME_NUMBER | READING_SOME_DATE | READING_BOOL);
}
