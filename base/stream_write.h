/* Writing to a pipe, a terminal or a socket, whose reader may stop reading for ever. */
#pragma once

#include "base/file.h"

/* Local. Writes all the bytes, unless the statement is stopped or its time is up and the reader
 * does not take the rest within a second. Nothing can follow text that is cut off in the middle, so
 * that ends the command: see cancellation_process_goes_on. */
MUST_CHECK bool stream_write(const File *file, Text bytes);
