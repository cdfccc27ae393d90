#include "base/time_zone.h"

#include "base/datetime.h"
#include "base/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    HOUR = 3600,
    DAY = 24 * HOUR,
    MEAN_YEAR = 31556952, /* In seconds. */
    LONGEST_ZONE_NAME = 64,
    LARGEST_ZONE_FILE = 1 << 20,
    HEADER_BYTES = 44,
    TYPE_BYTES = 6,
};

/* When clocks change each year: on a weekday of the first to last (5) week of a month. */
typedef struct YearlyChange {
    int month;
    int week;
    int weekday;
    int time; /* Seconds after midnight, on the clock before the change. */
} YearlyChange;

/* Offsets are in seconds east of UTC. */
struct TimeZone {
    size_t changes;
    const char *times;   /* For each change, its time in 8 bytes. */
    const char *choices; /* For each change, the index of its type. */
    const char *types;

    /* The rule that holds after the last listed change. */
    int standard;
    int summer;
    YearlyChange yearly[2]; /* Into summer and out of it; month 0 if clocks stay. */
};

static int64_t big_endian(const char *bytes, size_t size) {
    uint64_t word = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++) {
        word = word << 8 | (unsigned char)bytes[i];
    }
    return (int64_t)word;
}

static bool take_mark(Text *text, char mark) {
    bool taken = text->length && text->data[0] == mark;
    *text = text_from(*text, taken);
    return taken;
}

static bool take_count(Text *text, int *count) {
    size_t length = 0;
    for (*count = 0; length < SMALLER(text->length, 3) && isdigit((uint8_t)text->data[length]);
         length++) {
        *count = *count * 10 + (text->data[length] - '0');
    }
    *text = text_from(*text, length);
    return length;
}

/* Takes [+-]h[:mm[:ss]]. */
static bool take_seconds(Text *text, int *seconds) {
    bool negative = !take_mark(text, '+') && take_mark(text, '-');
    *seconds = 0;
    for (int unit = HOUR, count; unit && (unit == HOUR || take_mark(text, ':')); unit /= 60) {
        TRY(take_count(text, &count));
        *seconds += (negative ? -count : count) * unit;
    }
    return true;
}

/* Takes CET or <+03>. */
static bool take_abbreviation(Text *text) {
    size_t before = text->length;
    bool is_quoted = take_mark(text, '<');
    while (text->length && (is_quoted ? text->data[0] != '>' : isalpha((uint8_t)text->data[0]))) {
        *text = text_from(*text, 1);
    }
    return is_quoted ? take_mark(text, '>') : text->length < before;
}

static bool take_yearly(Text *text, YearlyChange *change) {
    change->time = 2 * HOUR;
    return take_mark(text, ',') && take_mark(text, 'M') && take_count(text, &change->month) &&
           take_mark(text, '.') && take_count(text, &change->week) && take_mark(text, '.') &&
           take_count(text, &change->weekday) &&
           (!take_mark(text, '/') || take_seconds(text, &change->time)) && change->month >= 1 &&
           change->month <= 12;
}

/* The footer is a POSIX TZ string, such as CET-1CEST,M3.5.0,M10.5.0/3, whose offsets point west. */
static bool read_footer(Text text, TimeZone *zone) {
    int west;
    TRY(take_mark(&text, '\n') && take_abbreviation(&text) && take_seconds(&text, &west));
    zone->standard = -west;
    if (!take_abbreviation(&text)) {
        return true;
    }
    zone->summer = take_seconds(&text, &west) ? -west : zone->standard + HOUR;
    return take_yearly(&text, &zone->yearly[0]) && take_yearly(&text, &zone->yearly[1]);
}

/* Takes a header and its block. A file has two: with times of 4 bytes, and then of 8. */
static bool take_block(Text *text, size_t time_bytes, TimeZone *zone) {
    enum {
        UT_FLAGS,
        STANDARD_FLAGS,
        LEAPS,
        CHANGES,
        TYPES,
        LETTERS,
        COUNTS
    };
    size_t counts[COUNTS];
    TRY(text->length >= HEADER_BYTES && text_starts_with(*text, text_of("TZif")));
    for (size_t i = 0; i < COUNTS; i++) {
        counts[i] = (uint32_t)big_endian(text->data + HEADER_BYTES - 4 * (COUNTS - i), 4);
    }
    size_t size = HEADER_BYTES + counts[CHANGES] * (time_bytes + 1) + counts[TYPES] * TYPE_BYTES +
                  counts[LETTERS] + counts[LEAPS] * (time_bytes + 4) + counts[STANDARD_FLAGS] +
                  counts[UT_FLAGS];
    TRY(size <= text->length && counts[TYPES]);
    zone->changes = counts[CHANGES];
    zone->times = text->data + HEADER_BYTES;
    zone->choices = zone->times + zone->changes * time_bytes;
    zone->types = zone->choices + zone->changes;
    for (size_t i = 0; i < zone->changes; i++) {
        TRY((unsigned char)zone->choices[i] < counts[TYPES]);
    }
    *text = text_from(*text, size);
    return true;
}

