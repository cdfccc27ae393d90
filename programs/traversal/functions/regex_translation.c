/* A recursive descent over Java's grammar. The translation has groups of its own, so all go by
 * name: Java's group 1 is g1. */
#include "programs/traversal/functions/regex_translation.h"

#include "programs/traversal/functions/regex_classes.h"
#include "programs/traversal/functions/regex_sets.h"

#include <ctype.h>

enum {
    MOST_REPEATS = 65535, /* PCRE2's limit. */
    UNBOUNDED = MOST_REPEATS + 1,
    MOST_LOOKBEHIND_LENGTHS = 256,
};

/* With \n and \r, these end a line. */
#define WIDE_TERMINATORS "\\x{85}\\x{2028}\\x{2029}"
#define TERMINATOR "(?:\\r\\n|(?<!\\r)\\n|[\\r" WIDE_TERMINATORS "])"

/* How many characters a part of a pattern matches. */
typedef struct MatchLength {
    int64_t least, most; /* At most UNBOUNDED. */
    bool has_choices;    /* It has alternatives, or a quantifier with a range. */
} MatchLength;

typedef struct CapturingGroup {
    Text name;
    bool referred_to;
    bool in_subroutine; /* PCRE2 forgets what a subroutine captured. */
} CapturingGroup;

typedef struct PatternTranslator {
    PatternScanner scanner;
    Buffer out;
    VECTOR(CapturingGroup) groups;
    unsigned early_references; /* A bit for each of \1 to \9 that came before its group. */
    unsigned subroutines;
    bool has_callouts;
} PatternTranslator;

static bool translate_alternatives(PatternTranslator *translator, MatchLength *length);

static int64_t bounded(int64_t count) {
    return SMALLER(count, UNBOUNDED);
}

static bool emit(PatternTranslator *translator, const char *text) {
    return buffer_add_string(&translator->out, text);
}

static bool emit_at(PatternTranslator *translator, size_t offset, const char *text) {
    Buffer *out = &translator->out;
    Text inserted = text_of(text);
    size_t moved = out->count - offset;
    TRY(buffer_add_text(out, inserted));
    memmove(out->items + offset + inserted.length, out->items + offset, moved);
    memcpy(out->items + offset, inserted.data, inserted.length);
    return true;
}

static bool has_flag(const PatternTranslator *translator, PatternFlag flag) {
    return translator->scanner.flags & flag;
}

static const char *line_start(const PatternTranslator *translator) {
    if (!has_flag(translator, PATTERN_MULTILINE)) {
        return "\\A";
    }
    return has_flag(translator, PATTERN_UNIX_LINES) ? "(?<![^\\n])(?!\\z)"
                                                    : "(?<![^\\n\\r" WIDE_TERMINATORS
                                                      "])(?!\\z|(?<=\\r)\\n)";
}

static const char *line_end(const PatternTranslator *translator, bool multiline) {
    if (has_flag(translator, PATTERN_UNIX_LINES)) {
        return multiline ? "(?=\\n|\\z)" : "(?=\\n?\\z)";
    }
    return multiline ? "(?=\\z|" TERMINATOR ")" : "(?=\\z|" TERMINATOR "\\z)";
}

static const char *dot(const PatternTranslator *translator) {
    if (has_flag(translator, PATTERN_DOT_ALL)) {
        return ANY_CHARACTER;
    }
    return has_flag(translator, PATTERN_UNIX_LINES) ? "[^\\n]" : "[^\\n\\r" WIDE_TERMINATORS "]";
}

