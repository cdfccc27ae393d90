/* Instants with an offset from UTC, in the proleptic Gregorian calendar. All local. */
#pragma once

#include "base/value.h"

enum {
    DATETIME_TEXT_SIZE = 48
};

/* How far from 1970 a datetime may lie, so that its milliseconds fit in a long. */
#define DATETIME_MOST_SECONDS (INT64_MAX / 1000 - 1)

/* Reads ISO 8601, with a space allowed for the T and slashes for the dashes: 2024-02-29,
 * 2024-02-29 13:05, 2024-02-29T13:05:09.25+01:00. Without an offset it is UTC. After an offset, a
 * zone may be named as in [Europe/Oslo], which changes nothing. */
bool datetime_parse(Text text, Value *datetime);

/* Reads Z, UTC, +01, +0100 or +01:00 as minutes east of UTC. */
bool datetime_parse_offset(Text text, int *minutes);

/* Days from 1970 to the start of a month, 0 to 12. */
int64_t datetime_days_before(int64_t year, int month);

/* Writes 2024-02-29T13:05:09.250+01:00, with Z for UTC and no empty fraction; returns the length.
 */
size_t datetime_to_text(Value datetime, char text[DATETIME_TEXT_SIZE]);

Value datetime_of_milliseconds(int64_t milliseconds);
int64_t datetime_milliseconds(Value datetime);
