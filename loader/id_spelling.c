#include "loader/id_spelling.h"

#include "loader/numeral.h"

#include <ctype.h>

#define LARGEST_EXACT (INT64_C(1) << 53) /* Past it, a double skips integers. */

typedef enum IdShape {
    SHAPE_WORD,
    SHAPE_INTEGER,
    SHAPE_WHOLE_REAL,
    SHAPE_ROUNDED, /* Whole, but its last digits are lost. */
    SHAPE_VERSION, /* Any other that begins with digits, a point and a digit. */
    SHAPE_MISSING,
    SHAPE_TOTAL, /* As spreadsheets call their last row. */
} IdShape;

static size_t count_digits(Text text) {
    size_t count = 0;
    while (count < text.length && isdigit((unsigned char)text.data[count])) {
        count++;
    }
    return count;
}

/* Applies the numeral's exponent to its digits, to give an integer. `*is_padded` says whether that
 * added zeros. */
static IdShape shift_digits(const Numeral *numeral, size_t before_point, int64_t *integer,
                            bool *is_padded) {
    Text text = numeral_text(numeral);
    const char *mark = memchr(text.data, 'e', text.length);
    Value exponent = {0};
    if (mark && (number_parse(text_from(text, (size_t)(mark - text.data) + 1), VALUE_INT,
                              &exponent) != PARSED ||
                 exponent.integer < 0 || exponent.integer > LONGEST_NUMERAL)) {
        return SHAPE_WORD;
    }
    int64_t wanted = (int64_t)before_point + exponent.integer;
    int64_t magnitude = 0;
    for (const char *at = text.data; at < (mark ? mark : text.data + text.length); at++) {
        if (isdigit((unsigned char)*at) && wanted > 0) {
            magnitude = SMALLER(magnitude * 10 + (*at - '0'), LARGEST_EXACT);
            wanted--;
        } else if (*at >= '1' && *at <= '9') {
            return SHAPE_WORD;
        }
    }
    for (*is_padded = wanted > 0; wanted > 0; wanted--) {
        magnitude = SMALLER(magnitude * 10, LARGEST_EXACT);
    }
    *integer = text.data[0] == '-' ? -magnitude : magnitude;
    return magnitude < LARGEST_EXACT ? SHAPE_WHOLE_REAL : SHAPE_ROUNDED;
}

/* An exponent counts only as tools write one, after a single digit and with a point or a sign:
 * 12e4 and 1E5 are likelier to be codes. `*decimals` is 0 for a number with an exponent. */
static IdShape shape_of(Text id, int64_t *integer, size_t *decimals) {
    Text magnitude = text_from(id, id.length && id.data[0] == '-');
    size_t digits = count_digits(magnitude);
    if (!digits) {
        return cell_is_missing(id) || text_is_any_case(id, "nan") || text_is(id, "-")
                   ? SHAPE_MISSING
               : text_is_any_case(id, "total") || text_is_any_case(id, "grand total") ? SHAPE_TOTAL
                                                                                      : SHAPE_WORD;
    }
    if (digits == magnitude.length) {
        return integer_from_canonical(id, integer) ? SHAPE_INTEGER : SHAPE_WORD;
    }
    bool has_point =
        magnitude.data[digits] == '.' && count_digits(text_from(magnitude, digits + 1));
    IdShape otherwise = has_point ? SHAPE_VERSION : SHAPE_WORD;
    const char *plus = memchr(id.data, '+', id.length);
    Numeral numeral;
    bool is_ungrouped =
        has_point || (plus && tolower((unsigned char)magnitude.data[digits]) == 'e');
    if (!is_ungrouped || !numeral_read(id, '.', &numeral) || numeral.is_padded ||
        (numeral.has_exponent && digits > 1)) {
        return otherwise;
    }
    bool is_padded = false;
    IdShape shape = shift_digits(&numeral, digits, integer, &is_padded);
    *decimals = numeral.has_exponent ? 0 : numeral.decimals;

    /* R and Java write an exponent only where it is exact. Spreadsheets round, to 1.23457E+11. */
    bool is_rounded = is_padded && plus && plus[-1] == 'E';
    return shape == SHAPE_WORD ? otherwise : is_rounded ? SHAPE_ROUNDED : shape;
}

