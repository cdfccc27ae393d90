/* The disk cache holds files that later jobs would otherwise have to build again. It is cache/ in
 * the database or, with --local, a folder on each host's own disk. Any file in it may be deleted at
 * any time. Everything here is local.
 *
 * A file's name begins with a key, which says what it was made from: a version's fingerprint or
 * topology (see version.h), or a pin. The file is deleted once the database holds no such version
 * or pin, so data that a user deletes does not stay behind here. */
#pragma once

#include "store/database.h"

#define CACHED_ENDING ".image"

/* Sets the database's local and cache folders, and makes the first. */
MUST_CHECK bool disk_cache_locate(Database *database);

/* This rank's file among those that the ranks of a job save together. `name` has no dot. */
MUST_CHECK char *disk_cache_path(const Database *database, Arena *arena, const char *key,
                                 const char *name);

/* Whether a file of disk_cache_path should be written: its key is still needed, the folder can be
 * written and is as private as the segments, and the budget has room if the other ranks' files are
 * as large. It makes that room by deleting the least recently used files, but none of `kept_key`
 * for this number of ranks. */
bool disk_cache_admits(const Database *database, const char *path, uint64_t size,
                       const char *kept_key);

/* Marks a file as just used. */
void disk_cache_touch(const char *path);

/* Deletes the files whose keys the database no longer holds. Call it after changing the database,
 * and after saving a file, so that one of two jobs that do so at once sees what the other did. */
void disk_cache_sweep(const Database *database);

/* For the start of a job. Like disk_cache_sweep, and deletes the unfinished files of dead jobs. It
 * also closes the folder to users who have since lost the right to read the segments. */
void disk_cache_tidy(const Database *database);
