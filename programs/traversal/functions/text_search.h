/* JanusGraph's searches in text, as it evaluates them without an index. Everything here is local.
 *
 * A word is two or more letters or digits, in lower case. As in Java, lengths count UTF-16's units,
 * and a character that takes two is no letter. */
#pragma once

#include "base/syntax.h"

typedef enum TextSearchKind {
    TEXT_PREFIX,
    TEXT_REGEX,  /* The pattern matches all of the text. */
    TEXT_FUZZY,  /* At most 1 edit from a term of 3 to 5 characters, and 2 from a longer one. */
    TEXT_WORDS,  /* The text has all words of the term. */
    TEXT_PHRASE, /* The text has the term's words in succession. */
} TextSearchKind;

typedef struct TextSearch TextSearch;

/* With `by_word`, a prefix, regex or fuzzy search is tried on each word. The search lasts as long
 * as the arena, and its errors point at `syntax`. */
MUST_CHECK bool text_search_open(Arena *arena, const Syntax *syntax, TextSearchKind kind,
                                 bool by_word, Text term, const TextSearch **search);

/* From any thread. */
MUST_CHECK bool text_search_test(const TextSearch *search, Text text, bool *found);
