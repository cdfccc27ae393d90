/* Converts opaque values, which Shoal only passes through and holds as GraphSON, to and from
 * GraphBinary. Everything here is local. */
#pragma once

#include "base/value.h"

/* A gx:ByteBuffer and a gx:Duration. */
MUST_CHECK bool opaque_of_bytes(Arena *arena, Text bytes, Value *opaque);
MUST_CHECK bool opaque_of_duration(Arena *arena, int64_t seconds, int32_t nanoseconds,
                                   Value *opaque);

/* Writes those two in their own types, and any other as what it has under "@value". */
MUST_CHECK bool opaque_add_graphbinary(Buffer *buffer, Value opaque);

/* `bytes->data` is NULL if the text is not Base64. */
MUST_CHECK bool base64_decode(Arena *arena, Text text, Text *bytes);
