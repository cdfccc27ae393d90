/* The text of a file or pipe, from start to end: decompressed, in UTF-8 and without a byte-order
 * mark. Everything here is local. */
#pragma once

#include "base/buffer.h"

typedef struct Stream Stream;

/* `path` may be "-", for standard input. `encoding` is a name that iconv knows, or NULL for UTF-8;
 * a byte-order mark overrules it. */
MUST_CHECK Stream *stream_open(Arena *arena, const char *path, const char *encoding);

/* Appends `size` bytes to `text`, or up to three more to complete a character; fewer only if the
 * stream ends or has a problem. */
MUST_CHECK bool stream_read(Stream *stream, Buffer *text, size_t size);

bool stream_has_ended(const Stream *stream);

/* How many bytes of the file have been read, as they are stored. */
uint64_t stream_position(const Stream *stream);

/* Why the stream ended early, or NULL. The caller knows the line, and reports it. */
const char *stream_problem(const Stream *stream);

/* Whether the text is simply the bytes of the file from `*start` on. */
bool stream_is_verbatim(const Stream *stream, uint64_t *start);
