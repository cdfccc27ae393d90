/* Translates the literals, escapes and classes of Java's patterns into PCRE2's syntax. Local. */
#pragma once

#include "programs/traversal/functions/regex_scanner.h"

#define ANY_CHARACTER "\\p{Any}"

/* Translates what comes next and matches one character: a literal, an escape or a class. The
 * translation is one item, which a quantifier may follow. */
MUST_CHECK bool pattern_translate_character(PatternScanner *scanner, Buffer *out);
