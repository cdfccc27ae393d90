#include "programs/traversal/functions/regex_classes.h"

#include "programs/traversal/functions/regex_sets.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <utf8proc.h>

enum {
    FIRST_SURROGATE = 0xD800,
    FIRST_LOW_SURROGATE = 0xDC00,
    LAST_SURROGATE = 0xDFFF,
    FIRST_SUPPLEMENTARY = 0x10000,
    END_OF_CASED_PLANES = 0x20000,
    LAST_CODE_POINT = 0x10FFFF,
    SHARP_S = 0xDF,
    NO_CHARACTER = -1,
};

/* A union of characters. PCRE2's classes neither nest nor intersect, so what a class cannot hold
 * becomes an alternative beside it. */
typedef struct CharacterSet {
    Buffer members;
    Buffer alternatives; /* Each matches one character, and has a | before it. */
} CharacterSet;

static CharacterSet empty_set(const PatternScanner *scanner) {
    return (CharacterSet){{scanner->arena}, {scanner->arena}};
}

static bool write_class(Buffer *out, const char *opening, const Buffer *members) {
    /* A class of PCRE2 cannot be empty, but no text holds a surrogate. */
    return buffer_add_string(out, opening) &&
           buffer_add_text(out, members->count ? buffer_text(members) : text_of("\\p{Cs}")) &&
           buffer_add_byte(out, ']');
}

static bool write_set(Buffer *out, const CharacterSet *set, bool complement) {
    if (!set->alternatives.count) {
        return write_class(out, complement ? "[^" : "[", &set->members);
    }
    Text alternatives = buffer_text(&set->alternatives);
    if (!complement && !set->members.count &&
        !memchr(alternatives.data + 1, '|', alternatives.length - 1)) {
        return buffer_add_text(out, text_from(alternatives, 1));
    }
    return buffer_add_string(out, complement ? "(?:(?!" : "(?>") &&
           write_class(out, "[", &set->members) && buffer_add_text(out, alternatives) &&
           buffer_add_string(out, complement ? ")" ANY_CHARACTER ")" : ")");
}

static bool add_set(CharacterSet *set, const CharacterSet *added, bool complement) {
    if (complement) {
        return buffer_add_byte(&set->alternatives, '|') &&
               write_set(&set->alternatives, added, true);
    }
    return buffer_add_text(&set->members, buffer_text(&added->members)) &&
           buffer_add_text(&set->alternatives, buffer_text(&added->alternatives));
}

static bool is_surrogate(int32_t character) {
    return character >= FIRST_SURROGATE && character <= LAST_SURROGATE;
}

static bool add_range(CharacterSet *set, int32_t first, int32_t last) {
    first = is_surrogate(first) ? LAST_SURROGATE + 1 : first;
    last = is_surrogate(last) ? FIRST_SURROGATE - 1 : last;
    if (first == last) {
        return buffer_format(&set->members, "\\x{%x}", first);
    }
    return first > last || buffer_format(&set->members, "\\x{%x}-\\x{%x}", first, last);
}

static CasedCharacter cases_of(int32_t character) {
    /* Only utf8proc gives this letter a capital; Unicode's simple mapping and Java do not. */
    int32_t upper = character == SHARP_S ? character : utf8proc_toupper(character);
    return (CasedCharacter){character, upper, utf8proc_tolower(upper)};
}

static bool list_cased(PatternScanner *scanner) {
    for (int32_t character = 0; character < END_OF_CASED_PLANES; character++) {
        CasedCharacter cases = cases_of(character);
        TRY((cases.upper == character && cases.folded == character) ||
            VECTOR_PUSH(scanner->arena, &scanner->cased, cases));
    }
    return true;
}

static bool lies_in(int32_t character, int32_t first, int32_t last) {
    return character >= first && character <= last;
}

