/* Type inference for cells of text. A reading is one way to interpret a cell, such as an integer or
 * a day-first date. A key gets one of the readings that all its cells, in all files of the import,
 * have in common. Everything here is local. */
#pragma once

#include "base/number.h"

typedef enum CellReading {
    READING_TEXT = 1 << 0,    /* Every cell has this one. */
    READING_INTEGER = 1 << 1, /* These four are unambiguous, whatever other cells hold. */
    READING_REAL = 1 << 2,
    READING_BOOL = 1 << 3,
    READING_DATE = 1 << 4,

    READING_POINT_INTEGER = 1 << 5, /* If the decimal mark is a point, as in 1,234. */
    READING_POINT_REAL = 1 << 6,
    READING_COMMA_INTEGER = 1 << 7,
    READING_COMMA_REAL = 1 << 8,
    READING_DAY_FIRST = 1 << 9,
    READING_MONTH_FIRST = 1 << 10,

    /* The rest are never chosen. The first two tell an ambiguous column from one of text. */
    READING_SOME_NUMBER = 1 << 11,
    READING_SOME_DATE = 1 << 12,
    READING_NOT_FINITE = 1 << 13,
    READING_MISSING = 1 << 14, /* As NA: no value, unless it stands among text. */

    /* 12,50 may be a list of two integers. Its column is a list only if all cells have
     * READING_LIST. */
    READING_LIST = 1 << 15,
    READING_POSSIBLE_LIST = 1 << 16, /* It has a comma, and commas separate the file's cells. */
    READING_LIKELY_LIST = 1 << 17,   /* As 2019,2020. */
} CellReading;

/* A set of CellReading bits. */
typedef uint32_t CellReadings;

enum {
    READINGS_OF_REAL =
        READING_TEXT | READING_REAL | READING_POINT_REAL | READING_COMMA_REAL | READING_SOME_NUMBER,
    READINGS_OF_INTEGER = READINGS_OF_REAL | READING_INTEGER | READING_POINT_INTEGER |
                          READING_COMMA_INTEGER | READING_LIST,
};

/* What is known about how a file writes numbers and dates. Zeroes say nothing. */
typedef struct Locale {
    char decimal_mark;
    bool favours_comma;     /* As a file does whose cells are separated by semicolons. */
    bool has_comma_lists;   /* As one may whose cells are separated by commas. */
    CellReading date_order; /* READING_DAY_FIRST or READING_MONTH_FIRST. */
} Locale;

/* Whether it is how some tool writes "no value": NA, NULL, \N and the like. */
bool cell_is_missing(Text cell);

/* A cell is a number only if nothing is lost by that: 007 and +49 are text. */
CellReadings cell_readings(Text cell, Locale locale);

/* What the readings of a cell show of its file's locale. */
Locale cell_locale(CellReadings readings);

/* The value of a cell that has the reading, or none if it is missing. Text points into the cell. */
Value cell_read(Text cell, CellReading reading);

/* Reads a cell for a key that is declared to be of `type`. The caller still converts the value. */
Value cell_read_as(Text cell, CellReadings readings, ValueType type);

/* Reads a cell whose header gives its type: a number, a bool or a datetime. */
Parsed cell_parse(Text cell, Locale locale, ValueType type, Value *value);

/* Why a cell with these readings cannot be read by itself, and what to do; or NULL. */
const char *cell_doubt(CellReadings readings);

/* The earliest cell of some kind, for a message. */
typedef struct CellSample {
    uint64_t origin; /* 0 if there is none. */
    char text[48];
} CellSample;

/* What the cells of one key have in common. Begin with EMPTY_PROFILE. */
typedef struct CellProfile {
    CellReadings shared;
    uint64_t count;
    uint64_t texts; /* The cells that can only be text. */
    uint64_t missing;
    CellReadings seen; /* The readings that any cell has. */
    CellSample first_text;
    CellSample first_doubt;
} CellProfile;

#define EMPTY_PROFILE ((CellProfile){~(CellReadings)0})

void cell_profile_note(CellProfile *profile, Text cell, CellReadings readings, uint64_t origin);
void cell_profile_merge(CellProfile *profile, const CellProfile *other);

/* Picks one of the shared readings; 0 if the choice is ambiguous. `stored_types` has a bit for each
 * ValueType that the database already holds under the key. */
CellReading cell_choose(const CellProfile *profile, uint32_t stored_types);

/* Why cell_choose found the profile ambiguous, in words that follow its `first_doubt`. */
const char *cell_profile_doubt(const CellProfile *profile);

static inline bool reading_is_integer(CellReading reading) {
    return reading & (READING_INTEGER | READING_POINT_INTEGER | READING_COMMA_INTEGER);
}
