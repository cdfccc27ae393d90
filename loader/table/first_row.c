#include "loader/table/first_row.h"

#include "base/hash_table.h"
#include "loader/table/end_names.h"

#include <ctype.h>

enum {
    FEWEST_ALIKE = 3, /* Rows that it takes to show how ids are spelled. */
    RARE = 16,        /* Something is rare if fewer than one source in this many has it. */
};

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

/* Whether a word stands above ids that all have digits, as "gene" does above ENSG01 and ENSG02. */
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

/* pandas heads columns without names 0, 1 and so on, after an empty cell for its index. */
static bool numbers_its_columns(const FirstRow *row) {
    size_t first = row->count && !row->cells[0].length;
    for (size_t column = first; column < row->count; column++) {
        int64_t number;
        TRY(integer_from_canonical(row->cells[column], &number) &&
            number == (int64_t)(column - first));
    }
    for (size_t below = 0; !first && below < row->below.rows; below++) {
        TRY(!is_value(sample_cell(row->below, below, row->ids[0])) &&
            !is_value(sample_cell(row->below, below, row->ids[1])));
    }
    return row->count > first + 1 && row->below.rows;
}

HeaderPresence first_row_judge(const FirstRow *row) {
    if (numbers_its_columns(row)) {
        return HEADER_PRESENT;
    }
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

/* The letter case of an id's first byte, in which the ids of one file usually agree. */
static int initial_class(Text id) {
    unsigned char initial = id.length ? (unsigned char)id.data[0] : 0;
    return isupper(initial) ? 'A' : islower(initial) ? 'a' : 0;
}

static bool differs_in_case(const FirstRow *row) {
    int own = initial_class(id_cell(row, 0));
    TRY(own && own == initial_class(id_cell(row, 1)) && row->below.rows >= FEWEST_ALIKE);
    for (size_t below = 0; below < row->below.rows; below++) {
        TRY(initial_class(sample_cell(row->below, below, row->ids[0])) != own &&
            initial_class(sample_cell(row->below, below, row->ids[1])) != own);
    }
    return true;
}

/* Whether it is rare for a source below to have one edge, which touches no other. */
static bool are_lone_edges_rare(Arena *arena, const FirstRow *row, bool *rare) {
    size_t count = 2 * row->below.rows;
    Dictionary ids = {{arena}};
    uint32_t *ends;
    uint32_t *degrees;
    bool *is_source;
    TRY(ALLOCATE(arena, ends, count) && ALLOCATE_ZEROED(arena, degrees, count) &&
        ALLOCATE_ZEROED(arena, is_source, count));
    for (size_t i = 0; i < count; i++) {
        TRY(dictionary_intern(&ids, sample_cell(row->below, i / 2, row->ids[i % 2]), &ends[i]));
        degrees[ends[i]]++;
    }

    size_t sources = 0;
    size_t lone = 1; /* The first row. */
    for (size_t i = 0; i < count; i += 2) {
        sources += !is_source[ends[i]];
        is_source[ends[i]] = true;
        lone += degrees[ends[i]] == 1 && degrees[ends[i + 1]] == 1;
    }
    *rare = lone * RARE <= sources;
    return true;
}

bool first_row_is_outlier(Arena *arena, const FirstRow *row, bool *apart) {
    bool are_words = !has_digit(id_cell(row, 0)) && !has_digit(id_cell(row, 1));
    *apart = are_words && differs_in_case(row);
    return *apart || !are_words || are_lone_edges_rare(arena, row, apart);
}
