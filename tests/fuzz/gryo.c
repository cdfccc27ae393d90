/* The Gryo reader, and the load of what it reads. */
#include "tests/fuzz/fuzz.h"

bool fuzz_target(Arena *arena, Text input) {
    return fuzz_import(arena, input, "gryo");
}