static bool translate_boundary(PatternTranslator *translator, bool wanted) {
    PatternScanner *scanner = &translator->scanner;
    if (pattern_peek(scanner) == '{' && scanner->next[1] == 'g') {
        return pattern_unsupported(scanner, "\\b{g}; \\X matches a whole grapheme");
    }
    NamedSet word;
    if (has_flag(translator, PATTERN_UNICODE_CLASSES) && regex_escape_set('w', true, &word)) {
        return buffer_format(&translator->out, "(?%c(?<=[%s])(?![%s])|(?<![%s])[%s])",
                             wanted ? '=' : '!', word.members, word.members, word.members,
                             word.members);
    }
    translator->has_callouts = true;
    return buffer_format(&translator->out, "(?C{%c})",
                         wanted ? CALLOUT_WORD_BOUNDARY : CALLOUT_NO_WORD_BOUNDARY);
}

/* After the <. */
static bool read_group_name(PatternScanner *scanner, Text *name) {
    Buffer letters = {scanner->arena};
    do {
        int32_t character = pattern_take(scanner);
        TRY((character > 0 && character <= 'z' &&
             (letters.count ? isalnum(character) : isalpha(character))) ||
            pattern_invalid(scanner, "a group's name is a letter, then letters and digits, in <>"));
        TRY(buffer_add_byte(&letters, character));
    } while (!pattern_accept(scanner, '>'));
    *name = buffer_text(&letters);
    return true;
}

/* The number of a named group, counted from 1; 0 if there is none. */
static size_t group_number(const PatternTranslator *translator, Text name) {
    size_t number = translator->groups.count;
    while (number && !text_equal(translator->groups.items[number - 1].name, name)) {
        number--;
    }
    return number;
}

static bool emit_reference(PatternTranslator *translator, size_t number) {
    if (number <= translator->groups.count) {
        translator->groups.items[number - 1].referred_to = true;
    } else {
        translator->early_references |= 1U << number;
    }
    if (!has_flag(translator, PATTERN_ANY_CASE)) {
        return buffer_format(&translator->out, "\\k<g%zu>", number);
    }
    TRY(buffer_format(&translator->out, "(?i:\\k<g%zu>)", number));
    if (has_flag(translator, PATTERN_UNICODE_CASE)) {
        return true;
    }
    translator->has_callouts = true;
    return buffer_format(&translator->out, "(?C{%cg%zu})", CALLOUT_ASCII_CASE, number);
}

/* A further digit belongs to the reference only if there are that many groups so far. */
static bool translate_numbered_reference(PatternTranslator *translator, size_t number) {
    PatternScanner *scanner = &translator->scanner;
    for (int digit; (digit = pattern_take_digit(scanner, 10)) >= 0;) {
        if (number * 10 + (size_t)digit > translator->groups.count) {
            scanner->next--;
            break;
        }
        number = number * 10 + (size_t)digit;
    }
    return emit_reference(translator, number);
}

static bool translate_named_reference(PatternTranslator *translator) {
    PatternScanner *scanner = &translator->scanner;
    Text name;
    TRY(pattern_accept(scanner, '<') || pattern_invalid(scanner, "\\k takes a name in <>"));
    TRY(read_group_name(scanner, &name));
    size_t number = group_number(translator, name);
    TRY(number ||
        pattern_invalid(scanner, "no group named %.*s comes before the \\k", TEXT_ARGUMENTS(name)));
    return emit_reference(translator, number);
}

/* After a backslash and a letter or digit that do not stand for one character. */
static bool translate_escape(PatternTranslator *translator, int letter, MatchLength *length) {
    switch (letter) {
    case 'A':
    case 'G':
        return emit(translator, "\\A");
    case 'z':
        return emit(translator, "\\z");
    case 'Z':
        return emit(translator, line_end(translator, false));
    case 'b':
    case 'B':
        return translate_boundary(translator, letter == 'b');
    case 'R':
        *length = (MatchLength){1, 2};
        return emit(translator, "(?:\\r\\n|\\v)");
    case 'X':
        *length = (MatchLength){1, UNBOUNDED};
        return emit(translator, "\\X");
    case 'k':
        length->most = UNBOUNDED;
        return translate_named_reference(translator);
    default:
        length->most = UNBOUNDED;
        return translate_numbered_reference(translator, (size_t)(letter - '0'));
    }
}

