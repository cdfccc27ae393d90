/* The words and combiners of the public API, in the engine's terms. Everything here is local. */
#pragma once

#include "compute/flow.h"
#include "programs/plugin/values.h"
#include "shoal/program.h"

static inline Value value_of_word(shoal_type type, Message word) {
    ValueType types[] = {
        [SHOAL_INTEGER] = VALUE_LONG, [SHOAL_REAL] = VALUE_DOUBLE, [SHOAL_VERTEX] = VALUE_VERTEX};
    return (Value){(uint8_t)types[type], .word = word.word};
}

static inline Message message_of(shoal_word word) {
    return (Message){(uint64_t)word.integer};
}

static inline shoal_word word_of(Message message) {
    return (shoal_word){(int64_t)message.word};
}

/* For a flow whose closure is `combiner`. */
Combiner combiner_import(const shoal_combiner *combiner);

Message combiner_apply(const shoal_combiner *combiner, Message a, Message b);

/* Words that each belong to a vertex or a key, by its number. */
typedef struct Pile {
    Indexes owners;
    Words words;
} Pile;

MUST_CHECK static inline bool pile_add(Arena *arena, Pile *pile, uint32_t owner, Message word) {
    return VECTOR_PUSH(arena, &pile->owners, owner) && VECTOR_PUSH(arena, &pile->words, word.word);
}

/* By owner, and then as integers or reals, so that the order does not depend on the senders'. */
MUST_CHECK bool pile_sort(Arena *arena, Pile *pile, bool reals);
