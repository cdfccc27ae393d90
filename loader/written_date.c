#include "loader/written_date.h"

#include "base/datetime.h"
#include "loader/text_take.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

enum {
    LONGEST_DATE = 96,
    FIRST_SHORT_YEAR = 1969, /* Years of two digits count from here, as in POSIX. */
};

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
            text_take_byte(text, '.');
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
        TRY(take_month_name(text, &day->month) && text_take_byte(text, ' '));
        TRY(take_number(text, 2, &day->day));
        text_take_byte(text, ',');
        return text_take_byte(text, ' ') && take_year(text, false, &day->year);
    }
    TRY(take_number(text, 2, &day->day) && text->length);
    char parting = text->data[0];
    TRY(parting && strchr(" ./-", parting) && text_take_byte(text, parting));
    bool named = take_month_name(text, &day->month);
    TRY(named || (parting != ' ' && take_number(text, 2, &day->month)));
    if (!named && parting != '.' && !day_first) {
        *day = (Day){.month = day->day, .day = day->month};
    }
    return text_take_byte(text, parting) && take_year(text, named || parting == '/', &day->year);
}

/* Appends the time to a date in ISO 8601, on a clock of 24 hours. */
static bool add_time(Text time, char *end, size_t room) {
    text_take_byte(&time, ',');
    int hour;
    TRY((text_take_byte(&time, ' ') || text_take_byte(&time, 'T')) && take_number(&time, 2, &hour));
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
