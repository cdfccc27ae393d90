/* The file of rejected records: CSV with the columns file, line, reason and record, in the order of
 * the input. */
#pragma once

#include "loader/load_report.h"
#include "loader/results.h"

/* Collective. Fails now if the file cannot be written. */
MUST_CHECK Results *rejects_open(Arena *arena, const char *path);

/* Collective. Writes the rejects of all ranks, and makes the file appear. */
MUST_CHECK bool rejects_write(Results *file, const LoadReport *report);
