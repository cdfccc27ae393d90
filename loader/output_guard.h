/* Keeps a command's outputs from destroying data. No file or folder that it writes for the user may
 * lie in a database, be one of its inputs, or be another output that is still open. Every path
 * that a user names passes through here, so this is also what keeps a server's clients from its
 * files.
 *
 * Everything here is local. Only rank 0 looks at the files, and so only rank 0 fails. Without a
 * guard in the context, all paths are allowed. */
#pragma once

#include "base/arena.h"

/* Sets context->output_guard. The command's database need not exist yet. */
MUST_CHECK bool output_guard_open(Arena *arena, const char *database);

/* Confines all further statements, as those of remote clients. They may read no file, and write
 * only regular files within `folder`, to which their paths are relative; or none if it is NULL. */
MUST_CHECK bool output_guard_confine(Context *context, const char *folder);

/* Fails if statements are confined. output_guard_add_input makes this check too. */
MUST_CHECK bool output_guard_allows_input(Context *context);

/* Notes a file that the command reads; "-" is stdin. Fails if an open output would replace it. */
MUST_CHECK bool output_guard_add_input(Context *context, const char *path);

/* Fails unless an output may go to `*named`, which then counts as open until `arena` closes. If the
 * guard confines, it sets `*named` to where the file really lies. */
MUST_CHECK bool output_guard_claim(Arena *arena, const char **named);
