#include "programs/plugin/keyed_words.h"

#include "base/sort.h"

bool keyed_words_sort(Arena *arena, KeyedWords *keyed, bool reals) {
    size_t count = keyed->words.count;
    uint64_t *words = keyed->words.items;
    Arena *scratch;
    uint64_t *keys;
    uint32_t *order;
    TRY(count < NOT_FOUND || fail(arena_context(arena), ERROR_LIMIT,
                                  "a rank was sent over 2^32 words; give the program a combiner"));
    TRY((scratch = arena_child(arena)) && ALLOCATE(scratch, keys, count) &&
        (order = sort_identity(scratch, count)));
    for (size_t i = 0; i < count; i++) {
        keys[i] = reals ? sort_key_of_real((Message){words[i]}.real)
                        : sort_key_of_integer((int64_t)words[i]);
    }
    TRY(sort_keys(scratch, keys, order, count));
    for (size_t i = 0; i < count; i++) {
        keys[i] = keyed->owners.items[order[i]];
    }
    TRY(sort_keys(scratch, keys, order, count));
    for (size_t i = 0; i < count; i++) {
        keyed->owners.items[i] = (uint32_t)keys[i];
        keys[i] = words[order[i]];
    }
    for (size_t i = 0; i < count; i++) {
        words[i] = keys[i];
    }
    arena_close(scratch);
    return true;
}
