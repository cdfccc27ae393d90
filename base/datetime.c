#include "base/datetime.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    NANOSECONDS = 1000000000,
    NANOSECONDS_PER_MILLISECOND = 1000000,
    LARGEST_OFFSET = 18 * 60,
    DAYS_IN_400_YEARS = 146097,
    DAYS_BEFORE_1970 = 719468, /* From March of the year 0. */
};

ALWAYS_INLINE bool take_one_of(Text *text, const char *characters) {
    bool taken = false;
    for (; text->length && *characters; characters++) {
        taken |= text->data[0] == *characters;
    }
    *text = text_from(*text, taken);
    return taken;
}

static bool take_digits(Text *text, size_t fewest, size_t most, int *number) {
    size_t count = 0;
    for (*number = 0; count < SMALLER(most, text->length); count++) {
        if (!isdigit((unsigned char)text->data[count])) {
            break;
        }
        *number = *number * 10 + (text->data[count] - '0');
    }
    *text = text_from(*text, count);
    return count >= fewest;
}

static bool take_date(Text *text, struct tm *fields) {
    bool negative = take_one_of(text, "-");
    bool extended = negative || take_one_of(text, "+");
    bool taken = take_digits(text, 4, extended ? 9 : 4, &fields->tm_year) &&
                 take_one_of(text, "-/") && take_digits(text, 1, 2, &fields->tm_mon) &&
                 take_one_of(text, "-/") && take_digits(text, 1, 2, &fields->tm_mday);
    fields->tm_year = (negative ? -fields->tm_year : fields->tm_year) - 1900;
    fields->tm_mon--;
    return taken;
}

static bool take_time(Text *text, struct tm *fields, int *nanoseconds) {
    TRY(take_digits(text, 1, 2, &fields->tm_hour) && take_one_of(text, ":") &&
        take_digits(text, 2, 2, &fields->tm_min));
    TRY(!take_one_of(text, ":") || take_digits(text, 2, 2, &fields->tm_sec));
    if (take_one_of(text, ".,")) {
        size_t before = text->length;
        TRY(take_digits(text, 1, 9, nanoseconds));
        for (size_t digits = before - text->length; digits < 9; digits++) {
            *nanoseconds *= 10;
        }
    }
    return true;
}

static bool take_offset(Text *text, int *offset) {
    take_one_of(text, " ");
    if (text_is_any_case(*text, "z") || text_is_any_case(*text, "utc") || text->length == 0) {
        text->length = 0;
        return true;
    }
    bool west = take_one_of(text, "-");
    int hours;
    int minutes = 0;
    TRY((west || take_one_of(text, "+")) && take_digits(text, 2, 2, &hours));
    if (take_one_of(text, ":") || text->length) {
        TRY(take_digits(text, 2, 2, &minutes));
    }
    if (text_equal(*text, text_of(":00")) || text_equal(*text, text_of("00"))) {
        text->length = 0; /* Seconds, which TinkerPop allows. */
    }
    *offset = (west ? -1 : 1) * (hours * 60 + minutes);
    return minutes < 60 && abs(*offset) <= LARGEST_OFFSET;
}

bool datetime_parse_offset(Text text, int *minutes) {
    *minutes = 0;
    return text.length && take_offset(&text, minutes) && text.length == 0;
}

/* A zone's name is dropped only after an offset, since it would otherwise matter. */
static void drop_zone_name(Text *text) {
    const char *opening = text->length && text->data[text->length - 1] == ']'
                              ? memchr(text->data, '[', text->length)
                              : NULL;
    if (opening && opening > text->data + (text->data[0] == ' ')) {
        text->length = (size_t)(opening - text->data);
    }
}

/* timegm would take a lock that all threads share. Years are counted from March, so that a leap day
 * is the last, and 400 of them repeat. */
int64_t datetime_days_before(int64_t year, int month) {
    year -= month < 2;
    int64_t cycle = (year >= 0 ? year : year - 399) / 400;
    int64_t years = year - cycle * 400;
    int64_t days = years * 365 + years / 4 - years / 100 + (153 * ((month + 10) % 12) + 2) / 5;
    return cycle * DAYS_IN_400_YEARS + days - DAYS_BEFORE_1970;
}

bool datetime_parse(Text text, Value *datetime) {
    struct tm fields = {0};
    int nanoseconds = 0;
    int offset = 0;
    TRY(take_date(&text, &fields));
    if (take_one_of(&text, "Tt ")) {
        TRY(take_time(&text, &fields, &nanoseconds));
        drop_zone_name(&text);
        TRY(take_offset(&text, &offset));
    }

    TRY(text.length == 0 && fields.tm_mon >= 0 && fields.tm_mon < 12 && fields.tm_hour < 24 &&
        fields.tm_min < 60 && fields.tm_sec < 60);
    int64_t first = datetime_days_before(fields.tm_year + 1900L, fields.tm_mon);
    int64_t days = first + fields.tm_mday - 1;
    int64_t minutes = (days * 24 + fields.tm_hour) * 60 + fields.tm_min - offset;
    *datetime = (Value){.type = VALUE_DATETIME,
                        .offset = (int16_t)offset,
                        .length = (uint32_t)nanoseconds,
                        .integer = minutes * 60 + fields.tm_sec};
    return days >= first && days < datetime_days_before(fields.tm_year + 1900L, fields.tm_mon + 1);
}

size_t datetime_to_text(Value datetime, char text[DATETIME_TEXT_SIZE]) {
    time_t local = datetime.integer + (time_t)datetime.offset * 60;
    struct tm fields = {0};
    gmtime_r(&local, &fields);
    long year = fields.tm_year + 1900L;
    char *at = text;
    at += sprintf(at, year < 0 || year > 9999 ? "%+05ld" : "%04ld", year);
    at += strftime(at, sizeof "-00-00T00:00:00", "-%m-%dT%H:%M:%S", &fields);

    if (datetime.length) {
        unsigned fraction = datetime.length % NANOSECONDS;
        int digits = 9;
        for (; digits > 3 && fraction % 1000 == 0; digits -= 3) {
            fraction /= 1000;
        }
        at += sprintf(at, ".%0*u", digits, fraction);
    }
    int minutes = abs(datetime.offset);
    at += minutes ? sprintf(at, "%c%02d:%02d", datetime.offset < 0 ? '-' : '+', minutes / 60,
                            minutes % 60)
                  : sprintf(at, "Z");
    return (size_t)(at - text);
}

Value datetime_of_milliseconds(int64_t milliseconds) {
    int64_t rest = (milliseconds % 1000 + 1000) % 1000;
    return (Value){.type = VALUE_DATETIME,
                   .length = (uint32_t)rest * NANOSECONDS_PER_MILLISECOND,
                   .integer = milliseconds / 1000 - (milliseconds % 1000 < 0)};
}

int64_t datetime_milliseconds(Value datetime) {
    return (int64_t)(datetime.word * 1000 + datetime.length / NANOSECONDS_PER_MILLISECOND);
}
