/* Messages or emitted words that no combiner merges, which are grouped by sorting. Everything here
 * is local. */
#pragma once

#include "compute/flow.h"

/* Words that each belong to a vertex or a key, by its number. */
typedef struct KeyedWords {
    Indexes owners;
    Words words;
} KeyedWords;

MUST_CHECK static inline bool keyed_words_add(Arena *arena, KeyedWords *keyed, uint32_t owner,
                                              Message word) {
    return VECTOR_PUSH(arena, &keyed->owners, owner) &&
           VECTOR_PUSH(arena, &keyed->words, word.word);
}

/* Sorts by owner, and then by word as integers or reals, so that the order does not depend on the
 * senders'. */
MUST_CHECK bool keyed_words_sort(Arena *arena, KeyedWords *keyed, bool reals);
