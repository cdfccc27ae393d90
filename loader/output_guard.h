/* Keeps a command's outputs from destroying data. No file or folder that it writes for the user may
 * lie in a database, be one of its inputs, or be another output that is still open.
 *
 * Everything here is local. Only rank 0 looks at the files, and so only rank 0 fails. Without a
 * guard in the context, all paths are allowed. */
#pragma once

#include "base/arena.h"

/* Sets context->output_guard. The command's database need not exist yet. */
MUST_CHECK bool output_guard_open(Arena *arena, const char *database);

/* Notes a file that the command reads; "-" is stdin. Fails if an open output would replace it. */
MUST_CHECK bool output_guard_add_input(Context *context, const char *path);

/* Fails unless an output may go to `path`, which then counts as open until `arena` closes. */
MUST_CHECK bool output_guard_claim(Arena *arena, const char *path);