/* Translates the body of a group, and takes its ). */
static bool translate_body(PatternTranslator *translator, MatchLength *length) {
    PatternScanner *scanner = &translator->scanner;
    TRY(pattern_descend(scanner) && translate_alternatives(translator, length));
    scanner->depth--;
    return pattern_accept(scanner, ')') || pattern_invalid(scanner, "a ( has no )");
}

static bool translate_enclosed(PatternTranslator *translator, const char *opening,
                               MatchLength *length) {
    return emit(translator, opening) && translate_body(translator, length) && emit(translator, ")");
}

static bool translate_capture(PatternTranslator *translator, Text name, MatchLength *length) {
    TRY(VECTOR_PUSH(translator->scanner.arena, &translator->groups, ((CapturingGroup){name})));
    return buffer_format(&translator->out, "(?<g%zu>", translator->groups.count) &&
           translate_enclosed(translator, "", length);
}

/* PCRE2 looks behind only by a fixed length. A body of several lengths becomes a subroutine, which
 * is tried from each of them and must end at an empty group that marks the present position. */
static bool translate_lookbehind(PatternTranslator *translator, const char *opening) {
    PatternScanner *scanner = &translator->scanner;
    size_t start = translator->out.count;
    size_t first_group = translator->groups.count;
    MatchLength length;
    TRY(translate_body(translator, &length));
    if (length.least == length.most) {
        return emit_at(translator, start, opening) && emit(translator, ")");
    }
    TRY((length.most < UNBOUNDED && length.most - length.least < MOST_LOOKBEHIND_LENGTHS) ||
        pattern_unsupported(scanner,
                            "a look-behind whose length varies by more than %d; bound its "
                            "repeats, as in {1,20}",
                            MOST_LOOKBEHIND_LENGTHS - 1));
    for (size_t i = first_group; i < translator->groups.count; i++) {
        translator->groups.items[i].in_subroutine = true;
    }

    unsigned number = translator->subroutines++;
    const char *definition = arena_format(scanner->arena, "(?(DEFINE)(?<s%u>(?:", number);
    translator->has_callouts = true;
    TRY(definition && emit_at(translator, start, definition));
    TRY(buffer_format(&translator->out, ")(?C{%cp%u})))(?<p%u>)%s", CALLOUT_AT_GROUP, number,
                      number, opening));
    for (int64_t back = length.least; back <= length.most; back++) {
        TRY(buffer_format(&translator->out, "(?=(?&s%u))" ANY_CHARACTER "{%d}%c", number, (int)back,
                          back < length.most ? '|' : ')'));
    }
    return true;
}

/* After "(?". */
static bool read_flags(PatternScanner *scanner) {
    static const char letters[] = "idmsuxU"; /* In the order of PatternFlag. */
    bool clearing = false;
    for (;; scanner->next++) {
        int32_t character = pattern_peek(scanner);
        const char *letter = character > 0 && character <= 'z' ? strchr(letters, character) : NULL;
        if (letter) {
            unsigned flags = 1U << (letter - letters) | (*letter == 'U' ? PATTERN_UNICODE_CASE : 0);
            scanner->flags = clearing ? scanner->flags & ~flags : scanner->flags | flags;
        } else if (character == '-' && !clearing) {
            clearing = true;
        } else if (character == 'c') {
            return pattern_unsupported(scanner, "the flag c, for canonical equivalence");
        } else {
            return character == ':' || character == ')' ||
                   pattern_invalid(scanner, "after (? comes one of : = ! > <= <! <name>, or some "
                                            "of the flags idmsuxU");
        }
    }
}

