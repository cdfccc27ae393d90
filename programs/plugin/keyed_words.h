/* Messages or emitted words that no combiner merges, which are grouped by sorting. Everything here
 * is local. */
#pragma once

#include "compute/flow.h"

/* Words that each belong to a vertex or a key, by its number. */
typedef struct Pile {
    Indexes owners;
    Words words;
} Pile;

MUST_CHECK static inline bool pile_add(Arena *arena, Pile *pile, uint32_t owner, Message word) {
    return VECTOR_PUSH(arena, &pile->owners, owner) && VECTOR_PUSH(arena, &pile->words, word.word);
}

/* Sorts by owner, and then by word as integers or reals, so that the order does not depend on the
 * senders'. */
MUST_CHECK bool pile_sort(Arena *arena, Pile *pile, bool reals);
