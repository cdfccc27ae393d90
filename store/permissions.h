/* Keeps what a job derives from the segments, such as images and checkpoints, from users who may
 * not read the segments. Without this, the job's umask alone would decide who can read a copy of
 * the graph. Only modes and groups are compared, not access control lists. Everything is local. */
#pragma once

#include "store/database.h"

/* Takes all rights on a file or folder away from its group, and from other users, unless they may
 * read every file in segments/. It never grants a right. Returns false, with errno set but without
 * an error in the context, if the path may still be too open: the job is not its owner, say. */
bool permissions_restrict(const Database *database, const char *path);

/* Creates an empty file that is readable by exactly those users who may read every file in
 * segments/, whatever the umask. No other user can open it at any moment. On failure it sets errno,
 * and no error in the context. */
bool permissions_create(const Database *database, const char *path);
