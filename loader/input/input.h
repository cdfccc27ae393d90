/* The files of an import, read into a load by all ranks and threads. */
#pragma once

#include "loader/format.h"
#include "loader/load.h"

typedef VECTOR(Source) Sources;

/* Collective. Adds the file or pipe at `path`, or the files below that folder in the order of
 * their names, except those whose names begin with "_" or ".". Standard input is "-". */
MUST_CHECK bool input_find(Arena *arena, const char *path, FileOptions options, Sources *sources);

/* Local, on all ranks. Adds each rank's part of a table in memory. `batches` is this rank's, or
 * NULL; the caller releases it after the import. */
MUST_CHECK bool input_add_table(Arena *arena, const char *name, struct ArrowArrayStream *batches,
                                FileOptions options, Sources *sources);

/* Collective. The load report lists the sources in the same order. */
MUST_CHECK bool input_read(Arena *arena, const Sources *sources, LoadReport *report, Load *load);
