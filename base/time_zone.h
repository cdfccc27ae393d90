/* Time zones: fixed offsets, and the named zones of the system's tzdata. The C library knows one
 * zone for a whole process, so the files are read here (RFC 8536). Everything is local. */
#pragma once

#include "base/value.h"

typedef struct TimeZone TimeZone;

/* The zone of a name such as Europe/Oslo, UTC or +02:00. `*zone` is NULL if there is none. Files
 * are sought under $TZDIR, or else /usr/share/zoneinfo. */
MUST_CHECK bool time_zone_open(Arena *arena, Text name, const TimeZone **zone);

/* The same instant, with the offset that the zone has then. */
Value time_zone_convert(const TimeZone *zone, Value instant);

/* The instant at which the zone's clocks show what `local`, a datetime in UTC, shows. As in Java, a
 * time that they show twice is the earlier, and one that they skip moves forward by the gap. */
Value time_zone_resolve_local(const TimeZone *zone, Value local);
