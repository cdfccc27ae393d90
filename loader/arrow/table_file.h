/* Writes tables into a Parquet or Arrow file, by the library of files.h. */
#pragma once

#include "loader/arrow/table.h"
#include "shoal/arrow_files.h"

typedef VECTOR(const ResultTable *) ResultTables;

typedef struct TableFile {
    const char *path; /* Of a file that may be replaced; NULL on a rank that writes none. */
    const char *name; /* What the user calls it. */
    shoal_arrow_format format;
    bool is_shared; /* Rank 0 writes the rows of all ranks, a chunk of each in turn. */
} TableFile;

/* Local. Fails on rank 0 if the path names a pipe or a device, which the library cannot write. */
MUST_CHECK bool table_file_check(Context *context, const char *path);

/* Collective if the file is shared, and otherwise local. The schema is settled, and has the columns
 * of all the tables. The file is not synced. */
MUST_CHECK bool table_file_write(Arena *arena, TableFile file, const TableSchema *schema,
                                 const ResultTables *tables);
