#include "programs/traversal/functions/regex_scanner.h"

#include <ctype.h>
#include <utf8proc.h>

enum {
    LONGEST_PATTERN = 100000,
};

bool pattern_open(Arena *arena, const Syntax *syntax, Text pattern, PatternScanner *scanner) {
    *scanner = (PatternScanner){arena, syntax};
    TRY(pattern.length <= LONGEST_PATTERN ||
        pattern_unsupported(scanner, "more than %d bytes", LONGEST_PATTERN));
    int32_t *characters;
    TRY(scanner->next = ALLOCATE(arena, characters, pattern.length + 1));

    bool quoted = false;
    bool escaped = false;
    while (pattern.length) {
        if (!escaped && text_starts_with(pattern, text_of(quoted ? "\\E" : "\\Q"))) {
            quoted = !quoted;
            pattern = text_from(pattern, 2);
            continue;
        }
        int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)pattern.data,
                                                 (utf8proc_ssize_t)pattern.length, &character);
        TRY(size > 0 || pattern_invalid(scanner, "it is not UTF-8"));
        pattern = text_from(pattern, (size_t)size);
        escaped = !quoted && !escaped && character == '\\';
        *characters++ = quoted ? character | PATTERN_QUOTED : character;
    }
    *characters = PATTERN_END;
    return true;
}

static bool ends_comment(const PatternScanner *scanner, int32_t character) {
    if (character == PATTERN_END) {
        return true;
    }
    character &= ~PATTERN_QUOTED;
    return character == '\n' ||
           (!(scanner->flags & PATTERN_UNIX_LINES) &&
            (character == '\r' || character == 0x85 || character == 0x2028 || character == 0x2029));
}

int32_t pattern_peek(PatternScanner *scanner) {
    while (scanner->flags & PATTERN_COMMENTS) {
        int32_t character = *scanner->next;
        if (character == '#') {
            while (!ends_comment(scanner, *scanner->next)) {
                scanner->next++;
            }
        } else if (character == ' ' || (character >= '\t' && character <= '\r')) {
            scanner->next++;
        } else {
            break;
        }
    }
    return *scanner->next;
}

int32_t pattern_take(PatternScanner *scanner) {
    return pattern_peek(scanner) == PATTERN_END ? PATTERN_END : *scanner->next++;
}

bool pattern_accept(PatternScanner *scanner, int32_t character) {
    bool found = pattern_peek(scanner) == character;
    scanner->next += found;
    return found;
}

int pattern_take_digit(PatternScanner *scanner, int base) {
    int32_t character = pattern_peek(scanner);
    if (!pattern_is_ascii(character) || !isxdigit(character)) {
        return -1;
    }
    int digit = isdigit(character) ? character - '0' : tolower(character) - 'a' + 10;
    scanner->next += digit < base;
    return digit < base ? digit : -1;
}

bool pattern_descend(PatternScanner *scanner) {
    return ++scanner->depth <= DEEPEST_PATTERN ||
           pattern_unsupported(scanner, "groups or classes nested more than %d deep",
                               DEEPEST_PATTERN);
}