/* Whether the id is like 1,000 or 1.000, which a spreadsheet may have made of an integer. */
static bool has_thousands_marks(Text id) {
    size_t digits = count_digits(id);
    for (const char *mark = ".,"; *mark && digits && digits < id.length; mark++) {
        Numeral numeral;
        if (numeral_read(id, *mark, &numeral) && numeral.is_whole) {
            return true;
        }
    }
    return false;
}

void id_survey_note(IdSurvey *survey, size_t column, Text id, Origin origin) {
    IdColumnSurvey *seen = &survey->columns[column];
    int64_t integer;
    size_t decimals = 0;
    IdShape shape = id.length ? shape_of(id, &integer, &decimals) : SHAPE_MISSING;
    bool is_real = shape == SHAPE_WHOLE_REAL || shape == SHAPE_ROUNDED;
    if (!is_real && shape != SHAPE_INTEGER && has_thousands_marks(id)) {
        seen->has_groups = true;
        survey->has_dotted_groups |= shape == SHAPE_VERSION;
        return;
    }
    survey->has_integers |= shape == SHAPE_INTEGER;
    seen->has_numbers |= is_real || shape == SHAPE_INTEGER;
    seen->has_words |= shape == SHAPE_WORD;
    survey->has_versions |= shape == SHAPE_VERSION;
    if (is_real) {
        seen->first_real = seen->first_real ? seen->first_real : origin;
        survey->has_versions |= decimals && seen->decimals && decimals != seen->decimals;
        seen->decimals = decimals ? decimals : seen->decimals;
    }
}

/* Ids with marks of thousands are text, unless they stand among integers. */
static bool needs_text(const IdSurvey *survey, const IdColumnSurvey *seen) {
    return survey->has_versions || seen->has_words ||
           (!survey->has_integers && (seen->has_groups || survey->has_dotted_groups));
}

bool id_survey_choose(const IdSurvey *survey, const LoadReport *report, const Source *source,
                      IdSpelling spellings[ID_COLUMNS]) {
    EarlierFiles *earlier = source->earlier;
    Origin kept = 0;
    for (const IdColumnSurvey *seen = survey->columns; seen < survey->columns + ID_COLUMNS;
         seen++) {
        kept = !kept && needs_text(survey, seen) ? seen->first_real : kept;
    }
    if (kept && earlier->real_id_as_integer && !source->options.ids) {
        char place[LONGEST_PLACE];
        load_report_place(report, earlier->real_id_as_integer, place);
        return load_report_fail(report, ERROR_INVALID, kept,
                                "an id spelled like 2.0 stands among text here, and among integers "
                                "at %s; pass --ids text or --ids integers before the files",
                                place);
    }
    earlier->has_real_id_as_text |= kept && !source->options.ids;

    for (size_t column = 0; column < ID_COLUMNS; column++) {
        const IdColumnSurvey *seen = &survey->columns[column];
        bool is_numeric =
            seen->has_numbers && !needs_text(survey, seen) && !earlier->has_real_id_as_text;
        spellings[column] = source->options.ids    ? source->options.ids
                            : !is_numeric          ? IDS_TEXT
                            : survey->has_integers ? IDS_SEEM_INTEGERS
                                                   : IDS_SEEM_REALS;
        if (is_numeric && !source->options.ids && !earlier->real_id_as_integer) {
            earlier->real_id_as_integer = seen->first_real;
        }
    }
    return true;
}

const char *id_read_unusual(Text cell, IdSpelling spelling, Value *id) {
    int64_t integer = 0;
    size_t decimals;
    IdShape shape = spelling == IDS_TEXT ? SHAPE_WORD : shape_of(cell, &integer, &decimals);
    *id = shape == SHAPE_WHOLE_REAL ? value_of_long(integer) : value_of_text(VALUE_STRING, cell);
    if (shape == SHAPE_ROUNDED) {
        return "is a rounded number, which may stand for several ids; write the ids with all their "
               "digits, or pass --ids text";
    }
    if (shape == SHAPE_MISSING) {
        return "stands for a missing value among integer ids; if it is an id, pass --ids text";
    }
    if (shape == SHAPE_TOTAL) {
        return "begins a row of totals, among integer ids; delete the row, or pass --ids text";
    }
    if (spelling == IDS_SEEM_INTEGERS && has_thousands_marks(cell)) {
        return "may be an integer with marks of thousands; write the ids without those, or pass "
               "--ids text or --ids integers";
    }
    return shape == SHAPE_VERSION && spelling != IDS_INTEGERS
               ? "is not whole, unlike the ids above it; pass --ids text to keep all ids as written"
               : NULL;
}
