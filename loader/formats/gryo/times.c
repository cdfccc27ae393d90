/* Dates and times. Those that are no instant are opaque, with the text that Java gives them. */
#include "base/datetime.h"
#include "loader/formats/gryo/kryo.h"

#include <inttypes.h>
#include <stdlib.h>

#define NANOSECONDS INT64_C(1000000000)
#define SECONDS_PER_DAY INT64_C(86400)

static bool check_range(Kryo *kryo, const KryoClass *class, bool holds) {
    return holds || kryo_refuse(kryo, "a %s is out of range", class->name);
}

static bool read_date(Kryo *kryo, const KryoClass *class, Value *value) {
    uint64_t milliseconds;
    TRY(kryo_take_varint(kryo, &milliseconds));
    *value = datetime_of_milliseconds((int64_t)milliseconds);
    value->variant = class->variant;
    return true;
}

static bool read_instant(Kryo *kryo, const KryoClass *class, Value *value) {
    int64_t seconds;
    int64_t nanoseconds;
    TRY(kryo_take_fixed(kryo, 8, &seconds) && kryo_take_fixed(kryo, 4, &nanoseconds));
    *value = (Value){VALUE_DATETIME, VARIANT_INSTANT, .length = (uint32_t)nanoseconds,
                     .integer = seconds};
    return check_range(kryo, class,
                       seconds > INT64_MIN / 1000 && seconds < INT64_MAX / 1000 &&
                           nanoseconds >= 0 && nanoseconds < NANOSECONDS);
}

static bool take_ints(Kryo *kryo, int64_t *ints, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TRY(kryo_take_fixed(kryo, 4, &ints[i]));
    }
    return true;
}

static bool add_year(Buffer *text, int64_t year) {
    return buffer_format(text, "%s%04" PRId64,
                         year < 0      ? "-"
                         : year > 9999 ? "+"
                                       : "",
                         year < 0 ? -year : year);
}

/* Seconds, and then groups of three digits, only as far as they are not zero. */
static bool add_time(Buffer *text, int64_t nanoseconds) {
    int64_t seconds = nanoseconds / NANOSECONDS;
    int64_t fraction = nanoseconds % NANOSECONDS;
    TRY(buffer_format(text, "%02" PRId64 ":%02" PRId64, seconds / 3600, seconds / 60 % 60));
    TRY((seconds % 60 == 0 && !fraction) || buffer_format(text, ":%02" PRId64, seconds % 60));
    TRY(!fraction || buffer_format(text, ".%09" PRId64, fraction));
    text->count -= !fraction ? 0 : fraction % 1000000 == 0 ? 6 : fraction % 1000 == 0 ? 3 : 0;
    return true;
}

static bool take_local_date_time(Kryo *kryo, const KryoClass *class, Buffer *text) {
    static const int64_t MOST[] = {12, 31, 23, 59, 59, NANOSECONDS - 1};
    int64_t parts[1 + LENGTH(MOST)];
    TRY(take_ints(kryo, parts, LENGTH(parts)));
    for (size_t i = 0; i < LENGTH(MOST); i++) {
        TRY(check_range(kryo, class, parts[i + 1] >= 0 && parts[i + 1] <= MOST[i]));
    }
    return add_year(text, parts[0]) &&
           buffer_format(text, "-%02" PRId64 "-%02" PRId64 "T", parts[1], parts[2]) &&
           add_time(text, ((parts[3] * 60 + parts[4]) * 60 + parts[5]) * NANOSECONDS + parts[6]);
}

static bool read_local_date_time(Kryo *kryo, const KryoClass *class, Value *value) {
    Buffer text = {kryo->arena};
    return take_local_date_time(kryo, class, &text) &&
           kryo_make_opaque(kryo, class, buffer_text(&text), value);
}

static bool read_local_time(Kryo *kryo, const KryoClass *class, Value *value) {
    Buffer text = {kryo->arena};
    int64_t nanoseconds;
    return kryo_take_fixed(kryo, 8, &nanoseconds) &&
           check_range(kryo, class,
                       nanoseconds >= 0 && nanoseconds < SECONDS_PER_DAY * NANOSECONDS) &&
           add_time(&text, nanoseconds) && kryo_make_opaque(kryo, class, buffer_text(&text), value);
}

