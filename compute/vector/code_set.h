/* Sets of codes, as ranges. Everything here is local. */
#pragma once

#include "compute/vector/encoding.h"

/* A code is a member if an odd number of the ascending bounds are at most that code. So a range
 * begins at each even place, and ends before the next bound, if there is one. */
typedef struct CodeSet {
    const Code *bounds;
    size_t count;
    const uint64_t *bitmap; /* Optional; see code_set_index. */
} CodeSet;

extern const CodeSet PRESENT_CODES; /* All but NO_CODE. */

/* Builds a set in ascending order: declares whether the codes from `code` on are members. */
MUST_CHECK bool code_set_switch(Arena *arena, Words *bounds, Code code, bool member);

static inline CodeSet code_set_of(const Words *bounds) {
    return (CodeSet){bounds->items, bounds->count};
}

bool code_set_has(const CodeSet *set, Code code);

/* The last code of the range that begins at an even place. */
static inline Code code_set_last(const CodeSet *set, size_t place) {
    return place + 1 < set->count ? set->bounds[place + 1] - 1 : UINT64_MAX;
}

/* The least and the greatest member; both 0 for an empty set. */
void code_set_hull(const CodeSet *set, Code *least, Code *most);

/* Whether `set` has all codes from `least` to `most`, inclusive. */
bool code_set_covers(const CodeSet *set, Code least, Code most);

bool code_set_includes(const CodeSet *set, const CodeSet *subset);

/* `result` may be one of the operands. */
MUST_CHECK bool code_set_intersect(Arena *arena, CodeSet a, CodeSet b, CodeSet *result);
MUST_CHECK bool code_set_unite(Arena *arena, CodeSet a, CodeSet b, CodeSet *result);

/* Adds a bitmap to a set of many ranges, to speed up code_set_test. No code above `most` may be
 * tested afterwards. */
MUST_CHECK bool code_set_index(Arena *arena, CodeSet *set, Code most);

/* Sets each result to 1 if its code is a member, and otherwise to 0. */
void code_set_test(const CodeSet *set, const Code *codes, size_t count, Code *results);
