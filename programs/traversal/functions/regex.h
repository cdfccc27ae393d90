/* Regular expressions, with Java's syntax and meaning, run by PCRE2. Everything here is local. */
#pragma once

#include "base/syntax.h"

typedef struct Regex Regex;

/* It lasts as long as the arena. Its errors, now and later, point at `syntax`. */
MUST_CHECK bool regex_compile(Arena *arena, const Syntax *syntax, Text pattern,
                              const Regex **compiled);

/* The same for one that matches only a whole text. */
MUST_CHECK bool regex_compile_whole(Arena *arena, const Syntax *syntax, Text pattern,
                                    const Regex **compiled);

/* From any thread. Whether it matches anywhere in the text. Too much backtracking is an error. */
MUST_CHECK bool regex_search(const Regex *regex, Text text, bool *found);
