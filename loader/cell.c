#include "loader/cell.h"

#include "base/datetime.h"
#include "loader/numeral.h"
#include "loader/written_date.h"

#include <ctype.h>
#include <math.h>

enum {
    POINT_READINGS = READING_POINT_INTEGER | READING_POINT_REAL,
    COMMA_READINGS = READING_COMMA_INTEGER | READING_COMMA_REAL,
    BOTH_ORDERS = READING_DAY_FIRST | READING_MONTH_FIRST,
    DATE_READINGS = READING_DATE | BOTH_ORDERS | READING_SOME_DATE,
    SMALLEST_LISTED = 1000, /* Quantities seldom have four digits on both sides of the comma. */
};

static bool is_not_finite(Text cell) {
    cell = text_from(cell, cell.length && (cell.data[0] == '-' || cell.data[0] == '+'));
    return text_is_any_case(cell, "nan") || text_is_any_case(cell, "inf") ||
           text_is_any_case(cell, "infinity");
}

bool cell_is_missing(Text cell) {
    static const char *const MARKERS[] = {"NA",   "N/A",  "n/a",  "#N/A", "<NA>",
                                          "NULL", "null", "None", "NaT",  "\\N"};
    TRY(cell.length >= 2 && cell.length <= 4 && !isdigit((unsigned char)cell.data[1]) &&
        !isdigit((unsigned char)cell.data[0]));
    for (size_t i = 0; i < LENGTH(MARKERS); i++) {
        if (text_is(cell, MARKERS[i])) {
            return true;
        }
    }
    return false;
}

/* Which of READING_INTEGER and READING_REAL keep all that the numeral says. */
static CellReadings lossless_readings(const Numeral *numeral) {
    if (numeral->is_padded) {
        return 0;
    }
    if (numeral->digits <= EXACT_DIGITS && !numeral->has_exponent) {
        bool is_negative_zero = numeral->plain[0] == '-' && !numeral->significand;
        return READING_REAL | (numeral->is_whole && !is_negative_zero ? READING_INTEGER : 0);
    }
    double real = numeral_real(numeral);
    if (!numeral->is_whole) {
        return isfinite(real) ? READING_REAL : 0;
    }
    int64_t integer;
    char shortest[NUMBER_TEXT_SIZE];
    Text text = numeral_text(numeral);
    bool survives = text_equal(text, (Text){shortest, real_to_text(real, false, shortest)});
    return (integer_from_canonical(text, &integer) ? READING_INTEGER : 0) |
           (survives ? READING_REAL : 0);
}

/* The readings of a cell under one decimal mark. */
typedef struct Marked {
    CellReadings readings; /* As lossless_readings gives them. */
    bool has_groups;
    bool is_certain; /* Its fraction could not be a group of thousands. */
} Marked;

static Marked read_marked(Text cell, char mark) {
    Numeral numeral;
    return numeral_read(cell, mark, &numeral)
               ? (Marked){lossless_readings(&numeral), numeral.has_groups,
                          numeral.decimals && numeral.decimals != 3}
               : (Marked){0};
}

static CellReadings readings_under(Marked marked, CellReading integer, CellReading real) {
    return (marked.readings & READING_INTEGER ? integer : 0) |
           (marked.readings & READING_REAL ? real : 0);
}

/* Whether the cell, which is a number with a decimal comma, could be two integers. */
static CellReadings list_readings(Text cell, Locale locale) {
    const char *comma = memchr(cell.data, ',', cell.length);
    size_t before = comma ? (size_t)(comma - cell.data) : 0;
    int64_t first;
    int64_t second;
    if (!comma || locale.decimal_mark || locale.favours_comma ||
        !integer_from_canonical((Text){cell.data, before}, &first) ||
        !integer_from_canonical(text_from(cell, before + 1), &second) || first <= 0) {
        return 0;
    }
    return READING_LIST | (locale.has_comma_lists ? READING_POSSIBLE_LIST : 0) |
           (first >= SMALLEST_LISTED && second >= SMALLEST_LISTED ? READING_LIKELY_LIST : 0);
}

