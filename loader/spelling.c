#include "loader/spelling.h"

#include "base/datetime.h"
#include "base/number.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

enum {
    GROUP_DIGITS = 3,
    LONGEST_DATE = 96,
    FIRST_SHORT_YEAR = 1969, /* Years of two digits count from here, as in POSIX. */
};

static bool take(Text *text, const char *start) {
    bool taken = text_starts_with(*text, text_of(start));
    *text = text_from(*text, taken ? strlen(start) : 0);
    return taken;
}

static bool take_byte(Text *text, char byte) {
    bool taken = text->length && text->data[0] == byte;
    *text = text_from(*text, taken);
    return taken;
}

static size_t take_digits(Text *text, Numeral *numeral) {
    size_t count = 0;
    for (; count < text->length && (unsigned)(text->data[count] - '0') < 10; count++) {
        numeral->significand = numeral->significand * 10 + (uint64_t)(text->data[count] - '0');
        numeral->plain[numeral->length + count] = text->data[count];
    }
    numeral->length += count;
    numeral->digits += count;
    *text = text_from(*text, count);
    return count;
}

/* Takes the groups after the first. Whole numbers with plain spaces are left to be telephone
 * numbers. */
static bool take_groups(Text *text, char mark, Numeral *numeral) {
    const char *const partings[] = {
        mark == '.' ? "," : ".", " ", "'", "\u2019", "\u00A0", "\u202F"};
    for (size_t i = 0; i < LENGTH(partings); i++) {
        if (text_starts_with(*text, text_of(partings[i]))) {
            while (take(text, partings[i])) {
                TRY(take_digits(text, numeral) == GROUP_DIGITS);
            }
            numeral->has_groups = i == 0;
            return partings[i][0] != ' ' || text->length;
        }
    }
    return true;
}

static bool take_exponent(Text *text, Numeral *numeral) {
    numeral->has_exponent = take_byte(text, 'e') || take_byte(text, 'E');
    if (!numeral->has_exponent) {
        return true;
    }
    numeral->plain[numeral->length++] = 'e';
    if (!take_byte(text, '+') && take_byte(text, '-')) {
        numeral->plain[numeral->length++] = '-';
    }
    return take_digits(text, numeral);
}

bool numeral_read(Text text, char mark, Numeral *numeral) {
    TRY(text.length < LONGEST_NUMERAL);
    memset(numeral, 0, offsetof(Numeral, plain));
    if (take_byte(&text, '-') || take(&text, "\u2212")) {
        numeral->plain[numeral->length++] = '-';
    } else {
        numeral->is_padded = take_byte(&text, '+');
    }

    bool begins_with_zero = text.length && text.data[0] == '0';
    size_t first_group = take_digits(&text, numeral);
    numeral->is_padded |= begins_with_zero && first_group > 1;
    if (text.length > GROUP_DIGITS && text.data[0] != mark && first_group &&
        first_group <= GROUP_DIGITS && !begins_with_zero) {
        TRY(take_groups(&text, mark, numeral));
    }

    numeral->is_whole = text.length == 0;
    if (take_byte(&text, mark)) {
        numeral->plain[numeral->length++] = '.';
        numeral->fraction = numeral->length;
        numeral->decimals = take_digits(&text, numeral);
        TRY(mark == '.' || (numeral->decimals && first_group));
    }
    return numeral->digits && take_exponent(&text, numeral) && text.length == 0;
}

double numeral_real(const Numeral *numeral) {
    static const double POWERS[EXACT_DIGITS + 1] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (numeral->digits <= EXACT_DIGITS && !numeral->has_exponent) {
        /* Both are exact, so the division's one rounding is the right one. */
        double real = (double)numeral->significand / POWERS[numeral->decimals];
        return numeral->plain[0] == '-' ? -real : real;
    }
    Value real;
    return number_parse(numeral_text(numeral), VALUE_DOUBLE, &real) == PARSED ? real.real
                                                                              : INFINITY;
}

