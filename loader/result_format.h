/* The formats of results, and the names of files that imply them. Everything here is local. */
#pragma once

#include "base/context.h"
#include "shoal/arrow_files.h"

typedef enum ResultFormat {
    RESULTS_TABLE,
    RESULTS_CSV,
    RESULTS_JSONL,
    RESULTS_GRAPHSON,
    RESULTS_PARQUET, /* These three are in the order of shoal_arrow_format. */
    RESULTS_ARROW_FILE,
    RESULTS_ARROW_STREAM,
} ResultFormat;

/* Whether the format is Parquet or Arrow. If so, `*arrow` tells which. */
bool result_format_is_arrow(ResultFormat format, shoal_arrow_format *arrow);

/* The format of that name, which may be a file's ending; false if there is none. */
bool result_format_named(const char *name, ResultFormat *format);

/* The format that a path ends in, or else `usual`. `path` may be NULL. */
ResultFormat result_format_of_path(const char *path, ResultFormat usual);

/* Fails if a path ends in a format that results never have, such as .xlsx, or promises a binary
 * format that the file would not have. Fails too if the format needs a module that is missing. */
MUST_CHECK bool result_format_check_path(Context *context, ResultFormat format, const char *path);
