/* What may follow the part of an entry that has been typed. The names come from the tables that
 * the parsers read, and from the database's current manifest. Local. */
#pragma once

#include "base/vector.h"

typedef struct Completion {
    Names words; /* The whole words that match, sorted. */
    /* The text to insert: their common prefix and, after a single match, its bracket or quote. */
    const char *addition;
} Completion;

MUST_CHECK bool completion_find(Arena *arena, const char *database_path, Text typed,
                                Completion *completion);
