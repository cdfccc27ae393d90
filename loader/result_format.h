/* The formats of results, and the names of files that imply them. Everything here is local. */
#pragma once

#include "base/context.h"

typedef enum ResultFormat {
    RESULTS_TABLE,
    RESULTS_CSV,
    RESULTS_JSONL,
    RESULTS_GRAPHSON,
} ResultFormat;

/* The format of that name, which may be a file's ending; false if there is none. */
bool result_format_named(const char *name, ResultFormat *format);

/* The format that a path ends in, or else `usual`. `path` may be NULL. */
ResultFormat result_format_of_path(const char *path, ResultFormat usual);

/* Fails if a path ends in a format that results never have, such as .xlsx. It may be NULL. */
MUST_CHECK bool result_format_check_path(Context *context, const char *path);
