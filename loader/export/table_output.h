/* One table of an export as Parquet or Arrow. Its rows wait on the ranks that read them until their
 * types are known: in memory, and beyond that beside the export. Everything here is collective. */
#pragma once

#include "loader/export/output.h"
#include "loader/writers/writer.h"

typedef struct TableOutput TableOutput;

/* Fails if the writer fills tables, and the path or a missing module rules those out. */
MUST_CHECK bool table_output_check(Context *context, const Writer *writer, const char *path);

/* `names` are those of the columns. */
MUST_CHECK TableOutput *table_output_begin(Arena *arena, ExportOutput *output, OutputFile file,
                                           const Values *names, bool is_undirected);

/* Adds the rows in the `cells` of some buffers. */
MUST_CHECK bool table_output_append(TableOutput *table, WriteBuffer *const *buffers, size_t count);

/* Writes the file, and frees the table. */
MUST_CHECK bool table_output_end(TableOutput *table);