/* Adds a range and, under the flag i, each character that has another case in the range. */
static bool add_cases(PatternScanner *scanner, CharacterSet *set, int32_t first, int32_t last) {
    TRY(add_range(set, first, last));
    if (!(scanner->flags & PATTERN_ANY_CASE)) {
        return true;
    }
    if (!(scanner->flags & PATTERN_UNICODE_CASE)) {
        for (int32_t character = first; character <= last && pattern_is_ascii(character);
             character++) {
            int32_t other = character ^ ('a' ^ 'A');
            TRY(!isalpha(character) || add_range(set, other, other));
        }
        return true;
    }
    TRY(scanner->cased.count || list_cased(scanner));
    for (size_t i = 0; i < scanner->cased.count; i++) {
        CasedCharacter cases = scanner->cased.items[i];
        if (!lies_in(cases.itself, first, last) &&
            (lies_in(cases.upper, first, last) || lies_in(cases.folded, first, last))) {
            TRY(add_range(set, cases.itself, cases.itself));
        }
    }
    return true;
}

static bool add_character(PatternScanner *scanner, CharacterSet *set, int32_t character) {
    if ((scanner->flags & PATTERN_ANY_CASE) && (scanner->flags & PATTERN_UNICODE_CASE)) {
        character = cases_of(character).folded;
    }
    return add_cases(scanner, set, character, character);
}

static bool add_named(PatternScanner *scanner, CharacterSet *set, NamedSet named) {
    CharacterSet added = empty_set(scanner);
    return buffer_add_string(&added.members, named.members) &&
           add_set(set, &added, named.complement);
}

/* PCRE2 has Java's names of scripts, but a bare one would take in the script's extensions. */
static bool find_script(Arena *arena, Text name, NamedSet *set) {
    const char *members = arena_format(arena, "\\p{sc:%.*s}", TEXT_ARGUMENTS(name));
    TRY(members);
    int error;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)members, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &error, &offset, NULL);
    *set = (NamedSet){code ? members : NULL};
    pcre2_code_free(code);
    return true;
}

/* Whether the name begins with "key=", which is then cut off. */
static bool cut_key(Text *name, const char *key) {
    size_t length = strlen(key);
    bool found = name->length > length && name->data[length] == '=' &&
                 text_is_any_case((Text){name->data, length}, key);
    *name = found ? text_from(*name, length + 1) : *name;
    return found;
}

static bool cut_prefix(Text *name, const char *prefix) {
    bool found = text_starts_with(*name, text_of(prefix));
    *name = found ? text_from(*name, strlen(prefix)) : *name;
    return found;
}

static bool add_property(PatternScanner *scanner, CharacterSet *set, Text whole) {
    Text name = whole;
    NamedSet named = {0};
    bool unicode = scanner->flags & PATTERN_UNICODE_CLASSES;
    bool any_case = scanner->flags & PATTERN_ANY_CASE;
    if (cut_key(&name, "blk") || cut_key(&name, "block") || cut_prefix(&name, "In")) {
        int32_t first, last;
        if (regex_block_range(name, &first, &last)) {
            return add_range(set, first, last);
        }
    } else if (cut_key(&name, "gc") || cut_key(&name, "general_category")) {
        regex_property_set(name, false, any_case, &named);
    } else if (!regex_property_set(name, unicode, any_case, &named) &&
               (cut_key(&name, "sc") || cut_key(&name, "script") || cut_prefix(&name, "Is"))) {
        TRY(find_script(scanner->arena, name, &named));
    }
    if (named.members) {
        return add_named(scanner, set, named);
    }
    if (text_ends_with(whole, text_of("javaMirrored"))) {
        return pattern_unsupported(scanner, "\\p{javaMirrored}");
    }
    return pattern_invalid(scanner,
                           "\\p{%.*s} is unknown; a category is written as \\p{Lu}, a script as "
                           "\\p{IsGreek} and a block as \\p{InGreek}",
                           TEXT_ARGUMENTS(whole));
}

/* After \p or \P. */
static bool read_property(PatternScanner *scanner, CharacterSet *set, bool complement) {
    Buffer name = {scanner->arena};
    bool braces = pattern_accept(scanner, '{');
    pattern_peek(scanner);
    do {
        int32_t character = *scanner->next;
        TRY((pattern_is_ascii(character) && isprint(character) && character != '}') ||
            pattern_invalid(scanner, "\\p takes a letter, or a name in braces"));
        TRY(buffer_add_byte(&name, *scanner->next++));
    } while (braces && *scanner->next != '}');
    scanner->next += braces;

    CharacterSet property = empty_set(scanner);
    return add_property(scanner, &property, buffer_text(&name)) &&
           add_set(set, &property, complement);
}

