/* Gives the untyped cells of a load their types, one for each key. */
#pragma once

#include "loader/appender.h"

/* The reading of each key that has cells. */
typedef struct KeyReadings {
    Dictionary keys;
    Indexes readings;
} KeyReadings;

/* Collective. Chooses the reading of each key from the cells that all appenders have seen, or fails
 * if that is ambiguous. It gives a notice where a few cells make a whole key text. */
MUST_CHECK bool load_choose_readings(Arena *arena, Appender *const *appenders, ElementKind kind,
                                     KeyReadings *chosen);

/* Local. Merges the cells of each key into its values. */
MUST_CHECK bool load_read_cells(const KeyReadings *chosen, Rows *rows);
