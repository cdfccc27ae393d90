/* Parquet and Arrow IPC files: telling them apart, and finding the library that reads and writes
 * them. Everything here is local. */
#pragma once

#include "base/context.h"
#include "base/text.h"
#include "shoal/arrow_files.h"

/* The functions that the embedding program gave, or else those of the optional module, which the
 * first call loads. Without either it fails with the command that adds the module. `path` is the
 * file that needs them. */
MUST_CHECK const shoal_arrow_files *arrow_files_get(Context *context, const char *path);

/* Whether a file that begins with these bytes is Parquet or Arrow, and which. */
bool arrow_format_of_bytes(Text start, shoal_arrow_format *format);

/* Finds the format by the ending of a file's name, in any letter case. */
bool arrow_format_of_name(const char *path, shoal_arrow_format *format);

/* Finds the format by the value of --format. */
bool arrow_format_named(const char *name, shoal_arrow_format *format);
