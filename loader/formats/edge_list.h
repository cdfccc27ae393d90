/* What other formats need to know about edge lists. Everything here is local. */
#pragma once

#include "base/text.h"

/* The separators of a list, in order of preference where a line has several. */
#define LIST_SEPARATORS "\t;,| "

/* Takes a word: the text up to any of LIST_SEPARATORS. `*parting` gets the separators after it. */
Text line_take_word(Text *line, Text *parting);

/* How many such words the line has. It stores the first `most`, and empty text for any it lacks. */
size_t line_words(Text line, Text *words, size_t most);

/* Whether the word, which may be quoted, is an integer of any size. */
bool word_is_integer(Text word);

/* Whether the line begins with two integers, parted as an edge list would part them. */
bool line_is_integer_pair(Text line);
