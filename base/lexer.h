/* The tokens of UQL and Gremlin, and errors that point at them. Everything here is local. */
#pragma once

#include "base/value.h"

/* The text of one statement, and where it lies in its script. */
typedef struct Passage {
    Text text;
    const char *script; /* A file's name, or NULL. */
    uint64_t line;      /* Of its first byte, from 1. */
    uint64_t column;    /* In characters, from 1. */

    /* All ranks parse a statement, and must agree on the time and on random draws. */
    int64_t moment; /* Milliseconds since 1970. */
    uint64_t seed;
} Passage;

enum {
    LONGEST_PLACE = 512
};

/* Describes where the byte at `offset` lies: "load.uql:3:7", or "line 3, column 7". Takes linear
 * time. */
void passage_place(const Passage *passage, size_t offset, char place[LONGEST_PLACE]);

/* As passage_fail, with the `position` by which the earliest of several errors is chosen. */
void passage_record_cause(Context *context, const Passage *passage, size_t offset, ErrorKind kind,
                          uint64_t position, const char *cause);

void passage_record_error(Context *context, const Passage *passage, size_t offset, ErrorKind kind,
                          const char *format, ...) FORMATS(5, 6);

/* Fails with the line and column of the byte at `offset`, and shows it above a caret. */
#define passage_fail(...) (passage_record_error(__VA_ARGS__), context_failure())

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_LITERAL, /* A string, or a number with its sign. */
    TOKEN_SYMBOL,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    size_t offset;
    Text text;   /* Of a name in backticks, without them. */
    Value value; /* Of a literal, or of a name in backticks. */
} Token;

typedef struct Lexer {
    Arena *arena;
    const Passage *passage;
    size_t offset;
} Lexer;

MUST_CHECK bool lexer_next(Lexer *lexer, Token *token);

static inline bool lexer_is_name_byte(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '_' || byte == '$' || (byte & 0x80);
}

/* Whether all of a string would be read as one name. */
bool lexer_is_name(const char *name);

/* A line ends with LF, CR or both. */
static inline bool lexer_ends_line(int byte) {
    return byte == '\n' || byte == '\r';
}

/* Text that was copied from a web page has these for spaces. */
#define NO_BREAK_SPACE "\u00A0"
