/* The keys by which a load matches edges without ids. */
#pragma once

#include "loader/appender.h"
#include "loader/load.h"

/* Collective, once all records are in. Sets `record_keys` where the rule needs it, and fails if
 * no edge has one of the `match_keys`: with a mistyped key, all parallel edges would agree. */
MUST_CHECK bool load_list_match_keys(Arena *arena, Appender *const *appenders,
                                     LoadOptions *options);
