/* What the targets for the server's decoders share. */
#pragma once

#include "server/protocol/serialization.h"
#include "tests/fuzz/fuzz.h"

/* Reads a request, checks its bytecode as a traversal, and writes its bindings back in every
 * serialization. */
MUST_CHECK bool fuzz_request(Arena *arena, MessageEncoding encoding, Text input);
