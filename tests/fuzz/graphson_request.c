/* A request to the server, in GraphSON. */
#include "tests/fuzz/request.h"

bool fuzz_target(Arena *arena, Text input) {
    return fuzz_request(arena, ENCODING_JSON, input);
}
