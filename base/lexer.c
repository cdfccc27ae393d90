#include "base/lexer.h"

#include "base/number.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

enum {
    SHOWN_BYTES = 60 /* Of a line, on each side of the caret. */
};

static size_t count_characters(const char *from, const char *to) {
    size_t count = 0;
    for (; from < to; from++) {
        count += !utf8_continues(*from);
    }
    return count;
}

static size_t line_start(const Passage *passage, size_t offset) {
    while (offset && !lexer_ends_line(passage->text.data[offset - 1])) {
        offset--;
    }
    return offset;
}

void passage_place(const Passage *passage, size_t offset, char place[LONGEST_PLACE]) {
    const char *text = passage->text.data;
    size_t begin = line_start(passage, offset);
    uint64_t line = passage->line;
    for (size_t i = 0; i < begin; i++) {
        line += text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'));
    }
    uint64_t column = (begin ? 1 : passage->column) + count_characters(text + begin, text + offset);
    if (passage->script) {
        snprintf(place, LONGEST_PLACE, "%s:%lu:%lu", passage->script, line, column);
    } else {
        snprintf(place, LONGEST_PLACE, "line %lu, column %lu", line, column);
    }
}

void passage_record_cause(Context *context, const Passage *passage, size_t offset, ErrorKind kind,
                          uint64_t position, const char *cause) {
    const char *text = passage->text.data;
    size_t begin = offset - SMALLER(offset - line_start(passage, offset), SHOWN_BYTES);
    while (begin < offset && utf8_continues(text[begin])) {
        begin++;
    }
    char shown[2 * SHOWN_BYTES];
    size_t length = 0;
    for (size_t i = begin;
         i < passage->text.length && length < sizeof shown && !lexer_ends_line(text[i]);) {
        shown[length++] = iscntrl((unsigned char)text[i]) ? ' ' : text[i];
        i++;
    }
    char place[LONGEST_PLACE];
    passage_place(passage, offset, place);
    context_record_error(context, kind, position, "%s: %s\n    %.*s\n    %*s^", place, cause,
                         (int)text_valid_length((Text){shown, length}), shown,
                         (int)count_characters(text + begin, text + offset), "");
}