/* Names come from users' files, so none may lead out of the folder. */
static bool is_zone_name(Text name) {
    for (size_t i = 0; i < name.length; i++) {
        TRY(isalnum((unsigned char)name.data[i]) || (name.data[i] && strchr("/_+-", name.data[i])));
    }
    return name.length && name.length <= LONGEST_ZONE_NAME && isupper((unsigned char)name.data[0]);
}

/* `*bytes` stays empty if there is no such file. */
static bool read_zone_file(Arena *arena, Text name, Text *bytes) {
    const char *folder = getenv("TZDIR");
    const char *path;
    struct stat status;
    TRY(path = arena_format(arena, "%s/%.*s", folder && *folder ? folder : "/usr/share/zoneinfo",
                            (int)name.length, name.data));
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > LARGEST_ZONE_FILE) {
        return true;
    }
    Arena *opening;
    File *file;
    char *data;
    *bytes = (Text){ALLOCATE(arena, data, (size_t)status.st_size), (size_t)status.st_size};
    TRY(data && (opening = arena_child(arena)) && (file = file_open(opening, path, O_RDONLY)));
    TRY(file_read_at(file, 0, data, bytes->length));
    arena_close(opening);
    return true;
}

bool time_zone_open(Arena *arena, Text name, const TimeZone **zone) {
    TimeZone *opened;
    int minutes;
    Text bytes = {0};
    TRY(ALLOCATE_ZEROED(arena, opened, 1));
    if (datetime_parse_offset(name, &minutes)) {
        opened->standard = minutes * 60;
        *zone = opened;
        return true;
    }
    TRY(!is_zone_name(name) || read_zone_file(arena, name, &bytes));
    bool is_sound = take_block(&bytes, 4, opened) && take_block(&bytes, 8, opened) &&
                    read_footer(bytes, opened);
    *zone = is_sound ? opened : NULL;
    return true;
}

static int64_t instant_of_change(YearlyChange change, int64_t year, int offset_before) {
    int64_t first = datetime_days_before(year, change.month - 1);
    int64_t weekday = ((first + 4) % 7 + 7) % 7; /* 1970 began on a Thursday. */
    int64_t day = first + (change.weekday - weekday + 7) % 7 + 7 * (int64_t)(change.week - 1);
    day -= day >= datetime_days_before(year, change.month) ? 7 : 0;
    return day * DAY + change.time - offset_before;
}

static int yearly_offset(const TimeZone *zone, int64_t instant) {
    int offsets[] = {zone->standard, zone->summer, zone->standard};
    int offset = zone->standard;
    int64_t latest = INT64_MIN;
    int64_t near = 1970 + instant / MEAN_YEAR;
    for (int64_t year = near - 2; zone->yearly[0].month && year <= near + 1; year++) {
        for (int i = 0; i < 2; i++) {
            int64_t change = instant_of_change(zone->yearly[i], year, offsets[i]);
            if (change <= instant && change > latest) {
                latest = change;
                offset = offsets[i + 1];
            }
        }
    }
    return offset;
}

static int64_t offset_at(const TimeZone *zone, int64_t instant) {
    size_t passed = 0;
    for (size_t end = zone->changes; passed < end;) {
        size_t middle = (passed + end) / 2;
        if (big_endian(zone->times + 8 * middle, 8) <= instant) {
            passed = middle + 1;
        } else {
            end = middle;
        }
    }
    if (passed == zone->changes) {
        return yearly_offset(zone, instant);
    }
    size_t type = passed ? (unsigned char)zone->choices[passed - 1] : 0;
    return big_endian(zone->types + type * TYPE_BYTES, 4);
}

Value time_zone_convert(const TimeZone *zone, Value instant) {
    instant.offset = (int16_t)(offset_at(zone, instant.integer) / 60);
    return instant;
}

Value time_zone_resolve_local(const TimeZone *zone, Value local) {
    int64_t before = offset_at(zone, local.integer - DAY);
    int64_t after = offset_at(zone, local.integer + DAY);
    bool is_after = offset_at(zone, local.integer - before) != before &&
                    offset_at(zone, local.integer - after) == after;
    local.integer -= is_after ? after : before;
    return time_zone_convert(zone, local);
}
