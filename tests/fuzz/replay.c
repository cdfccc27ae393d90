/* Runs a fuzz target on each file that is named, in place of libFuzzer. */
#include "tests/fuzz/fuzz.h"

int main(int count, char **words) {
    Process process;
    Context *context = process_init(&process);
    Arena *arena = arena_open(context);
    for (int i = 1; i < count; i++) {
        Text input = {0};
        fuzz_require(arena && file_read_whole(arena, words[i], &input), context->error.message);
        LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.length);
    }
    arena_close(arena);
    return 0;
}
