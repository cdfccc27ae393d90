#include "loader/table/first_row.h"

#include "loader/table/end_names.h"

#include <ctype.h>

static Text id_cell(const FirstRow *row, size_t end) {
    return row->ids[end] < row->count ? row->cells[row->ids[end]] : text_of("");
}

bool first_row_recurs(const FirstRow *row) {
    for (size_t end = 0; end < LENGTH(row->ids); end++) {
        Text id = id_cell(row, end);
        if (id.length && (sample_holds(row->below, row->ids[0], id) ||
                          sample_holds(row->below, row->ids[1], id))) {
            return true;
        }
    }
    return false;
}

static bool has_digit(Text text) {
    for (size_t i = 0; i < text.length; i++) {
        if (isdigit((unsigned char)text.data[i])) {
            return true;
        }
    }
    return false;
}

/* As "gene" above ENSG01 and ENSG02. */
static bool stands_above_codes(const FirstRow *row, size_t end) {
    for (size_t below = 0; below < row->below.rows; below++) {
        TRY(has_digit(sample_cell(row->below, below, row->ids[end])));
    }
    return row->below.rows && !has_digit(id_cell(row, end));
}

static bool is_value(Text cell) {
    return cell_readings(cell, (Locale){0}) != READING_TEXT;
}

/* Above 0 if more of the cells are like headings than like those below them. */
static int count_votes(const FirstRow *row) {
    int votes = 0;
    for (size_t column = 0; column < row->count; column++) {
        Text cell = row->cells[column];
        votes += cell.length && sample_shows_heading(row->below, column, cell);
        votes -= cell.length && (is_value(cell) || sample_holds(row->below, column, cell));
    }
    return votes;
}

HeaderPresence first_row_judge(const FirstRow *row) {
    Text from = id_cell(row, 0);
    Text to = id_cell(row, 1);
    if (is_value(from) || is_value(to) || first_row_recurs(row)) {
        return HEADER_ABSENT;
    }
    if (sample_shows_heading(row->below, row->ids[0], from) ||
        sample_shows_heading(row->below, row->ids[1], to)) {
        return HEADER_PRESENT;
    }
    int votes = count_votes(row);
    if (votes) {
        return votes > 0 ? HEADER_PRESENT : HEADER_ABSENT;
    }
    bool are_names = end_names_is_usual(from) || end_names_is_usual(to) ||
                     (stands_above_codes(row, 0) && stands_above_codes(row, 1));
    return are_names ? HEADER_PRESENT : HEADER_UNSTATED;
}
