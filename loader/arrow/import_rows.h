/* The rows of an Arrow batch as vertices or edges. Local, for any thread. */
#pragma once

#include "loader/arrow/import_table.h"

/* Puts `count` rows from `begin` on into the appender. `first` is the origin of the batch's row 0.
 */
MUST_CHECK bool arrow_rows_import(const ArrowGroup *group, const struct ArrowArray *batch,
                                  Origin first, int64_t begin, size_t count, Appender *appender,
                                  Arena *scratch);
