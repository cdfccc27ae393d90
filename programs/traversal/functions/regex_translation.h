/* Translates a pattern of Java 17's java.util.regex into one of PCRE2 that matches the same texts.
 * What PCRE2 cannot say becomes a callout, which whoever matches must answer. Local. */
#pragma once

#include "base/syntax.h"

/* The first character of a callout's string. The rest is the name of a group, if one is needed. */
typedef enum RegexCallout {
    CALLOUT_WORD_BOUNDARY = 'b',
    CALLOUT_NO_WORD_BOUNDARY = 'B',
    CALLOUT_AT_GROUP = '@',   /* The position is where the group began. */
    CALLOUT_ASCII_CASE = '=', /* The group's text ends here, but for the case of ASCII letters. */
} RegexCallout;

typedef struct RegexTranslation {
    Text pattern;
    bool has_callouts;
} RegexTranslation;

/* Errors point at `syntax`. A construct that Java takes but that cannot be translated is refused,
 * with a message that names it. */
MUST_CHECK bool regex_translate(Arena *arena, const Syntax *syntax, Text pattern,
                                RegexTranslation *translation);
