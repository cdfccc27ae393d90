/* The file that --report asks for: what each statement cost. All of it is collective, and accepts
 * a NULL report, for when none was asked for. */
#pragma once

#include "base/arena.h"

extern const char *const PHASE_NAMES[PHASE_COUNT];

typedef struct Report Report;

/* Fails at once, before any work is done, if the file cannot be written. */
MUST_CHECK Report *report_open(Arena *arena, const char *path);

/* Adds what the context's meter has measured since meter_restart. Times are the slowest rank's. */
MUST_CHECK bool report_add(Report *report, Text statement);

MUST_CHECK bool report_publish(Report *report);