/* Takes exactly that many hexadecimal digits; NO_CHARACTER if there are fewer. */
static int32_t take_hexadecimal(PatternScanner *scanner, int digits) {
    int32_t number = 0;
    for (int i = 0; i < digits; i++) {
        int digit = pattern_take_digit(scanner, 16);
        if (digit < 0) {
            return NO_CHARACTER;
        }
        number = number * 16 + digit;
    }
    return number;
}

/* After \x. */
static int32_t take_code_point(PatternScanner *scanner) {
    if (!pattern_accept(scanner, '{')) {
        return take_hexadecimal(scanner, 2);
    }
    int32_t number = take_hexadecimal(scanner, 1);
    while (number != NO_CHARACTER && !pattern_accept(scanner, '}')) {
        int digit = pattern_take_digit(scanner, 16);
        number = digit < 0 || number > LAST_CODE_POINT / 16 ? NO_CHARACTER : number * 16 + digit;
    }
    return number;
}

/* After \u. Two such escapes that are a surrogate pair are one character. */
static int32_t take_utf16(PatternScanner *scanner) {
    int32_t high = take_hexadecimal(scanner, 4);
    const int32_t *after = scanner->next;
    if (lies_in(high, FIRST_SURROGATE, FIRST_LOW_SURROGATE - 1) && pattern_accept(scanner, '\\') &&
        pattern_accept(scanner, 'u')) {
        int32_t low = take_hexadecimal(scanner, 4);
        if (lies_in(low, FIRST_LOW_SURROGATE, LAST_SURROGATE)) {
            return FIRST_SUPPLEMENTARY + ((high - FIRST_SURROGATE) << 10) +
                   (low - FIRST_LOW_SURROGATE);
        }
    }
    scanner->next = after;
    return high;
}

/* After \0: up to three digits, and at most 0377. */
static int32_t take_octal(PatternScanner *scanner) {
    int32_t number = pattern_take_digit(scanner, 8);
    for (int i = 1; i < 3 && lies_in(number, 0, 037); i++) {
        int digit = pattern_take_digit(scanner, 8);
        number = digit < 0 ? number : number * 8 + digit;
    }
    return number;
}

/* After a backslash and a letter or digit. */
static bool read_escaped_character(PatternScanner *scanner, int letter, int32_t *character) {
    static const char letters[] = "aefnrtv";
    static const char controls[] = "\a\033\f\n\r\t\v";
    const char *control = strchr(letters, letter);
    if (control) {
        *character = (unsigned char)controls[control - letters];
    } else if (letter == '0') {
        *character = take_octal(scanner);
    } else if (letter == 'x') {
        *character = take_code_point(scanner);
    } else if (letter == 'u') {
        *character = take_utf16(scanner);
    } else if (letter == 'c') {
        int32_t named = pattern_take(scanner);
        *character = lies_in(named, 0, LAST_CODE_POINT) ? named ^ '@' : NO_CHARACTER;
    } else if (letter == 'N') {
        return pattern_unsupported(scanner, "\\N{name}; write the character, or \\x{code}");
    } else {
        return pattern_invalid(scanner, "\\%c means nothing here", letter);
    }
    return *character != NO_CHARACTER ||
           pattern_invalid(scanner, "no character's code follows \\%c", letter);
}

/* Reads a character, or adds the set that an escape names and gives NO_CHARACTER. Without a `set`,
 * such an escape is an error. */
