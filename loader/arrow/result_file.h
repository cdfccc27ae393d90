/* A Parquet or Arrow file of results, which appears whole or not at all. It has one schema, so the
 * results of several statements share the columns of the same name. Rows wait on rank 0, which
 * writes them all at the end. Unless marked local, every function is collective. */
#pragma once

#include "loader/results.h"

typedef struct ResultFile ResultFile;

/* Fails now if the file cannot be written. */
MUST_CHECK ResultFile *result_file_open(Arena *arena, const char *path, shoal_arrow_format format);

/* Local. */
const ResultSink *result_file_sink(const ResultFile *file);

/* If the context has failed, it drops the statement's rows and does not communicate. */
MUST_CHECK bool result_file_end_statement(ResultFile *file);

/* After the last statement: writes the file, and makes it appear. Publishing writes it first if
 * needed. */
MUST_CHECK bool result_file_write(ResultFile *file);
MUST_CHECK bool result_file_publish(ResultFile *file);