static bool read_local_date(Kryo *kryo, const KryoClass *class, Value *value) {
    Buffer text = {kryo->arena};
    int64_t days;
    TRY(kryo_take_fixed(kryo, 8, &days) &&
        check_range(kryo, class, days > -(INT64_C(1) << 39) && days < INT64_C(1) << 39));
    int64_t year = 1970 + days * 400 / 146097 + 1; /* 400 years have 146,097 days. */
    int month = 11;
    while (datetime_days_before(year, 0) > days) {
        year--;
    }
    while (datetime_days_before(year, month) > days) {
        month--;
    }
    return add_year(&text, year) &&
           buffer_format(&text, "-%02d-%02" PRId64, month + 1,
                         days - datetime_days_before(year, month) + 1) &&
           kryo_make_opaque(kryo, class, buffer_text(&text), value);
}

/* Appends the text of an object of that class, which may be a reference. */
static bool add_part(Kryo *kryo, uint32_t id, Buffer *text) {
    static const char BEFORE[] = "\"@value\":\"";
    Value part;
    TRY(kryo_read(kryo, id, &part));
    const char *body = memmem(part.text, part.length, BEFORE, strlen(BEFORE));
    TRY((body && text_ends_with(value_text(part), text_of("\"}"))) ||
        kryo_refuse(kryo, "a part of a time is missing"));
    body += strlen(BEFORE);
    return buffer_append(text, body, (size_t)(part.text + part.length - 2 - body));
}

static bool read_with_offset(Kryo *kryo, const KryoClass *class, Value *value) {
    Buffer text = {kryo->arena};
    TRY(add_part(kryo, class->graphson ? KRYO_LOCAL_TIME : KRYO_LOCAL_DATE_TIME, &text) &&
        add_part(kryo, KRYO_ZONE_OFFSET, &text));
    return class->graphson ? kryo_make_opaque(kryo, class, buffer_text(&text), value)
                           : check_range(kryo, class, datetime_parse(buffer_text(&text), value));
}

static bool open_zone(Kryo *kryo, Text name) {
    if (!kryo->zone || !text_equal(name, kryo->zone_name)) {
        arena_clear(kryo->lasting);
        kryo->zone = NULL;
        TRY((name.data = arena_copy(kryo->lasting, name)) &&
            time_zone_open(kryo->lasting, name, &kryo->zone));
        kryo->zone_name = name;
    }
    return kryo->zone || kryo_refuse(kryo, "there is no time zone \"%.*s\"", TEXT_ARGUMENTS(name));
}

/* Java's text of a ZonedDateTime includes its offset. The file has only the zone, so the offset is
 * looked up. */
static bool read_zoned(Kryo *kryo, const KryoClass *class, Value *value) {
    Buffer text = {kryo->arena};
    Value zone;
    Value local;
    TRY(take_local_date_time(kryo, class, &text) && kryo_take_string(kryo, &zone) &&
        check_range(kryo, class, zone.length && datetime_parse(buffer_text(&text), &local)));
    Text name = value_text(zone);
    if (strchr("Z+-", name.data[0]) && (name.data[0] != 'Z' || name.length == 1)) {
        TRY(buffer_add_text(&text, name));
    } else {
        /* GMT+01:00 is a name for an offset. */
        bool is_fixed = name.length > 3 && (name.data[3] == '+' || name.data[3] == '-');
        TRY(open_zone(kryo, text_from(name, is_fixed ? 3 : 0)));
        int offset = time_zone_resolve_local(kryo->zone, local).offset;
        TRY((offset ? buffer_format(&text, "%c%02d:%02d", offset < 0 ? '-' : '+', abs(offset) / 60,
                                    abs(offset) % 60)
                    : buffer_add_byte(&text, 'Z')) &&
            buffer_format(&text, "[%.*s]", (int)name.length, name.data));
    }
    return kryo_make_opaque(kryo, class, buffer_text(&text), value);
}

static bool add_units(Buffer *text, int64_t count, char unit) {
    return !count || buffer_format(text, "%" PRId64 "%c", count, unit);
}

