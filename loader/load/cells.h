/* Gives the untyped cells of a load their types, one for each key. For load.c alone. */
#pragma once

#include "loader/appender.h"

/* The reading of each key that has cells. */
typedef struct KeyReadings {
    Dictionary keys;
    Indexes readings;
} KeyReadings;

/* Collective. Chooses from what the appenders of all threads have seen, or fails if that is
 * ambiguous. It tells of keys that a few cells have made text. */
MUST_CHECK bool load_choose_readings(Arena *arena, Appender *const *appenders, ElementKind kind,
                                     KeyReadings *chosen);

/* Local. Merges the cells of each key into its values. */
MUST_CHECK bool load_read_cells(const KeyReadings *chosen, Rows *rows);
