/* Compression in pieces that stand alone, so that threads and ranks can work apart: gzip members
 * and zstd frames that follow one another make one valid file. Everything here is local. */
#pragma once

#include "base/buffer.h"

typedef enum Compressor {
    COMPRESSOR_NONE,
    COMPRESSOR_GZIP,
    COMPRESSOR_ZSTD,
} Compressor;

/* A path without the slashes at its end, so that a folder's ending can be seen. */
Text path_without_slashes(const char *path);

/* The compressor that a name's ending asks for. */
Compressor compressor_of(Text name);

/* With its dot; empty for none. */
const char *compressor_ending(Compressor compressor);

MUST_CHECK bool compressor_add(Compressor compressor, Buffer *buffer, Text text);
