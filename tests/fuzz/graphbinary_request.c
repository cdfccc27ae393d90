/* A request to the server, in GraphBinary. */
#include "tests/fuzz/request.h"

bool fuzz_target(Arena *arena, Text input) {
    return fuzz_request(arena, ENCODING_GRAPHBINARY, input);
}