/* After the (. Flags that stand alone, as in (?i), are no group and hold for what follows. */
static bool translate_group(PatternTranslator *translator, MatchLength *length, bool *only_flags) {
    PatternScanner *scanner = &translator->scanner;
    MatchLength unused;
    if (!pattern_accept(scanner, '?')) {
        return translate_capture(translator, (Text){0}, length);
    }
    if (pattern_accept(scanner, '=')) {
        return translate_enclosed(translator, "(?=", &unused);
    }
    if (pattern_accept(scanner, '!')) {
        return translate_enclosed(translator, "(?!", &unused);
    }
    if (pattern_accept(scanner, '>')) {
        return translate_enclosed(translator, "(?>", length);
    }
    if (!pattern_accept(scanner, '<')) {
        TRY(read_flags(scanner));
        *only_flags = pattern_take(scanner) == ')';
        return *only_flags || translate_enclosed(translator, "(?:", length);
    }
    if (pattern_accept(scanner, '=')) {
        return translate_lookbehind(translator, "(?<=");
    }
    if (pattern_accept(scanner, '!')) {
        return translate_lookbehind(translator, "(?<!");
    }
    Text name;
    TRY(read_group_name(scanner, &name));
    TRY(!group_number(translator, name) ||
        pattern_invalid(scanner, "two groups are named %.*s", TEXT_ARGUMENTS(name)));
    return translate_capture(translator, name, length);
}

/* Reads a number in braces; `*count` is -1 if no digit comes. */
static bool read_count(PatternScanner *scanner, int64_t *count) {
    *count = pattern_take_digit(scanner, 10);
    for (int digit; (digit = pattern_take_digit(scanner, 10)) >= 0;) {
        *count = *count * 10 + digit;
        TRY(*count <= MOST_REPEATS ||
            pattern_unsupported(scanner, "a count above %d in {}", MOST_REPEATS));
    }
    return true;
}

/* After the {. */
static bool read_counts(PatternScanner *scanner, int64_t *least, int64_t *most) {
    TRY(read_count(scanner, least));
    *most = *least;
    TRY(!pattern_accept(scanner, ',') || read_count(scanner, most));
    *most = *most < 0 ? UNBOUNDED : *most;
    return (*least >= 0 && *least <= *most && pattern_accept(scanner, '}')) ||
           pattern_invalid(scanner, "a { begins {n}, {n,} or {least,most}; write \\{ for the "
                                    "character");
}

/* Applies the quantifier that comes next, if one does, to the output from `start` on. `bare` says
 * that this output is a single item, which needs no group around it. PCRE2 repeats such an item
 * much faster. */
static bool translate_quantifier(PatternTranslator *translator, size_t start, bool bare, bool group,
                                 MatchLength *length) {
    PatternScanner *scanner = &translator->scanner;
    int32_t sign = pattern_peek(scanner);
    if (sign != '?' && sign != '*' && sign != '+' && sign != '{') {
        return true;
    }
    scanner->next++;
    int64_t least = sign == '+';
    int64_t most = sign == '?' ? 1 : UNBOUNDED;
    TRY(sign != '{' || read_counts(scanner, &least, &most));
    const char *manner = pattern_accept(scanner, '?')   ? "?"
                         : pattern_accept(scanner, '+') ? "+"
                                                        : "";

    /* Java does not backtrack into a repetition of what has no choices, such as \R, nor into one
     * that is possessive. An optional group is no repetition. */
    bool optional_group = group && least == 0 && most == 1;
    bool atomic = *manner == '+' || (!length->has_choices && !optional_group);
    TRY(bare || (emit_at(translator, start, atomic ? "(?>" : "(?:") && emit(translator, ")")));
    *length = (MatchLength){bounded(length->least * least), bounded(length->most * most),
                            length->has_choices || least != most};
    if (most == UNBOUNDED) {
        return buffer_format(&translator->out, "{%d,}%s", (int)least, manner);
    }
    return buffer_format(&translator->out, "{%d,%d}%s", (int)least, (int)most, manner);
}

