/* The index of a pandas frame, as the metadata of its Arrow table describes it. pandas writes an
 * index after the columns, or for evenly spaced integers only their range. Local. */
#pragma once

#include "loader/arrow/read_column.h"

typedef struct PandasIndex {
    uint64_t column; /* Its first, or 0 if there is none. A range comes after the table's own. */
    uint64_t is_range;
    int64_t start;
    int64_t step;
    uint64_t length;
} PandasIndex;

/* Integers without a name only number the rows, and are no index. Only a range gets a `name`. */
MUST_CHECK bool pandas_index_read(Arena *arena, const struct ArrowSchema *schema,
                                  PandasIndex *index, Text *name);

/* The values of a range for `count` rows, from the one that has `begin` before it. */
MUST_CHECK bool pandas_index_values(Arena *arena, const PandasIndex *index, uint64_t begin,
                                    size_t count, Column *column);