/* Without evidence from other cells, a number is read in the way that needs no groups of thousands.
 * 1.234 and 1,234 count as unambiguous fractions only in a file that favours that decimal mark. */
static CellReadings number_readings(Text cell, Locale locale) {
    Marked point = read_marked(cell, '.');
    Marked comma = point.is_certain ? (Marked){0} : read_marked(cell, ',');
    bool is_two_way = point.readings && comma.readings && point.has_groups != comma.has_groups;
    bool is_comma = !point.readings || (is_two_way && point.has_groups);
    CellReadings own = is_comma ? comma.readings : point.readings;
    CellReadings conventional =
        (locale.decimal_mark == ','
             ? 0
             : readings_under(point, READING_POINT_INTEGER, READING_POINT_REAL)) |
        (locale.decimal_mark == '.'
             ? 0
             : readings_under(comma, READING_COMMA_INTEGER, READING_COMMA_REAL));

    bool favours_comma = locale.decimal_mark ? locale.decimal_mark == ',' : locale.favours_comma;
    bool may_be_address = is_comma && comma.has_groups && own & READING_INTEGER && !favours_comma;
    if (!conventional || may_be_address) {
        return 0;
    }
    CellReadings listed = point.readings & READING_INTEGER && !point.has_groups ? READING_LIST
                          : comma.readings ? list_readings(cell, locale)
                                           : 0;
    return conventional | listed | READING_SOME_NUMBER |
           (is_two_way && is_comma != favours_comma ? 0 : own);
}

static CellReadings date_readings(Text cell, Locale locale) {
    Value day_first;
    Value month_first;
    if (cell.length && isalpha((unsigned char)cell.data[0])) {
        return date_read(cell, true, &day_first) ? DATE_READINGS : 0;
    }
    if (datetime_parse(cell, &day_first)) {
        return DATE_READINGS;
    }
    CellReadings orders = (date_read(cell, true, &day_first) ? READING_DAY_FIRST : 0) |
                          (date_read(cell, false, &month_first) ? READING_MONTH_FIRST : 0);
    bool is_two_way = orders == BOTH_ORDERS && day_first.integer != month_first.integer;
    if (locale.date_order && (is_two_way || orders != BOTH_ORDERS)) {
        orders &= locale.date_order;
    }
    return orders ? orders | READING_SOME_DATE | (is_two_way ? 0 : READING_DATE) : 0;
}

static bool is_short_integer(Text cell) {
    int64_t integer;
    return cell.length <= EXACT_DIGITS && integer_from_canonical(cell, &integer);
}

CellReadings cell_readings(Text cell, Locale locale) {
    if (cell.length == 0 || cell.length >= LONGEST_NUMERAL) {
        return READING_TEXT;
    }
    if (is_short_integer(cell)) {
        return READINGS_OF_INTEGER;
    }
    if (cell_is_missing(cell)) {
        return READING_TEXT | READING_MISSING;
    }
    if (is_not_finite(cell)) {
        return READINGS_OF_REAL | READING_NOT_FINITE;
    }
    if (text_is_any_case(cell, "true") || text_is_any_case(cell, "false")) {
        return READING_TEXT | READING_BOOL;
    }
    bool is_word = isalpha((unsigned char)cell.data[0]);
    CellReadings readings = is_word ? 0 : number_readings(cell, locale);
    if (!readings && (!is_word || memchr(cell.data, ' ', cell.length))) {
        readings = date_readings(cell, locale);
    }
    return READING_TEXT | readings;
}

Locale cell_locale(CellReadings readings) {
    bool point = readings & POINT_READINGS;
    bool comma = readings & COMMA_READINGS;
    CellReadings orders = readings & BOTH_ORDERS;
    return (Locale){point == comma ? '\0'
                    : point        ? '.'
                                   : ',',
                    .date_order = orders == BOTH_ORDERS ? 0 : orders};
}

