/* Paths and folders: testing, making, listing and removing them. Everything here is local.
 *
 * An NFS client may go by an outdated name for a minute. Call path_refresh before a system call on
 * a path that another host may have changed. The functions that test or list a path do so already.
 */
#pragma once

#include "base/arena.h"

/* Makes this host forget what it has cached of the names along the path. */
void path_refresh(const char *path);

/* If it is false, errno says why. */
bool path_exists(const char *path);

/* Whether some process holds LOCK_EX on the file. True if that cannot be told. */
bool path_is_locked(const char *path);

/* Makes a folder unless it exists. Its parent must exist. */
MUST_CHECK bool folder_make(Context *context, const char *path);

/* As folder_make, with the owner, group and mode of the folder `model`, whatever the umask. */
MUST_CHECK bool folder_make_like(Context *context, const char *path, const char *model);

/* The paths of what a folder holds, in the order of their bytes. */
MUST_CHECK bool folder_list(Arena *arena, const char *path, const char ***paths, size_t *count);

/* Removes a file, or a folder and all in it, as far as it can. */
void path_remove(const char *path);

/* An unused, hidden name in the folder that holds `path`. Whatever has that name when the arena
 * closes is removed. */
MUST_CHECK const char *path_hide_beside(Arena *arena, const char *path);

/* A random 64-bit word, to name a file by or to seed a hash. */
uint64_t unique_token(void);
