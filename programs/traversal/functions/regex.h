/* Regular expressions, with Java's syntax and meaning, run by PCRE2. Everything here is local. */
#pragma once

#include "base/syntax.h"

typedef struct Regex Regex;

/* The regex lasts as long as the arena. Errors in compiling and in matching point at `syntax`. */
MUST_CHECK bool regex_compile(Arena *arena, const Syntax *syntax, Text pattern,
                              const Regex **compiled);

/* As regex_compile, for a pattern that must match the whole text. */
MUST_CHECK bool regex_compile_whole(Arena *arena, const Syntax *syntax, Text pattern,
                                    const Regex **compiled);

/* From any thread. Whether it matches anywhere in the text. Too much backtracking is an error. */
MUST_CHECK bool regex_search(const Regex *regex, Text text, bool *found);
