/* Reads one of Java's patterns a character at a time, and keeps its flags. Those are applied by the
 * translation, since none of PCRE2's means quite the same. Local. */
#pragma once

#include "base/buffer.h"
#include "base/syntax.h"

typedef enum PatternFlag {
    PATTERN_ANY_CASE = 1 << 0,        /* i */
    PATTERN_UNIX_LINES = 1 << 1,      /* d */
    PATTERN_MULTILINE = 1 << 2,       /* m */
    PATTERN_DOT_ALL = 1 << 3,         /* s */
    PATTERN_UNICODE_CASE = 1 << 4,    /* u */
    PATTERN_COMMENTS = 1 << 5,        /* x */
    PATTERN_UNICODE_CLASSES = 1 << 6, /* U */
} PatternFlag;

enum {
    PATTERN_END = -1,
    PATTERN_QUOTED = 1 << 24, /* Added to a character between \Q and \E, so that it is no syntax. */
    DEEPEST_PATTERN = 100,
};

typedef struct CasedCharacter {
    int32_t itself, upper, folded;
} CasedCharacter;

typedef struct PatternScanner {
    Arena *arena;
    const Syntax *syntax;
    const int32_t *next; /* Ends with PATTERN_END. */
    unsigned flags;
    unsigned depth;
    /* All characters that have another case. Listed when the flags i and u first need them. */
    VECTOR(CasedCharacter) cased;
} PatternScanner;

/* Errors for a pattern that Java refuses too, and for one that Java takes but that cannot be
 * translated. */
#define pattern_invalid(scanner, ...)                                              \
    syntax_fail(arena_context((scanner)->arena), (scanner)->syntax, ERROR_INVALID, \
                "this is no regular expression: " __VA_ARGS__)
#define pattern_unsupported(scanner, ...)                                              \
    syntax_fail(arena_context((scanner)->arena), (scanner)->syntax, ERROR_UNSUPPORTED, \
                "a regular expression cannot have " __VA_ARGS__)

/* False for PATTERN_END, and for a quoted character. */
static inline bool pattern_is_ascii(int32_t character) {
    return character >= 0 && character < 0x80;
}

MUST_CHECK bool pattern_open(Arena *arena, const Syntax *syntax, Text pattern,
                             PatternScanner *scanner);

/* These skip white space and comments under the flag x, and never move past the end. */
int32_t pattern_peek(PatternScanner *scanner);
int32_t pattern_take(PatternScanner *scanner);
bool pattern_accept(PatternScanner *scanner, int32_t character);

/* Takes the next character if it is a digit in that base, and gives its value; otherwise -1. */
int pattern_take_digit(PatternScanner *scanner, int base);

/* Enters a group or a class. The caller lowers `depth` again. */
MUST_CHECK bool pattern_descend(PatternScanner *scanner);
