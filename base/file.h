/* Reading and writing files, with errors that name them. Descriptors and mappings close with their
 * arena. Everything here is local.
 *
 * Other hosts may change the files through NFS, which by nfs(5) shows their data only to a later
 * open or lock. The functions that take a path look it up afresh; see path.h. */
#pragma once

#include "base/arena.h"
#include "base/path.h"

typedef struct File {
    Context *context;
    const char *path;
    int descriptor;
} File;

/* `flags` are those of open(2). */
MUST_CHECK File *file_open(Arena *arena, const char *path, int flags);

/* As file_open, for a path that may be a named pipe. The wait for its other end can be
 * cancelled. */
MUST_CHECK File *file_open_stream(Arena *arena, const char *path, int flags);

/* As file_open, without a fresh look-up: for a file that this process has opened before, and whose
 * name is never given to another. */
MUST_CHECK File *file_reopen(Arena *arena, const char *path, int flags);

/* Whether the file's path still leads to it. */
bool file_has_its_name(const File *file);

MUST_CHECK bool file_size(const File *file, uint64_t *size);

/* Reads exactly `size` bytes; a file that ends sooner is an error. */
MUST_CHECK bool file_read_at(const File *file, uint64_t offset, void *data, size_t size);

/* Reads what a file or pipe has ready, up to `capacity` bytes. `*size` is 0 at its end. */
MUST_CHECK bool file_read_some(const File *file, void *data, size_t capacity, size_t *size);

MUST_CHECK bool file_write_at(const File *file, uint64_t offset, Text bytes);

/* As file_write_at, while processes on other hosts write other ranges of the file. */
MUST_CHECK bool file_write_shared(const File *file, uint64_t offset, Text bytes);

/* Writes at the file's position, as a pipe or terminal needs. */
MUST_CHECK bool file_write(const File *file, Text bytes);

/* file_start_sync only starts the write-back, and file_sync waits for it. Neither does anything
 * within Process.unsynced_folder. */
void file_start_sync(const File *file, uint64_t offset, size_t size);
MUST_CHECK bool file_sync(const File *file);

/* Waits for flock(2)'s LOCK_SH or LOCK_EX, which lasts until the file is closed. NFS grants the
 * first only on a file that is open for reading, and the second on one that is open for writing. */
MUST_CHECK bool file_lock(const File *file, int operation);

MUST_CHECK bool file_read_whole(Arena *arena, const char *path, Text *bytes);

/* As file_read_whole, for a file that other jobs may replace or delete. `bytes->data` is NULL if it
 * does not exist. */
MUST_CHECK bool file_read_if_any(Arena *arena, const char *path, Text *bytes);

/* Maps the file read-only, and charges it to the budget. The bytes outlast its deletion. */
MUST_CHECK bool file_map(Arena *arena, const char *path, Text *bytes);

/* Writes a whole file under a temporary name, then renames it. If `durable`, the file and its name
 * survive a power cut. */
MUST_CHECK bool file_replace(Arena *arena, const char *path, Text bytes, bool durable);

/* Makes the names in a folder durable. */
MUST_CHECK bool folder_sync(Arena *arena, const char *path);
