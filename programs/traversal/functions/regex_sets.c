#include "programs/traversal/functions/regex_sets.h"

#include <ctype.h>

#define BEYOND "-\\x{10ffff}"
#define CASED "\\p{Lowercase}\\p{Uppercase}\\p{Lt}"
#define CASED_LETTER "\\p{Lu}\\p{Ll}\\p{Lt}"
#define HEX_DIGIT "\\p{Nd}\\p{Hex_Digit}"
#define IGNORABLE "\\x00-\\x08\\x0e-\\x1b\\x7f-\\x9f\\p{Cf}"
#define JAVA_START "\\p{L}\\p{Nl}\\p{Sc}\\p{Pc}"
#define SPACE "\\p{White_Space}"
#define WORD "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\p{Join_Control}"

typedef struct SetRow {
    const char *name;
    const char *members;
    const char *any_case; /* The members under the flag i, if they differ. */
    bool complement;
} SetRow;

/* Java knows these by their exact names. */
static const SetRow properties[] = {
    {"Lu", "\\p{Lu}", CASED_LETTER},
    {"Ll", "\\p{Ll}", CASED_LETTER},
    {"Lt", "\\p{Lt}", CASED_LETTER},
#define CATEGORY(name) \
    { #name, "\\p{" #name "}" }
    // clang-format off
    CATEGORY(L), CATEGORY(Lm), CATEGORY(Lo),
    CATEGORY(M), CATEGORY(Mn), CATEGORY(Me), CATEGORY(Mc),
    CATEGORY(N), CATEGORY(Nd), CATEGORY(Nl), CATEGORY(No),
    CATEGORY(Z), CATEGORY(Zs), CATEGORY(Zl), CATEGORY(Zp),
    CATEGORY(C), CATEGORY(Cc), CATEGORY(Cf), CATEGORY(Co), CATEGORY(Cs), CATEGORY(Cn),
    CATEGORY(P), CATEGORY(Pd), CATEGORY(Ps), CATEGORY(Pe), CATEGORY(Pc), CATEGORY(Po),
    CATEGORY(Pi), CATEGORY(Pf),
    CATEGORY(S), CATEGORY(Sm), CATEGORY(Sc), CATEGORY(Sk), CATEGORY(So),
    // clang-format on
    {"LC", CASED_LETTER},
    {"LD", "\\p{L}\\p{Nd}"},
    {"L1", "\\x00-\\xff"},
    {"all", "\\x00" BEYOND},
    {"ASCII", "\\x00-\\x7f"},
    {"Alnum", "0-9A-Za-z"},
    {"Alpha", "A-Za-z"},
    {"Blank", "\\t\\x20"},
    {"Cntrl", "\\x00-\\x1f\\x7f"},
    {"Digit", "0-9"},
    {"Graph", "\\x21-\\x7e"},
    {"Lower", "a-z", "A-Za-z"},
    {"Print", "\\x20-\\x7e"},
    {"Punct", "\\x21-\\x2f\\x3a-\\x40\\x5b-\\x60\\x7b-\\x7e"},
    {"Space", "\\t-\\r\\x20"},
    {"Upper", "A-Z", "A-Za-z"},
    {"XDigit", "0-9A-Fa-f"},
    {"javaAlphabetic", "\\p{Alphabetic}"},
    {"javaDefined", "\\P{Cn}"},
    {"javaDigit", "\\p{Nd}"},
    {"javaIdentifierIgnorable", IGNORABLE},
    {"javaIdeographic", "\\p{Ideographic}"},
    {"javaISOControl", "\\p{Cc}"},
    {"javaJavaIdentifierPart", JAVA_START "\\p{Nd}\\p{Mc}\\p{Mn}" IGNORABLE},
    {"javaJavaIdentifierStart", JAVA_START},
    {"javaLetter", "\\p{L}"},
    {"javaLetterOrDigit", "\\p{L}\\p{Nd}"},
    {"javaLowerCase", "\\p{Lowercase}", CASED},
    {"javaSpaceChar", "\\p{Z}"},
    {"javaTitleCase", "\\p{Lt}", CASED},
    {"javaUnicodeIdentifierPart", "\\p{ID_Continue}\\x{2e2f}" IGNORABLE},
    {"javaUnicodeIdentifierStart", "\\p{ID_Start}\\x{2e2f}"},
    {"javaUpperCase", "\\p{Uppercase}", CASED},
    {"javaWhitespace", "\\t-\\r\\x1c-\\x20\\x{1680}\\x{2000}-\\x{2006}\\x{2008}-\\x{200a}"
                       "\\x{2028}\\x{2029}\\x{205f}\\x{3000}"},
    {NULL},
};

/* The POSIX classes after "Is" or under the flag U. The case of their names is ignored. */
static const SetRow unicode_posix_classes[] = {
    {"Alnum", "\\p{Alphabetic}\\p{Nd}"},
    {"Alpha", "\\p{Alphabetic}"},
    {"Blank", "\\t\\p{Zs}"},
    {"Cntrl", "\\p{Cc}"},
    {"Digit", "\\p{Nd}"},
    {"Graph", "\\p{Z}\\p{Cc}\\p{Cn}", .complement = true},
    {"Lower", "\\p{Lowercase}", CASED},
    {"Print", "\\p{Zl}\\p{Zp}\\p{Cc}\\p{Cn}", .complement = true},
    {"Punct", "\\p{P}"},
    {"Space", SPACE},
    {"Upper", "\\p{Uppercase}", CASED},
    {"XDigit", HEX_DIGIT},
    {NULL},
};

/* The binary properties after "Is". The case of their names is ignored. */
static const SetRow binary_properties[] = {
    {"Alphabetic", "\\p{Alphabetic}"},
    {"Assigned", "\\P{Cn}"},
    {"Control", "\\p{Cc}"},
    {"Hex_Digit", HEX_DIGIT},
    {"HexDigit", HEX_DIGIT},
    {"Ideographic", "\\p{Ideographic}"},
    {"Join_Control", "\\p{Join_Control}"},
    {"JoinControl", "\\p{Join_Control}"},
    {"Letter", "\\p{L}"},
    {"Lowercase", "\\p{Lowercase}", CASED},
    {"Noncharacter_Code_Point", "\\p{Noncharacter_Code_Point}"},
    {"NoncharacterCodePoint", "\\p{Noncharacter_Code_Point}"},
    {"Punctuation", "\\p{P}"},
    {"Titlecase", "\\p{Lt}", CASED},
    {"Uppercase", "\\p{Uppercase}", CASED},
    {"White_Space", SPACE},
    {"WhiteSpace", SPACE},
    {"Word", WORD},
    {NULL},
};

static bool find_set(const SetRow *rows, bool (*is)(Text, const char *), Text name, bool any_case,
                     NamedSet *set) {
    for (const SetRow *row = rows; row->name; row++) {
        if (is(name, row->name)) {
            *set = (NamedSet){any_case && row->any_case ? row->any_case : row->members,
                              row->complement};
            return true;
        }
    }
    return false;
}

bool regex_property_set(Text name, bool unicode, bool any_case, NamedSet *set) {
    if (text_starts_with(name, text_of("Is"))) {
        name = text_from(name, 2);
        unicode = true;
        if (find_set(binary_properties, text_is_any_case, name, any_case, set)) {
            return true;
        }
    }
    return (unicode && find_set(unicode_posix_classes, text_is_any_case, name, any_case, set)) ||
           find_set(properties, text_is, name, any_case, set);
}

bool regex_escape_set(int32_t letter, bool unicode, NamedSet *set) {
    /* The complements are spelt out, so that a class such as [\s\S] stays one class of PCRE2. */
    static const struct {
        char letter;
        const char *members, *others, *unicode;
    } escapes[] = {
        {'d', "0-9", "\\x00-\\x2f\\x3a" BEYOND, "\\p{Nd}"},
        {'h', "\\h", "\\H"},
        {'s', "\\t-\\r\\x20", "\\x00-\\x08\\x0e-\\x1f\\x21" BEYOND, SPACE},
        {'v', "\\v", "\\V"},
        {'w', "0-9A-Z_a-z", "\\x00-\\x2f\\x3a-\\x40\\x5b-\\x5e\\x60\\x7b" BEYOND, WORD},
    };
    for (size_t i = 0; i < LENGTH(escapes); i++) {
        bool capital = letter == toupper(escapes[i].letter);
        if (capital || letter == escapes[i].letter) {
            *set = unicode && escapes[i].unicode
                       ? (NamedSet){escapes[i].unicode, capital}
                       : (NamedSet){capital ? escapes[i].others : escapes[i].members};
            return true;
        }
    }
    return false;
}
