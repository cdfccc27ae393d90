/* Whether the first row of a table is a header, where its names are not known ones. It is local. */
#pragma once

#include "loader/format.h"
#include "loader/table/sample.h"

typedef struct FirstRow {
    const Text *cells;
    size_t count;
    TableSample below;
    size_t ids[2]; /* The columns that hold ids; the same twice if only one does. */
} FirstRow;

/* Whether one of its ids is also that of a row below. */
bool first_row_recurs(const FirstRow *row);

/* HEADER_UNSTATED if nothing tells, as where all cells are words. */
HeaderPresence first_row_judge(const FirstRow *row);

/* For a row that first_row_judge cannot decide: whether it would be an odd edge among those below,
 * by its letter case or because it alone touches no other. That is a reason to ask the user, but
 * not to skip the row. */
MUST_CHECK bool first_row_is_outlier(Arena *arena, const FirstRow *row, bool *apart);