static bool read_duration(Kryo *kryo, const KryoClass *class, Value *value) {
    Buffer text = {kryo->arena};
    int64_t nanoseconds;
    TRY(kryo_take_fixed(kryo, 8, &nanoseconds));
    int64_t minutes = nanoseconds / NANOSECONDS / 60;
    int64_t rest = labs(nanoseconds % (60 * NANOSECONDS));
    TRY(buffer_add_string(&text, "PT") && add_units(&text, minutes / 60, 'H') &&
        add_units(&text, minutes % 60, 'M'));
    if (rest || !minutes) {
        TRY(buffer_format(&text, "%s%" PRId64 ".%09" PRId64, nanoseconds < 0 ? "-" : "",
                          rest / NANOSECONDS, rest % NANOSECONDS));
        while (text.items[text.count - 1] == '0') {
            text.count--;
        }
        text.count -= text.items[text.count - 1] == '.';
        TRY(buffer_add_byte(&text, 'S'));
    }
    return kryo_make_opaque(kryo, class, buffer_text(&text), value);
}

static bool read_period(Kryo *kryo, const KryoClass *class, Value *value) {
    Buffer text = {kryo->arena};
    int64_t parts[3];
    return take_ints(kryo, parts, 3) && buffer_add_byte(&text, 'P') &&
           add_units(&text, parts[0], 'Y') && add_units(&text, parts[1], 'M') &&
           add_units(&text, parts[2], 'D') && (text.count > 1 || buffer_add_string(&text, "0D")) &&
           kryo_make_opaque(kryo, class, buffer_text(&text), value);
}

/* A year, a year and a month, or a month and a day. */
static bool read_partial_date(Kryo *kryo, const KryoClass *class, Value *value) {
    Buffer text = {kryo->arena};
    int64_t parts[2];
    size_t count = strstr(class->name, "Month") ? 2 : 1;
    TRY(take_ints(kryo, parts, count));
    TRY(count == 1                    ? buffer_format(&text, "%" PRId64, parts[0])
        : strstr(class->name, "Year") ? add_year(&text, parts[0])
                                      : buffer_format(&text, "--%02" PRId64, parts[0]));
    return (count == 1 || buffer_format(&text, "-%02" PRId64, parts[1])) &&
           kryo_make_opaque(kryo, class, buffer_text(&text), value);
}

const KryoClass KRYO_TIMES[] = {
    {38, "java.util.Date", read_date, VALUE_DATETIME, VARIANT_DATE},
    {161, "java.sql.Timestamp", read_date, VALUE_DATETIME, VARIANT_TIMESTAMP},
    {93, "java.time.Duration", read_duration, VALUE_OPAQUE, .graphson = "gx:Duration"},
    {94, "java.time.Instant", read_instant, VALUE_DATETIME},
    {95, "java.time.LocalDate", read_local_date, VALUE_OPAQUE, .graphson = "gx:LocalDate"},
    {KRYO_LOCAL_DATE_TIME, "java.time.LocalDateTime", read_local_date_time, VALUE_OPAQUE,
     .graphson = "gx:LocalDateTime"},
    {KRYO_LOCAL_TIME, "java.time.LocalTime", read_local_time, VALUE_OPAQUE,
     .graphson = "gx:LocalTime"},
    {98, "java.time.MonthDay", read_partial_date, VALUE_OPAQUE, .graphson = "gx:MonthDay"},
    {99, "java.time.OffsetDateTime", read_with_offset, VALUE_DATETIME},
    {100, "java.time.OffsetTime", read_with_offset, VALUE_OPAQUE, .graphson = "gx:OffsetTime"},
    {101, "java.time.Period", read_period, VALUE_OPAQUE, .graphson = "gx:Period"},
    {102, "java.time.Year", read_partial_date, VALUE_OPAQUE, .graphson = "gx:Year"},
    {103, "java.time.YearMonth", read_partial_date, VALUE_OPAQUE, .graphson = "gx:YearMonth"},
    {104, "java.time.ZonedDateTime", read_zoned, VALUE_OPAQUE, .graphson = "gx:ZonedDateTime"},
    {0},
};
