/* Blocks of bytes as single zstd frames, at a level that favours speed. Everything here is local.
 */
#pragma once

#include "base/buffer.h"

/* Appends `plain` as one frame. */
MUST_CHECK bool compression_append(Buffer *buffer, Text plain);

/* Like compression_append, at the lowest level, which does little more than copy. */
MUST_CHECK bool compression_append_quickly(Buffer *buffer, Text plain);

/* Compresses `plain` into `room` bytes at `frame`. Returns the frame's size, or 0 if it does not
 * fit. */
size_t compression_fit(void *frame, size_t room, Text plain);

/* How many bytes the frame says that it holds; false if it does not say. */
MUST_CHECK bool compression_plain_size(Text frame, size_t *size);

/* Whether the frame is sound and holds exactly `size` bytes, which then lie at `plain`. */
MUST_CHECK bool compression_expand(Text frame, void *plain, size_t size);
