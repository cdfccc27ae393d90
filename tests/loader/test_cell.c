#include "base/datetime.h"
#include "loader/cell.h"
#include "tests/unit.h"

#include <stdio.h>
#include <stdlib.h>

static const Locale SEMICOLONS = {.favours_comma = true};

/* The first of the cells, which are parted by "|", as its column makes it: "type value". */
static const char *read_column(Arena *arena, const char *cells, Locale locale) {
    CellProfile profile = EMPTY_PROFILE;
    for (const char *at = cells; *at; at += *at == '|') {
        Text cell = {at, strcspn(at, "|")};
        cell_profile_note(&profile, cell, cell_readings(cell, locale), 1);
        at += cell.length;
    }
    CellReading reading = cell_choose(&profile, 0);
    if (!reading) {
        return "ambiguous";
    }
    Value value = cell_read((Text){cells, strcspn(cells, "|")}, reading);
    char text[DATETIME_TEXT_SIZE] = "";
    if (value.type == VALUE_DATETIME) {
        datetime_to_text(value, text);
    } else if (value.type == VALUE_DOUBLE) {
        real_to_text(value.real, false, text);
    } else if (value.type != VALUE_STRING) {
        integer_to_text(value.integer, text);
    }
    return arena_format(arena, "%s%s%s", value_type_name(value.type), *text ? " " : "", text);
}

static void expect_columns(Arena *arena, const char *const (*cases)[2], size_t count,
                           Locale locale) {
    for (size_t i = 0; i < count; i++) {
        const char *found = read_column(arena, cases[i][0], locale);
        require(found);
        if (strcmp(found, cases[i][1]) != 0) {
            fail_msg("%s gives %s, not %s", cases[i][0], found, cases[i][1]);
        }
    }
}

static void a_column_is_a_number_only_if_nothing_is_lost(void **state) {
    static const char *const CASES[][2] = {
        {"7|-8", "long 7"},
        {"7|0.5", "double 7"},
        {"7|007", "string"},
        {"+4915", "string"},
        {"7|NA", "long 7"},
        {"NA|x", "string"},
        {"NA|NULL", "string"},
        {"true|\\N", "bool 1"},
        {"2019,2020|2021", "string"},
        {"2019,2020|0,5", "double 2019.202"},
        {"48,8566", "double 48.8566"},
        {"1e3", "double 1000"},
        {"1e999", "string"},
        {"\u22125", "long -5"},
        {"9223372036854775807", "long 9223372036854775807"},
        {"12345678901234567891", "string"},
        {"9007199254740993|0.5", "string"},
        {"Nan", "string"},
        {"NaN|1", "double NaN"},
        {"192.168.100.200", "string"},
        {"555 123 456", "string"},
        {"1.2.10", "string"},
        {"-", "string"},
        {"TRUE|false", "bool 1"},
        {"true|1", "string"},
    };
    expect_columns(*state, CASES, LENGTH(CASES), (Locale){0});
}

static void the_other_cells_tell_a_decimal_mark_from_a_mark_of_thousands(void **state) {
    static const char *const CASES[][2] = {
        {"1.234", "double 1.234"},
        {"1,234", "ambiguous"},
        {"1,234|0,5", "double 1.234"},
        {"1,234|0.5", "double 1234"},
        {"1,234|1,000,000", "long 1234"},
        {"1.234|2.345,6", "double 1234"},
        {"1,5|2.5", "double 1.5"},
        {"1'234", "long 1234"},
        {"1 234,5", "double 1234.5"},
        {"1,2,3", "string"},
        {"12,34.5", "string"},
    };
    static const char *const AMONG_SEMICOLONS[][2] = {
        {"1,234", "double 1.234"},       {"1.234", "ambiguous"},
        {"1.234|0.125", "double 1.234"}, {"1.234|1,5", "double 1234"},
        {"1.234.567", "long 1234567"},
    };
    expect_columns(*state, CASES, LENGTH(CASES), (Locale){0});
    expect_columns(*state, AMONG_SEMICOLONS, LENGTH(AMONG_SEMICOLONS), SEMICOLONS);
}

static void dates_are_read_in_their_usual_spellings(void **state) {
    static const char *const CASES[][2] = {
        {"2024/2/1", "datetime 2024-02-01T00:00:00Z"},
        {"01.02.2024 13:05", "datetime 2024-02-01T13:05:00Z"},
        {"01/02/2024", "ambiguous"},
        {"01/02/2024|13/02/2024", "datetime 2024-02-01T00:00:00Z"},
        {"01/02/2024|02/13/2024", "datetime 2024-01-02T00:00:00Z"},
        {"01/02/2024|02/13/2024|13/02/2024", "ambiguous"},
        {"5/5/99 1:05:09 PM", "datetime 1999-05-05T13:05:09Z"},
        {"01-Feb-24", "datetime 2024-02-01T00:00:00Z"},
        {"Sept. 3, 2024", "datetime 2024-09-03T00:00:00Z"},
        {"2024-02-30", "string"},
        {"May", "string"},
        {"2024-02-01|soon", "string"},
    };
    expect_columns(*state, CASES, LENGTH(CASES), (Locale){0});
}

static void reals_are_rounded_as_the_library_rounds_them(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        char text[64];
        double real = (double)random_below(&seed, UINT64_C(1) << 40) /
                      (double)(1 + random_below(&seed, 99999));
        snprintf(text, sizeof text, "%.*f", (int)random_below(&seed, 14), real);
        require(cell_read(text_of(text), READING_REAL).real == strtod(text, NULL));
    }
}

UNIT_MAIN(UNIT(a_column_is_a_number_only_if_nothing_is_lost),
          UNIT(the_other_cells_tell_a_decimal_mark_from_a_mark_of_thousands),
          UNIT(dates_are_read_in_their_usual_spellings),
          UNIT(reals_are_rounded_as_the_library_rounds_them))