void passage_record_error(Context *context, const Passage *passage, size_t offset, ErrorKind kind,
                          const char *format, ...) {
    char cause[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    passage_record_cause(context, passage, offset, kind, 0, cause);
}

#define fail_lexing(lexer, offset, ...) \
    passage_fail(arena_context((lexer)->arena), (lexer)->passage, offset, ERROR_SYNTAX, __VA_ARGS__)

static Text rest_of(const Lexer *lexer) {
    return text_from(lexer->passage->text, lexer->offset);
}

static char peek(const Lexer *lexer, size_t ahead) {
    Text rest = rest_of(lexer);
    return ahead < rest.length ? rest.data[ahead] : '\0';
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool at_name_byte(const Lexer *lexer) {
    return lexer_is_name_byte(peek(lexer, 0)) &&
           !text_starts_with(rest_of(lexer), text_of(NO_BREAK_SPACE));
}

static bool skip_blanks(Lexer *lexer) {
    for (;;) {
        Text rest = rest_of(lexer);
        if (isspace((unsigned char)peek(lexer, 0))) {
            lexer->offset++;
        } else if (text_starts_with(rest, text_of(NO_BREAK_SPACE))) {
            lexer->offset += 2;
        } else if (text_starts_with(rest, text_of("//"))) {
            while (rest_of(lexer).length && !lexer_ends_line(peek(lexer, 0))) {
                lexer->offset++;
            }
        } else if (text_starts_with(rest, text_of("/*"))) {
            const char *end = memmem(rest.data + 2, rest.length - 2, "*/", 2);
            if (!end) {
                return fail_lexing(lexer, lexer->offset, "this comment is never closed");
            }
            lexer->offset += (size_t)(end - rest.data) + 2;
        } else {
            return true;
        }
    }
}

/* Reads what follows "\u". */
static bool read_code_unit(Lexer *lexer, int32_t *unit) {
    char digits[5] = {0};
    for (size_t i = 0; i < 4; i++) {
        digits[i] = peek(lexer, i);
        if (!isxdigit((unsigned char)digits[i])) {
            return fail_lexing(lexer, lexer->offset - 2, "\\u needs four hexadecimal digits");
        }
    }
    lexer->offset += 4;
    *unit = (int32_t)strtol(digits, NULL, 16);
    return true;
}

static bool read_code_point(Lexer *lexer, int32_t *point) {
    size_t offset = lexer->offset - 2;
    TRY(read_code_unit(lexer, point));
    if (*point >> 10 == 0xD800 >> 10 && text_starts_with(rest_of(lexer), text_of("\\u"))) {
        int32_t low = 0;
        lexer->offset += 2;
        TRY(read_code_unit(lexer, &low));
        if (low >> 10 == 0xDC00 >> 10) {
            *point = 0x10000 + ((*point & 0x3FF) << 10 | (low & 0x3FF));
        }
    }
    return utf8proc_codepoint_valid(*point) ||
           fail_lexing(lexer, offset, "this is half of a surrogate pair");
}

/* Reads what follows a backslash. The escapes are Java's. */
static bool read_escape(Lexer *lexer, Buffer *text) {
    static const char LETTERS[] = "btnfr\"'\\/$";
    static const char MEANINGS[] = "\b\t\n\f\r\"'\\/$";
    char letter = peek(lexer, 0);
    int32_t point = letter - '0';
    lexer->offset++;
    if (letter && strchr(LETTERS, letter)) {
        point = (unsigned char)MEANINGS[strchr(LETTERS, letter) - LETTERS];
    } else if (letter == 'u') {
        TRY(read_code_point(lexer, &point));
    } else if (letter >= '0' && letter <= '7') {
        for (int i = 0; i < 2 && point < 32 && peek(lexer, 0) >= '0' && peek(lexer, 0) <= '7';
             i++) {
            point = point * 8 + lexer->passage->text.data[lexer->offset++] - '0';
        }
    } else if (lexer_ends_line(letter)) {
        lexer->offset += letter == '\r' && peek(lexer, 0) == '\n';
        return true;
    } else {
        return fail_lexing(lexer, lexer->offset - 2, "unknown escape; write a backslash as \\\\");
    }
    utf8proc_uint8_t bytes[4];
    return buffer_append(text, bytes, (size_t)utf8proc_encode_char(point, bytes));
}

static bool read_quoted(Lexer *lexer, Token *token) {
    char quote = peek(lexer, 0);
    Buffer text = {lexer->arena};
    TRY(buffer_reserve(&text, 1));
    for (lexer->offset++; peek(lexer, 0) != quote;) {
        if (lexer->offset >= lexer->passage->text.length) {
            return fail_lexing(lexer, token->offset, "this %c is never closed", quote);
        }
        char byte = lexer->passage->text.data[lexer->offset++];
        TRY(byte == '\\' ? read_escape(lexer, &text) : buffer_add_byte(&text, byte));
    }
    lexer->offset++;
    token->kind = quote == '`' ? TOKEN_NAME : TOKEN_LITERAL;
    token->value = value_of_text(VALUE_STRING, buffer_text(&text));
    return true;
}

static bool take_digits(Lexer *lexer, bool hexadecimal, Buffer *digits) {
    for (;; lexer->offset++) {
        char byte = peek(lexer, 0);
        if (is_digit(byte) || (hexadecimal && isxdigit((unsigned char)byte))) {
            TRY(buffer_add_byte(digits, byte));
        } else if (byte != '_') {
            return true;
        }
    }
}

static bool take_bytes(Lexer *lexer, size_t count, Buffer *digits) {
    lexer->offset += count;
    return buffer_append(digits, rest_of(lexer).data - count, count);
}

/* Copies a number without its suffix, underscores or plus sign. */
static bool take_number(Lexer *lexer, Buffer *digits, bool *whole) {
    lexer->offset += peek(lexer, 0) == '+';
    TRY(take_bytes(lexer, peek(lexer, 0) == '-', digits));
    *whole = true;
    if (peek(lexer, 0) == '0' && (peek(lexer, 1) | 0x20) == 'x' &&
        isxdigit((unsigned char)peek(lexer, 2))) {
        return take_bytes(lexer, 2, digits) && take_digits(lexer, true, digits);
    }
    TRY(take_digits(lexer, false, digits));
    if (peek(lexer, 0) == '.' && is_digit(peek(lexer, 1))) {
        *whole = false;
        TRY(take_bytes(lexer, 1, digits) && take_digits(lexer, false, digits));
    }
    size_t sign = peek(lexer, 1) == '-' || peek(lexer, 1) == '+';
    if ((peek(lexer, 0) | 0x20) == 'e' && is_digit(peek(lexer, 1 + sign))) {
        *whole = false;
        TRY(take_bytes(lexer, 1 + sign, digits) && take_digits(lexer, false, digits));
    }
    return true;
}

/* As in Java, 0x begins a hexadecimal integer and 0 an octal one. Leaves the decimal digits. */
static Parsed respell_in_decimal(Buffer *digits) {
    mpz_t integer;
    bool valid = mpz_init_set_str(integer, digits->items, 0) == 0;
    if (valid) {
        digits->count = strlen(mpz_get_str(digits->items, 10, integer));
    }
    mpz_clear(integer);
    return valid ? PARSED : PARSED_MALFORMED;
}

static Parsed parse_number(Buffer *digits, bool whole, ValueType type, Value *number) {
    bool real = type >= VALUE_FLOAT;
    if (digits->count > NUMBER_MOST_DIGITS) {
        return PARSED_OUT_OF_RANGE;
    }
    if (whole && !real && respell_in_decimal(digits) != PARSED) {
        return PARSED_MALFORMED;
    }
    if (type != VALUE_ABSENT || !whole) {
        return number_parse(buffer_text(digits), type ? type : VALUE_DOUBLE, number);
    }
    Parsed parsed = PARSED_OUT_OF_RANGE;
    for (type = VALUE_INT; type <= VALUE_BIGINT && parsed != PARSED; type++) {
        parsed = number_parse(buffer_text(digits), type, number);
    }
    return parsed;
}

static bool read_number(Lexer *lexer, Token *token) {
    static const char SUFFIXES[] = "bsilnfdm"; /* From VALUE_BYTE on. */
    Buffer digits = {lexer->arena};
    bool whole;
    TRY(take_number(lexer, &digits, &whole));
    TRY(buffer_reserve(&digits, digits.count + 4));
    digits.items[digits.count] = '\0';

    const char *suffix = strchr(SUFFIXES, peek(lexer, 0) | 0x20);
    ValueType type = suffix ? (ValueType)(VALUE_BYTE + (suffix - SUFFIXES)) : VALUE_ABSENT;
    lexer->offset += suffix != NULL;
    token->kind = TOKEN_LITERAL;
    Parsed parsed =
        at_name_byte(lexer) ? PARSED_MALFORMED : parse_number(&digits, whole, type, &token->value);
    if (parsed == PARSED_OUT_OF_RANGE) {
        return fail_lexing(lexer, token->offset, "this number is out of range for %s",
                           type ? value_type_name(type) : "any type");
    }
    return parsed == PARSED || fail_lexing(lexer, token->offset, "this is not a number");
}

static bool read_symbol(Lexer *lexer) {
    static const char *const LONG_SYMBOLS[] = {
        "<=>", "<>", "<=", ">=", "==", "!=", "&&", "||", "..<",
        "..",  "->", "**", "+=", "-=", "*=", "/=", "<<"};
    for (size_t i = 0; ispunct((unsigned char)peek(lexer, 1)) && i < LENGTH(LONG_SYMBOLS); i++) {
        if (*LONG_SYMBOLS[i] == peek(lexer, 0) &&
            text_starts_with(rest_of(lexer), text_of(LONG_SYMBOLS[i]))) {
            lexer->offset += strlen(LONG_SYMBOLS[i]);
            return true;
        }
    }
    if (!ispunct((unsigned char)peek(lexer, 0))) {
        return fail_lexing(lexer, lexer->offset, "unexpected control character");
    }
    lexer->offset++;
    return true;
}

static bool read_name(Lexer *lexer) {
    static const char *const CURLY_QUOTES[] = {"\u2018", "\u2019", "\u201C", "\u201D"};
    for (size_t i = 0; i < LENGTH(CURLY_QUOTES); i++) {
        if (text_starts_with(rest_of(lexer), text_of(CURLY_QUOTES[i]))) {
            return fail_lexing(lexer, lexer->offset, "write strings in straight quotes");
        }
    }
    while (at_name_byte(lexer)) {
        lexer->offset++;
    }
    return true;
}

bool lexer_next(Lexer *lexer, Token *token) {
    TRY(skip_blanks(lexer));
    *token = (Token){TOKEN_END, lexer->offset, rest_of(lexer)};
    if (token->text.length == 0) {
        return true;
    }

    char first = peek(lexer, 0);
    if (first == '"' || first == '\'' || first == '`') {
        TRY(read_quoted(lexer, token));
    } else if (is_digit(peek(lexer, first == '-' || first == '+'))) {
        TRY(read_number(lexer, token));
    } else {
        token->kind = lexer_is_name_byte(first) ? TOKEN_NAME : TOKEN_SYMBOL;
        TRY(token->kind == TOKEN_NAME ? read_name(lexer) : read_symbol(lexer));
    }
    token->text.length = lexer->offset - token->offset;
    if (first == '`') {
        token->text = value_text(token->value);
    }
    return true;
}

bool lexer_is_name(const char *name) {
    TRY(*name && (*name < '0' || *name > '9'));
    while (lexer_is_name_byte(*name)) {
        name++;
    }
    return !*name;
}
