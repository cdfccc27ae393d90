/* Sets of small numbers, a bit each, in arrays of 64-bit words. */
#pragma once

#include "base/language.h"

static inline size_t bitmap_words(uint64_t bits) {
    return divide_up(bits, 64);
}

static inline bool bitmap_has(const uint64_t *bitmap, uint64_t bit) {
    return bitmap[bit / 64] >> (bit % 64) & 1;
}

static inline void bitmap_set(uint64_t *bitmap, uint64_t bit) {
    bitmap[bit / 64] |= UINT64_C(1) << (bit % 64);
}

static inline void bitmap_clear(uint64_t *bitmap, uint64_t bit) {
    bitmap[bit / 64] &= ~(UINT64_C(1) << (bit % 64));
}

/* Sets a bit that other threads may be setting too. True for the one thread that changed it. */
static inline bool bitmap_claim(uint64_t *bitmap, uint64_t bit) {
    uint64_t mask = UINT64_C(1) << (bit % 64);
    uint64_t *word = &bitmap[bit / 64];
    return !(__atomic_load_n(word, __ATOMIC_RELAXED) & mask) &&
           !(__atomic_fetch_or(word, mask, __ATOMIC_RELAXED) & mask);
}

/* A word of a bitmap beside the number of bits set before it: a member's place among the members
 * is then one look-up. */
typedef struct CountedWord {
    uint64_t bits;
    uint64_t before;
} CountedWord;

static inline bool counted_has(const CountedWord *words, uint64_t bit) {
    return words[bit / 64].bits >> (bit % 64) & 1;
}

static inline void counted_set(CountedWord *words, uint64_t bit) {
    words[bit / 64].bits |= UINT64_C(1) << (bit % 64);
}

/* Fills in `before`, once all bits are set. Returns the number of members. */
static inline uint64_t counted_tally(CountedWord *words, size_t count) {
    uint64_t members = 0;
    for (size_t i = 0; i < count; i++) {
        words[i].before = members;
        members += (uint64_t)__builtin_popcountll(words[i].bits);
    }
    return members;
}

/* How many members are smaller than `bit`. */
static inline uint64_t counted_place(const CountedWord *words, uint64_t bit) {
    const CountedWord *word = &words[bit / 64];
    uint64_t below = word->bits & ((UINT64_C(1) << (bit % 64)) - 1);
    return word->before + (uint64_t)__builtin_popcountll(below);
}
