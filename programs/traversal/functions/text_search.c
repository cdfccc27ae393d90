#include "programs/traversal/functions/text_search.h"

#include "base/hash_table.h"
#include "programs/traversal/functions/regex.h"
#include "programs/traversal/functions/unicode.h"

#include <utf8proc.h>

enum {
    SHORT_TEXT = 1024, /* Bytes of ASCII that are put in lower case without an allocation. */
    FEW_WORDS = 64,
};

struct TextSearch {
    Arena *arena;
    TextSearchKind kind;
    bool by_word;
    Text term;
    const Regex *regex;
    int edits;        /* How many edits a fuzzy match may take. */
    Dictionary words; /* The distinct words of the term. */
    Indexes phrase;   /* The numbers of those words, in the term's order. */
    /* The failure function of Knuth, Morris and Pratt's search: for each prefix of the phrase, the
     * length of the longest shorter prefix that it ends with. */
    uint32_t *borders;
};

/* As Java's trim(). */
static Text trim(Text text) {
    while (text.length && (uint8_t)text.data[text.length - 1] <= ' ') {
        text.length--;
    }
    while (text.length && (uint8_t)text.data[0] <= ' ') {
        text = text_from(text, 1);
    }
    return text;
}

static int32_t take_character(Text *text) {
    int32_t character = (uint8_t)text->data[0];
    ssize_t size = character < 0x80 ? 1
                                    : utf8proc_iterate((const uint8_t *)text->data,
                                                       (ssize_t)text->length, &character);
    *text = text_from(*text, (size_t)LARGER(size, 1));
    return character;
}

static bool is_in_word(int32_t character) {
    return character < 0x80
               ? (character >= 'a' && character <= 'z') || (character >= '0' && character <= '9')
               : character <= 0xFFFF && unicode_is_letter_or_digit(character);
}

/* Takes the next word off a text in lower case. False if there is none. */
static bool take_word(Text *text, Text *word) {
    for (size_t characters = 0; characters < 2;) {
        TRY(text->length);
        *word = (Text){text->data};
        for (characters = 0; text->length && is_in_word(take_character(text)); characters++) {
            word->length = (size_t)(text->data - word->data);
        }
    }
    return true;
}

/* Reads a text as UTF-16. */
typedef struct Units {
    Text rest;
    int32_t low; /* The second half of a surrogate pair, if that comes next. */
} Units;

/* The next UTF-16 unit, or -1 at the end. */
static int32_t take_unit(Units *units) {
    int32_t unit = units->low ? units->low : units->rest.length ? take_character(&units->rest) : -1;
    units->low = unit > 0xFFFF ? 0xDC00 + (unit & 0x3FF) : 0;
    return unit > 0xFFFF ? 0xD800 + ((unit - 0x10000) >> 10) : unit;
}

/* Whether Levenshtein's distance is at most `edits`. With at most two, trying each edit at the
 * first difference takes linear time. */
static bool is_near(Units a, Units b, int edits) {
    for (;;) {
        Units a_after = a;
        Units b_after = b;
        int32_t a_unit = take_unit(&a_after);
        if (a_unit != take_unit(&b_after)) {
            return edits > 0 && (is_near(a_after, b_after, edits - 1) ||
                                 is_near(a_after, b, edits - 1) || is_near(a, b_after, edits - 1));
        }
        if (a_unit < 0) {
            return true;
        }
        a = a_after;
        b = b_after;
    }
}

static bool test_whole(const TextSearch *search, Text text, bool *found) {
    if (search->kind == TEXT_REGEX) {
        return regex_search(search->regex, text, found);
    }
    *found = search->kind == TEXT_PREFIX
                 ? text_starts_with(text, search->term)
                 : is_near((Units){trim(text)}, (Units){search->term}, search->edits);
    return true;
}

/* How many words of the phrase match after `word`, if `seen` of them matched before it. */
static uint32_t extend_phrase(const TextSearch *search, uint32_t seen, uint32_t word) {
    while (seen && search->phrase.items[seen] != word) {
        seen = search->borders[seen];
    }
    return seen + (search->phrase.items[seen] == word);
}

/* `marks` has room for each word of the term, and is clear. */
static bool test_words(const TextSearch *search, Text text, bool *marks, bool *found) {
    uint32_t seen = 0;
    for (Text word; !*found && take_word(&text, &word);) {
        uint32_t index = dictionary_find(&search->words, word);
        if (search->kind == TEXT_PHRASE) {
            seen = extend_phrase(search, seen, index);
            *found = seen == search->phrase.count;
        } else if (search->kind != TEXT_WORDS) {
            TRY(test_whole(search, word, found));
        } else if (index != NOT_FOUND && !marks[index]) {
            marks[index] = true;
            *found = ++seen == search->words.keys.count;
        }
    }
    return true;
}

/* Copies a text in lower case. False if it is not ASCII, and the copy is then of no use. */
static bool lower_ascii(Text text, char *lower) {
    uint8_t bits = 0;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        lower[i] = (char)(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
        bits |= (uint8_t)byte;
    }
    return bits < 0x80;
}

bool text_search_test(const TextSearch *search, Text text, bool *found) {
    char letters[SHORT_TEXT];
    *found = false;
    if (!search->by_word) {
        return test_whole(search, text, found);
    }
    if (search->kind >= TEXT_WORDS && !search->phrase.count) {
        return true;
    }
    if (text.length <= SHORT_TEXT && search->words.keys.count <= FEW_WORDS &&
        lower_ascii(text, letters)) {
        return test_words(search, (Text){letters, text.length}, (bool[FEW_WORDS]){0}, found);
    }

    Buffer lower = {arena_child(search->arena)};
    bool *marks;
    TRY(lower.arena && ALLOCATE_ZEROED(lower.arena, marks, search->words.keys.count) &&
        unicode_add_lower(&lower, text) && test_words(search, buffer_text(&lower), marks, found));
    arena_close(lower.arena);
    return true;
}

static bool index_words(TextSearch *search) {
    Text rest = search->term;
    for (Text word; take_word(&rest, &word);) {
        uint32_t index;
        TRY(dictionary_intern(&search->words, word, &index) &&
            VECTOR_PUSH(search->arena, &search->phrase, index));
    }
    TRY(ALLOCATE_ZEROED(search->arena, search->borders, search->phrase.count + 1));
    for (size_t length = 1; length < search->phrase.count; length++) {
        search->borders[length + 1] =
            extend_phrase(search, search->borders[length], search->phrase.items[length]);
    }
    return true;
}

bool text_search_open(Arena *arena, const Syntax *syntax, TextSearchKind kind, bool by_word,
                      Text term, const TextSearch **search) {
    TextSearch *opened;
    Buffer lower = {arena};
    TRY(kind == TEXT_PREFIX || unicode_leading_space(term) < term.length ||
        syntax_fail(arena_context(arena), syntax, ERROR_INVALID,
                    "the text to search for is blank"));
    TRY((*search = ALLOCATE(arena, opened, 1)) && (!by_word || unicode_add_lower(&lower, term)));
    *opened = (TextSearch){arena, kind, by_word, trim(by_word ? buffer_text(&lower) : term),
                           .words = {{arena}}};

    size_t length = 0;
    for (Units units = {opened->term}; take_unit(&units) >= 0;) {
        length++;
    }
    opened->edits = length < 3 ? 0 : length < 6 ? 1 : 2;
    return kind == TEXT_REGEX ? regex_compile_whole(arena, syntax, term, &opened->regex)
                              : kind < TEXT_WORDS || index_words(opened);
}
