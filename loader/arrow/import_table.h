/* An Arrow table that is being imported: a Parquet or IPC file, or one rank's part of a table in
 * memory. Everything here is local. */
#pragma once

#include "loader/arrow/files.h"
#include "loader/arrow/import_pandas.h"
#include "loader/arrow/import_partitions.h"
#include "loader/arrow/read_field.h"
#include "loader/formats/csv/header.h"

/* The batches of one group of rows. */
typedef struct ArrowGroup {
    Arena *arena;
    const struct ArrowTable *table;
    struct ArrowArrayStream stream;
    ArrowField *fields; /* The types of the stream's columns. An ignored one has LAYOUT_NULL. */
    struct ArrowArray first; /* A batch that was read ahead, unless it has been released. */
    uint64_t row;            /* The table's row, from 1, at which the next batch begins. */
    bool ends_range; /* It is the last group of a table whose pandas range index is in use. */
} ArrowGroup;

typedef struct ArrowTable {
    Arena *arena;
    LoadReport *report;
    const Source *source;
    const Header *header; /* NULL if it has no rows. */
    size_t columns;       /* Not counting a range index or partitions. */
    PandasIndex index;
    HivePartitions partitions;
    Directedness directedness;

    shoal_arrow_format format;
    const shoal_arrow_files *files;
    void *file;       /* NULL until this rank opens it. */
    int64_t skipped;  /* Groups at its start that are known to have no rows. */
    Words first_rows; /* The first row of each group after those. */
    /* On the owner, the first of those groups, if it was opened for a sample. */
    ArrowGroup *peeked;
} ArrowTable;

/* The number of the column under a heading. The table's own columns come first, then a range index,
 * then the partitions. The headings are in that order too, except that a pandas index leads. */
static inline size_t arrow_table_column(const ArrowTable *table, size_t heading) {
    size_t count = table->columns + table->index.is_range;
    return heading < count ? (heading + table->index.column) % count : heading;
}

/* On the source's owner. Opens the table, and appends what all ranks need to know of it. A file's
 * `format` must have been set. */
MUST_CHECK bool arrow_table_describe(ArrowTable *table, Buffer *description);

/* On all ranks, in the order of the sources. Fills in the table from the owner's description. */
MUST_CHECK bool arrow_table_learn(ArrowTable *table, Text description);

/* Opens the file, on the main thread of a rank that will read any of its groups. */
MUST_CHECK bool arrow_table_open(ArrowTable *table);

/* For any thread. `number` is a place in `first_rows`. Closing the group's arena frees it. */
MUST_CHECK ArrowGroup *arrow_group_open(const ArrowTable *table, size_t number);

/* The caller releases the batch, which has rows. At the group's end it has no `release`. */
MUST_CHECK bool arrow_group_next(ArrowGroup *group, struct ArrowArray *batch);
