/* Where the lines and records of text end. A line ends with LF, CRLF or a lone CR. A record ends
 * with a line that ends outside quotes. Everything here is local. */
#pragma once

#include "base/text.h"

static inline bool is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

/* The length of the line end that `text` begins with, if any. */
static inline size_t line_end_length(Text text) {
    if (!text.length || !is_line_end(text.data[0])) {
        return 0;
    }
    return text.data[0] == '\r' && text.length > 1 && text.data[1] == '\n' ? 2 : 1;
}

/* Takes the first line off `*text`, and returns it without its end. */
Text lines_take(Text *text);

/* How many lines end within the first `size` bytes. The byte after them tells about a last CR. */
uint64_t lines_count(Text text, size_t size);

/* The state of a scan for quotes. A quote opens a quoted cell only if nothing but spaces precede it
 * in its cell, so 5" is plain text. A doubled quote closes the cell and opens it again. */
typedef enum Quoting {
    QUOTING_MAY_OPEN,
    QUOTING_BARE,
    QUOTING_INSIDE,
    QUOTING_BARE_ESCAPED, /* These two follow an escape. */
    QUOTING_INSIDE_ESCAPED,
    QUOTINGS,
} Quoting;

typedef struct Delimiters {
    char separator; /* Of cells. A space stands for tabs too; 0 says that quotes mean nothing. */
    char escape;    /* If not 0, the byte after it is plain text, unless that ends a line. */
    /* In a binary file, records end with these bytes and count as its lines. No suffix of them may
     * also be a prefix. */
    Text terminator;
} Delimiters;

/* As lines_count, but a terminator counts if it begins within the first `size` bytes. */
uint64_t delimited_lines_count(Text text, size_t size, Delimiters delimiters);

/* Gives the state after `text` for each state before it. So a block can be scanned before the state
 * at its start is known. */
void quoting_scan(Text text, Delimiters delimiters, uint8_t after[QUOTINGS]);

/* Moves `*at` past the next end of a record. If there is none, it is false and leaves `*at` and
 * `*state` for a call with more text. Unless the text is `complete`, a last CR waits for that. */
bool record_find_end(Text text, bool complete, Delimiters delimiters, size_t *at, Quoting *state);
