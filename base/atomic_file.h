/* A user's output file that all ranks write, and that appears whole or not at all: until
 * atomic_file_publish it has a hidden name, and closing its arena removes it. A path that names a
 * pipe or a device is written in place, by rank 0. */
#pragma once

#include "base/arena.h"

typedef struct AtomicFile AtomicFile;

/* Collective. Fails now, before any work is done, if the file cannot be written. */
MUST_CHECK AtomicFile *atomic_file_open(Arena *arena, const char *path);

/* Local. Stdout, which is written in place like a pipe. */
MUST_CHECK AtomicFile *atomic_file_of_stdout(Arena *arena);

/* Local. The hidden name, for a library to write the file by. NULL for a pipe or a device. */
const char *atomic_file_hidden_path(const AtomicFile *atomic_file);

/* Collective. Appends the bytes of all ranks, in the order of the ranks. */
MUST_CHECK bool atomic_file_append(AtomicFile *atomic_file, Text bytes);

/* Collective. As atomic_file_append, but may leave the writing to the next call on the file, so
 * that it can overlap other work. The bytes must not change until then. */
MUST_CHECK bool atomic_file_append_later(AtomicFile *atomic_file, Text bytes);

/* Local, from any one thread. Writes the bytes that atomic_file_append_later left, if any. */
MUST_CHECK bool atomic_file_write_pending(AtomicFile *atomic_file);

/* Collective. Gives the file its name, unless a write to it has ever failed. */
MUST_CHECK bool atomic_file_publish(AtomicFile *atomic_file);
