#pragma once

#include "base/arena.h"

/* Local. Loads a plugin for as long as the arena lasts. `*list` is the symbol of that name, or NULL
 * if it lacks that or the int `version`, which must be this API's. */
MUST_CHECK bool shared_object_load(Arena *arena, const char *path, const char *version,
                                   const char *name, const void **list);
