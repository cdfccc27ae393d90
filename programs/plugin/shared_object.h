#pragma once

#include "base/arena.h"

/* Local. Loads a plugin for as long as the arena lasts. `version` names an int in it, which must be
 * this API's version. `*list` gets the symbol `name`, or NULL if the plugin lacks either symbol. */
MUST_CHECK bool shared_object_load(Arena *arena, const char *path, const char *version,
                                   const char *name, const void **list);