static bool read_numeral(Text cell, CellReading reading, Numeral *numeral) {
    if (reading & (POINT_READINGS | COMMA_READINGS)) {
        return numeral_read(cell, reading & POINT_READINGS ? '.' : ',', numeral);
    }
    return (numeral_read(cell, '.', numeral) && !numeral->has_groups) ||
           numeral_read(cell, ',', numeral) || numeral_read(cell, '.', numeral);
}

Value cell_read(Text cell, CellReading reading) {
    Value value = value_of_text(VALUE_STRING, cell);
    Numeral numeral;
    if (reading == READING_TEXT) {
        return value;
    }
    if (cell_is_missing(cell)) {
        return ABSENT_VALUE;
    }
    if (reading == READING_BOOL) {
        return value_of_bool(text_is_any_case(cell, "true"));
    }
    if (reading & DATE_READINGS) {
        bool day_first = reading != READING_MONTH_FIRST;
        if (!date_read(cell, day_first, &value)) {
            date_read(cell, !day_first, &value);
        }
    } else if (!read_numeral(cell, reading, &numeral)) {
        number_parse(cell, VALUE_DOUBLE, &value);
    } else if (reading_is_integer(reading)) {
        number_parse(numeral_text(&numeral), VALUE_LONG, &value);
    } else {
        value = value_of_double(numeral_real(&numeral));
    }
    return value;
}

/* If any cell demands one decimal mark, that mark is taken to hold for all cells. */
static CellReading choose_number(CellReadings shared, bool prefers_real) {
    bool point = shared & POINT_READINGS;
    bool comma = shared & COMMA_READINGS;
    CellReading integer = point == comma ? READING_INTEGER
                          : point        ? READING_POINT_INTEGER
                                         : READING_COMMA_INTEGER;
    CellReading real = point == comma ? READING_REAL
                       : point        ? READING_POINT_REAL
                                      : READING_COMMA_REAL;
    return shared & integer && !(prefers_real && shared & real) ? integer : shared & real;
}

static CellReading choose_date(CellReadings shared) {
    CellReadings orders = shared & BOTH_ORDERS;
    return orders && orders != BOTH_ORDERS ? orders : shared & READING_DATE;
}

const char *cell_doubt(CellReadings readings) {
    if (readings & READING_SOME_NUMBER && !(readings & (READING_INTEGER | READING_REAL))) {
        return "may have a decimal mark or a mark of thousands; pass --decimal point or "
               "--decimal comma";
    }
    if (readings & READING_SOME_DATE && !(readings & READING_DATE)) {
        return "may have the day or the month first; pass --dates dmy or --dates mdy";
    }
    return NULL;
}

/* Whether the cells have commas, and none shows that those are decimal marks. */
static bool may_be_lists(const CellProfile *profile) {
    return profile->shared & READING_LIST && !(profile->shared & POINT_READINGS) &&
           profile->seen & (READING_POSSIBLE_LIST | READING_LIKELY_LIST);
}

const char *cell_profile_doubt(const CellProfile *profile) {
    return may_be_lists(profile) ? "may be a number with a decimal comma or a list; pass --decimal "
                                   "comma, or --type KEY:string to keep it as text"
                                 : cell_doubt(profile->shared);
}

CellReading cell_choose(const CellProfile *profile, uint32_t stored_types) {
    CellReadings shared = profile->shared;
    stored_types &= ~(1U << VALUE_MULTI);
    bool holds_reals = stored_types && !(stored_types & ~(1U << VALUE_DOUBLE | 1U << VALUE_FLOAT));
    if (stored_types == 1U << VALUE_STRING || (shared & READING_NOT_FINITE && !holds_reals)) {
        return READING_TEXT;
    }
    if (profile->missing == profile->count) {
        /* All cells are like NA. Any reading but text drops them, which suits a key of another
         * type. */
        return stored_types && !(stored_types & 1U << VALUE_STRING) ? READING_REAL : READING_TEXT;
    }
    if (may_be_lists(profile) && !holds_reals) {
        return profile->seen & READING_LIKELY_LIST ? READING_TEXT : 0;
    }
    CellReading reading = choose_number(shared, holds_reals) | choose_date(shared);
    reading |= shared & READING_BOOL;
    return reading || (cell_doubt(shared) && profile->first_doubt.origin) ? reading : READING_TEXT;
}