/* An atom and its quantifier. */
static bool translate_piece(PatternTranslator *translator, MatchLength *length) {
    PatternScanner *scanner = &translator->scanner;
    size_t start = translator->out.count;
    int32_t character = pattern_peek(scanner);
    int32_t letter = character == '\\' ? scanner->next[1] : 0;
    bool bare = false;
    *length = (MatchLength){0};
    if (pattern_accept(scanner, '(')) {
        unsigned outer_flags = scanner->flags;
        bool only_flags = false;
        TRY(translate_group(translator, length, &only_flags));
        if (only_flags) {
            return true;
        }
        scanner->flags = outer_flags;
    } else if (pattern_accept(scanner, '^')) {
        TRY(emit(translator, line_start(translator)));
    } else if (pattern_accept(scanner, '$')) {
        TRY(emit(translator, line_end(translator, has_flag(translator, PATTERN_MULTILINE))));
    } else if (letter > 0 && letter <= 'z' && strchr("123456789ABGRXZbkz", letter)) {
        scanner->next += 2;
        TRY(translate_escape(translator, letter, length));
    } else if (character == '?' || character == '*' || character == '+') {
        return pattern_invalid(scanner, "a %c follows nothing that it could repeat", character);
    } else if (character != '{') { /* Java lets a count repeat nothing, as in a{2}{3}. */
        *length = (MatchLength){1, 1};
        bare = true;
        TRY(pattern_accept(scanner, '.') ? emit(translator, dot(translator))
                                         : pattern_translate_character(scanner, &translator->out));
    }
    return translate_quantifier(translator, start, bare, character == '(', length);
}

static bool translate_sequence(PatternTranslator *translator, MatchLength *length) {
    *length = (MatchLength){0};
    for (;;) {
        int32_t character = pattern_peek(&translator->scanner);
        if (character == PATTERN_END || character == '|' || character == ')') {
            return true;
        }
        MatchLength piece;
        TRY(translate_piece(translator, &piece));
        *length =
            (MatchLength){bounded(length->least + piece.least), bounded(length->most + piece.most),
                          length->has_choices || piece.has_choices};
    }
}

static bool translate_alternatives(PatternTranslator *translator, MatchLength *length) {
    TRY(translate_sequence(translator, length));
    while (pattern_accept(&translator->scanner, '|')) {
        MatchLength other;
        TRY(emit(translator, "|") && translate_sequence(translator, &other));
        length->least = SMALLER(length->least, other.least);
        length->most = LARGER(length->most, other.most);
        length->has_choices = true;
    }
    return true;
}

/* In Java a reference to a group that does not exist fails to match, like one to an unset group. */
static bool check_references(PatternTranslator *translator) {
    size_t count = translator->groups.count;
    for (size_t number = 1; number <= count || number <= 9; number++) {
        bool early = number <= 9 && translator->early_references >> number & 1;
        if (number > count) {
            TRY(!early || buffer_format(&translator->out, "(?(DEFINE)(?<g%zu>))", number));
            continue;
        }
        const CapturingGroup *group = &translator->groups.items[number - 1];
        TRY(!group->in_subroutine || !(early || group->referred_to) ||
            pattern_unsupported(&translator->scanner,
                                "a back reference into a look-behind whose length varies"));
    }
    return true;
}

bool regex_translate(Arena *arena, const Syntax *syntax, Text pattern,
                     RegexTranslation *translation) {
    PatternTranslator translator = {.out = {arena}};
    MatchLength length;
    TRY(pattern_open(arena, syntax, pattern, &translator.scanner));
    TRY(translate_alternatives(&translator, &length));
    TRY(pattern_peek(&translator.scanner) == PATTERN_END ||
        pattern_invalid(&translator.scanner, "a ) has no ("));
    TRY(check_references(&translator));
    *translation = (RegexTranslation){buffer_text(&translator.out), translator.has_callouts};
    return true;
}
