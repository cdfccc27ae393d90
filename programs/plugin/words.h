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

/* The engine's combiner for a user's. The flow's `closure` must be set to `combiner`. */
Combiner combiner_import(const shoal_combiner *combiner);

Message combiner_apply(const shoal_combiner *combiner, Message a, Message b);
