/* What Shoal needs of a library that reads and writes Parquet and Arrow IPC files. The optional
 * module provides it by libparquet, and the Python package by pyarrow.
 *
 * A function that fails returns false or NULL, and puts the cause into `problem`. Any thread may
 * call them. A schema is a struct with a field for each column, and a batch is an array of it. */
#ifndef SHOAL_ARROW_FILES_H
#define SHOAL_ARROW_FILES_H

#include "shoal/arrow.h"

#include <stdbool.h>

typedef enum shoal_arrow_format {
    SHOAL_PARQUET,
    SHOAL_ARROW_FILE,   /* IPC with a footer, also called Feather. */
    SHOAL_ARROW_STREAM, /* IPC without one. */
} shoal_arrow_format;

typedef struct shoal_problem {
    char text[512];
} shoal_problem;

typedef struct shoal_arrow_files {
    /* A file is read in groups of rows: Parquet's row groups, the batches of an Arrow file, or all
     * of an Arrow stream. The caller releases `schema`. */
    void *(*open)(const char *path, shoal_arrow_format format, struct ArrowSchema *schema,
                  int64_t *groups, shoal_problem *problem);

    /* Never called for a file's last group. */
    bool (*count_rows)(void *file, int64_t group, int64_t *rows, shoal_problem *problem);

    /* Threads may read different groups of a file at once. The caller releases `batches` before it
     * closes the file. They have the file's columns, though a type may differ in its unit or
     * encoding. */
    bool (*read)(void *file, int64_t group, struct ArrowArrayStream *batches,
                 shoal_problem *problem);
    void (*close)(void *file);

    /* `create` and `append` release what they are given, even if they fail. `finish` ends the
     * file, without a sync, and frees the writer even if it fails. */
    void *(*create)(const char *path, shoal_arrow_format format, struct ArrowSchema *schema,
                    shoal_problem *problem);
    bool (*append)(void *writer, struct ArrowArray *batch, shoal_problem *problem);
    bool (*finish)(void *writer, shoal_problem *problem);
} shoal_arrow_files;

/* The module defines one of this name. */
#define SHOAL_ARROW_FILES_SYMBOL "shoal_arrow_module"

#endif