Text numeral_simplify(Numeral *numeral) {
    Text text = numeral_text(numeral);
    size_t decimals = numeral->decimals;
    Value exponent = {0};
    if (!decimals ||
        (numeral->has_exponent ? number_parse(text_from(text, numeral->fraction + decimals + 1),
                                              VALUE_LONG, &exponent) != PARSED
                               : decimals == GROUP_DIGITS)) {
        return text;
    }
    char *fraction = numeral->plain + numeral->fraction;
    size_t shift = (size_t)exponent.integer;
    while (decimals > shift && fraction[decimals - 1] == '0') {
        decimals--;
    }
    if (decimals == shift) {
        memmove(fraction - 1, fraction, shift);
        text.length = numeral->fraction - 1 + shift;
    }
    return text;
}

/* Takes a number of at most `most` digits, and returns how many it had. */
static size_t take_number(Text *text, size_t most, int *number) {
    size_t count = 0;
    for (*number = 0; count < SMALLER(most, text->length); count++) {
        if (!isdigit((unsigned char)text->data[count])) {
            break;
        }
        *number = *number * 10 + (text->data[count] - '0');
    }
    *text = text_from(*text, count);
    return count;
}

static bool take_month_name(Text *text, int *month) {
    static const char *const NAMES[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    size_t length = 0;
    while (length < text->length && isalpha((unsigned char)text->data[length])) {
        length++;
    }
    for (size_t i = 0; length >= 3 && i < LENGTH(NAMES); i++) {
        if (tolower((unsigned char)text->data[0]) == NAMES[i][0] &&
            strncasecmp(text->data, NAMES[i], length) == 0) {
            *text = text_from(*text, length);
            take_byte(text, '.');
            *month = (int)i + 1;
            return true;
        }
    }
    return false;
}

typedef struct Day {
    int year;
    int month;
    int day;
} Day;

static bool take_year(Text *text, bool may_be_short, int *year) {
    size_t digits = take_number(text, 4, year);
    if (digits == 2) {
        *year = FIRST_SHORT_YEAR + (*year + 100 - FIRST_SHORT_YEAR % 100) % 100;
    }
    return digits == 4 || (digits == 2 && may_be_short);
}

/* A short year is not taken after points or dashes alone, since 1.2.10 is a version. */
static bool take_day(Text *text, bool day_first, Day *day) {
    if (isalpha((unsigned char)text->data[0])) {
        TRY(take_month_name(text, &day->month) && take_byte(text, ' '));
        TRY(take_number(text, 2, &day->day));
        take_byte(text, ',');
        return take_byte(text, ' ') && take_year(text, false, &day->year);
    }
    TRY(take_number(text, 2, &day->day) && text->length);
    char parting = text->data[0];
    TRY(parting && strchr(" ./-", parting) && take_byte(text, parting));
    bool named = take_month_name(text, &day->month);
    TRY(named || (parting != ' ' && take_number(text, 2, &day->month)));
    if (!named && parting != '.' && !day_first) {
        *day = (Day){.month = day->day, .day = day->month};
    }
    return take_byte(text, parting) && take_year(text, named || parting == '/', &day->year);
}

/* Appends the time to a date in ISO 8601, on a clock of 24 hours. */
static bool add_time(Text time, char *end, size_t room) {
    take_byte(&time, ',');
    int hour;
    TRY((take_byte(&time, ' ') || take_byte(&time, 'T')) && take_number(&time, 2, &hour));
    Text half = text_from(time, time.length - SMALLER(time.length, 2));
    bool is_afternoon = text_is_any_case(half, "pm");
    if (is_afternoon || text_is_any_case(half, "am")) {
        TRY(hour >= 1 && hour <= 12);
        hour = hour % 12 + (is_afternoon ? 12 : 0);
        time = text_trim((Text){time.data, time.length - half.length});
    }
    snprintf(end, room, "T%02d%.*s", hour, (int)time.length, time.data);
    return true;
}

bool date_read(Text text, bool day_first, Value *datetime) {
    TRY(text.length >= strlen("1/1/24") && text.length <= LONGEST_DATE);
    if (!isalpha((unsigned char)text.data[0]) && datetime_parse(text, datetime)) {
        return true;
    }
    Day day;
    char iso[2 * LONGEST_DATE];
    TRY(take_day(&text, day_first, &day));
    size_t length = (size_t)sprintf(iso, "%04d-%d-%d", day.year, day.month, day.day);
    return (!text.length || add_time(text, iso + length, sizeof iso - length)) &&
           datetime_parse(text_of(iso), datetime);
}
