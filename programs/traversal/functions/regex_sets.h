/* The sets of characters that Java's patterns name, in PCRE2's syntax. Everything here is local. */
#pragma once

#include "base/text.h"

/* What stands between the brackets of a class of PCRE2, and whether a ^ comes first. */
typedef struct NamedSet {
    const char *members;
    bool complement;
} NamedSet;

/* The set of \d, \h, \s, \v, \w or their capitals. `unicode` is Java's flag U. False for other
 * letters. */
bool regex_escape_set(int32_t letter, bool unicode, NamedSet *set);

/* The set of \p{name}, where that is a category, a POSIX class, a binary property or a method of
 * Java's Character; false if it is none. `any_case` is Java's flag i. */
bool regex_property_set(Text name, bool unicode, bool any_case, NamedSet *set);

/* The code points of a block of Unicode; false if there is none of that name. */
bool regex_block_range(Text name, int32_t *first, int32_t *last);
