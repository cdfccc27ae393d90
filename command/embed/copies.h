/* Detects tables that are the same on all ranks. A script that runs on all ranks may well make the
 * same table on each, and its edges would then be loaded once for every rank. */
#pragma once

#include "base/arena.h"
#include "shoal/arrow.h"

/* Collective. Reads this rank's part of each table that may be a copy to its end, and replaces its
 * stream by one over the batches, which last as long as `arena`. If all ranks have the same rows,
 * in whatever order, only rank 0's stream gives them. A fault of a table is left for its reader. */
MUST_CHECK bool tables_drop_copies(Arena *arena, shoal_table *tables, size_t count);
