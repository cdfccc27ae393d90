/* The index of a pandas frame, as the metadata of its Arrow table describes it. pandas writes an
 * index after the columns, or for evenly spaced integers only their range. Local. */
#pragma once

#include "loader/arrow/read_column.h"

typedef struct PandasIndex {
    /* The index's first column, or 0. A range counts as one after the table's own. */
    uint64_t column;
    uint64_t is_range;
    int64_t start;
    int64_t step;
    uint64_t length;
} PandasIndex;

/* Reads the index from the metadata. Unnamed integers only number the rows, and count as no index.
 * `*name` is set only for a range. */
MUST_CHECK bool pandas_index_read(Arena *arena, const struct ArrowSchema *schema,
                                  PandasIndex *index, Text *name);

/* The values of a range index for `count` rows, from row `begin` on. */
MUST_CHECK bool pandas_index_values(Arena *arena, const PandasIndex *index, uint64_t begin,
                                    size_t count, Column *column);