static bool read_member(PatternScanner *scanner, CharacterSet *set, int32_t *character) {
    *character = pattern_take(scanner);
    TRY(*character != PATTERN_END || pattern_invalid(scanner, "a [ has no ]"));
    if (*character != '\\') {
        *character &= ~PATTERN_QUOTED;
        return true;
    }
    int32_t letter = *scanner->next;
    TRY(letter != PATTERN_END || pattern_invalid(scanner, "it ends with a backslash"));
    scanner->next++;
    if (!pattern_is_ascii(letter) || !isalnum(letter)) {
        *character = letter & ~PATTERN_QUOTED;
        return true;
    }

    NamedSet named;
    *character = NO_CHARACTER;
    if (set && (letter == 'p' || letter == 'P')) {
        return read_property(scanner, set, letter == 'P');
    }
    if (set && regex_escape_set(letter, scanner->flags & PATTERN_UNICODE_CLASSES, &named)) {
        return add_named(scanner, set, named);
    }
    return read_escaped_character(scanner, letter, character);
}

static bool read_range(PatternScanner *scanner, CharacterSet *set) {
    /* As an end of a range, \v is the vertical tab. */
    const int32_t *next = scanner->next;
    bool tab = next[0] == '\\' && next[1] == 'v' && next[2] == '-';
    int32_t first, last;
    TRY(read_member(scanner, tab ? NULL : set, &first));
    if (first == NO_CHARACTER) {
        return true;
    }
    if (pattern_peek(scanner) != '-' || scanner->next[1] == '[' || scanner->next[1] == ']') {
        return add_character(scanner, set, first);
    }
    scanner->next++;
    TRY(read_member(scanner, NULL, &last));
    TRY(first <= last || pattern_invalid(scanner, "a range in a class runs backwards"));
    return add_cases(scanner, set, first, last);
}

static bool accept_intersection(PatternScanner *scanner) {
    const int32_t *before = scanner->next;
    bool ampersand = pattern_accept(scanner, '&');
    if (ampersand && pattern_accept(scanner, '&')) {
        return true;
    }
    scanner->next = before;
    return false;
}

static bool read_class(PatternScanner *scanner, CharacterSet *set, bool *complement);

static bool add_nested_class(PatternScanner *scanner, CharacterSet *set) {
    CharacterSet nested = empty_set(scanner);
    bool complement;
    return read_class(scanner, &nested, &complement) && add_set(set, &nested, complement);
}

/* Reads up to the ], which it leaves. Each operand of && but the last becomes a look-ahead. */
static bool read_members(PatternScanner *scanner, CharacterSet *set) {
    Buffer conditions = {scanner->arena};
    CharacterSet operand = empty_set(scanner);
    for (bool first = true; first || pattern_peek(scanner) != ']'; first = false) {
        if (accept_intersection(scanner)) {
            int32_t after = pattern_peek(scanner);
            TRY((after != ']' && after != '&') ||
                pattern_unsupported(scanner, "&& before ] or &; write \\& for the character"));
            TRY(first ||
                (buffer_add_string(&conditions, "(?=") && write_set(&conditions, &operand, false) &&
                 buffer_add_byte(&conditions, ')')));
            operand.members.count = operand.alternatives.count = 0;
        } else if (pattern_accept(scanner, '[')) {
            TRY(add_nested_class(scanner, &operand));
        } else {
            TRY(read_range(scanner, &operand));
        }
    }
    if (!conditions.count) {
        *set = operand;
        return true;
    }
    return buffer_add_string(&set->alternatives, "|(?:") &&
           buffer_add_text(&set->alternatives, buffer_text(&conditions)) &&
           write_set(&set->alternatives, &operand, false) &&
           buffer_add_byte(&set->alternatives, ')');
}

/* After the [. The set must be empty. */
static bool read_class(PatternScanner *scanner, CharacterSet *set, bool *complement) {
    *complement = *scanner->next == '^';
    scanner->next += *complement;
    TRY(pattern_descend(scanner) && read_members(scanner, set));
    scanner->depth--;
    scanner->next++;
    return true;
}

bool pattern_translate_character(PatternScanner *scanner, Buffer *out) {
    CharacterSet set = empty_set(scanner);
    bool complement = false;
    int32_t character = NO_CHARACTER;
    TRY(pattern_accept(scanner, '[') ? read_class(scanner, &set, &complement)
                                     : read_member(scanner, &set, &character));
    TRY(character == NO_CHARACTER || add_character(scanner, &set, character));
    return write_set(out, &set, complement);
}
