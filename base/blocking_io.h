/* System calls that wait for the other end of a pipe, a terminal or a socket, which may never
 * respond. They can be cancelled, and obey --timeout even between statements. Everything here is
 * local. */
#pragma once

#include "base/file.h"

/* Opens the named pipe of a `file` that has no descriptor yet. */
MUST_CHECK bool blocking_open(File *file, int flags);

/* Writes all the bytes, unless the statement is stopped or its time is up and the reader does not
 * take the rest within a second. Nothing can follow text that is cut off in the middle, so that
 * ends the command: see cancellation_process_goes_on. */
MUST_CHECK bool blocking_write(const File *file, Text bytes);