Value cell_read_as(Text cell, CellReadings readings, ValueType type) {
    bool is_number = value_is_number((Value){.type = (uint8_t)type});
    CellReading reading = type == VALUE_BOOL ? readings & READING_BOOL
                          : type == VALUE_DATETIME
                              ? choose_date(readings) | (readings & READING_INTEGER)
                          : is_number ? choose_number(readings, false)
                                      : READING_TEXT;
    Value big;
    if (readings & READING_MISSING && reading != READING_TEXT) {
        return ABSENT_VALUE;
    }
    if (is_number && !reading_is_integer(reading) &&
        number_parse(cell, VALUE_BIGINT, &big) == PARSED) {
        return big;
    }
    return cell_read(cell, reading ? reading : READING_TEXT);
}

static Parsed parse_number(Text cell, Locale locale, ValueType type, Value *value) {
    bool is_big = value_has_text((Value){.type = (uint8_t)type});
    Numeral numeral;
    if (!is_big && locale.decimal_mark == ',' && numeral_read(cell, ',', &numeral)) {
        return number_parse(numeral_simplify(&numeral), type, value);
    }
    if (type == VALUE_DOUBLE && numeral_read(cell, '.', &numeral) && !numeral.has_groups) {
        *value = value_of_double(numeral_real(&numeral));
        return isfinite(value->real) ? PARSED : PARSED_OUT_OF_RANGE;
    }
    Parsed parsed = number_parse(cell, type, value);
    if (parsed != PARSED_MALFORMED || is_big) {
        return parsed;
    }
    CellReading reading = choose_number(number_readings(cell, locale), false);
    if (!reading || !read_numeral(cell, reading, &numeral)) {
        return PARSED_MALFORMED;
    }
    return number_parse(numeral_simplify(&numeral), type, value);
}

Parsed cell_parse(Text cell, Locale locale, ValueType type, Value *value) {
    if (type == VALUE_BOOL) {
        *value = value_of_bool(text_is_any_case(cell, "true") || text_is(cell, "1"));
        bool is_false = text_is_any_case(cell, "false") || text_is(cell, "0");
        return value->integer || is_false ? PARSED : PARSED_MALFORMED;
    }
    if (type == VALUE_DATETIME) {
        CellReading reading = choose_date(date_readings(cell, locale));
        *value = cell_read(cell, reading ? reading : READING_TEXT);
        return reading ? PARSED : PARSED_MALFORMED;
    }
    return parse_number(cell, locale, type, value);
}

static bool is_earlier(uint64_t origin, const CellSample *sample) {
    return origin && (!sample->origin || origin < sample->origin);
}

static void offer_sample(CellSample *sample, Text cell, uint64_t origin) {
    if (is_earlier(origin, sample)) {
        size_t length =
            text_valid_length((Text){cell.data, SMALLER(cell.length, sizeof sample->text - 1)});
        *sample = (CellSample){origin};
        memcpy(sample->text, cell.data, length);
    }
}

void cell_profile_note(CellProfile *profile, Text cell, CellReadings readings, uint64_t origin) {
    profile->count++;
    if (readings & READING_MISSING) {
        profile->missing++;
        return;
    }
    profile->shared &= readings | READING_TEXT;
    profile->seen |= readings;
    if (readings == READING_TEXT) {
        profile->texts++;
        offer_sample(&profile->first_text, cell, origin);
    } else if (cell_doubt(readings) || readings & READING_POSSIBLE_LIST) {
        offer_sample(&profile->first_doubt, cell, origin);
    }
}

void cell_profile_merge(CellProfile *profile, const CellProfile *other) {
    profile->shared &= other->shared;
    profile->count += other->count;
    profile->texts += other->texts;
    profile->missing += other->missing;
    profile->seen |= other->seen;
    if (is_earlier(other->first_text.origin, &profile->first_text)) {
        profile->first_text = other->first_text;
    }
    if (is_earlier(other->first_doubt.origin, &profile->first_doubt)) {
        profile->first_doubt = other->first_doubt;
    }
}
