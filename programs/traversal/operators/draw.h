/* Random draws. Each row gets a 64-bit word, the seed of its own sequence of random numbers.
 *
 * Without SeedStrategy the words of all rows are independent. With it, a word is a hash of the
 * seed, the step, the levels of the loops around it, and the object, in which an element stands for
 * its id; so it does not depend on ranks or threads. Everything here is local. */
#pragma once

#include "base/hash_table.h"
#include "programs/traversal/lowering.h"

/* Gives a temporary lane with such a word, as a long. */
MUST_CHECK bool lower_draw(Lowering *lowering, Lane *to);

/* Like lower_draw, for drawing among the units of a bulk. How far equal traversers have merged
 * depends on ranks and threads, so a seeded draw first merges them all. */
MUST_CHECK bool lower_draw_for_units(Lowering *lowering, Lane *to);

/* The next number of a sequence: SplitMix64. */
static inline uint64_t draw_next(uint64_t *state) {
    return hash_mix(*state += 0x9E3779B97F4A7C15U);
}

/* Uniform in the open interval from 0 to 1. */
static inline double draw_uniform(uint64_t *state) {
    return ((double)(draw_next(state) >> 12) + 0.5) * 0x1p-52;
}

/* Keeps each unit of bulk with that chance. */
MUST_CHECK bool lower_thinning(Lowering *lowering, double chance);
