/* The ranks of an embedding program may each name their own files and tables. */
#pragma once

#include "command/import.h"

/* Collective. Gives the import the flags, which must be the same on all ranks, and between them the
 * operands of all ranks. One that several ranks name counts once. */
MUST_CHECK bool import_merge_arguments(Import *import, const char *const *words, size_t count,
                                       const shoal_table *tables, size_t table_count);
