/* With --local, each host keeps a copy of its ranks' checkpoint files, under the same names, so
 * that a job resumes without reading the shared directory. A copy is not synced, and any of it may
 * be missing or wrong: the reader checks each frame against the header. Everything here is local,
 * and nothing fails the statement. */
#pragma once

#include "store/database.h"

typedef struct CheckpointCopy {
    Process apart; /* A context of its own, so that errors do not reach the statement. */
    Arena *arena;
    File *file; /* NULL if there is no copy. */
} CheckpointCopy;

/* `original` is a rank's file in the database, and must exist. `flags` are those of open(2). */
void checkpoint_copy_open(CheckpointCopy *copy, const Database *database, const char *original,
                          int flags);

/* Threads may call these at once. */
bool checkpoint_copy_write(const CheckpointCopy *copy, uint64_t offset, Text bytes);
bool checkpoint_copy_read(const CheckpointCopy *copy, uint64_t offset, void *data, size_t size);

/* Closes the copy, and deletes it if it could not be written or read. */
void checkpoint_copy_close(CheckpointCopy *copy);

/* Deletes this host's copies whose originals are gone, and those whose originals' paths begin with
 * `ended`, which may be NULL. */
void checkpoint_copy_sweep(const Database *database, const char *ended);
