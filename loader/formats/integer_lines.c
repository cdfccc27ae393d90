/* Digits are found and summed eight at a time, within a word. */
#include "loader/formats/integer_lines.h"

enum {
    MOST_DIGITS = 19,
    LONGEST_REAL = 26,
    FEWEST_INTEGERS = 16, /* A shorter run of integer weights is read as cells. */
    LONGEST_LINE = 96, /* Bytes that a line may be read for: three numbers of 24, and separators. */
};

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define LARGEST_WEIGHT INT64_C(999999999999999)

/* How many of the eight bytes are digits before one is not, and the number that they spell. */
ALWAYS_INLINE unsigned take_eight(const char *at, uint64_t *number) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= EACH_BYTE('0');
    uint64_t others = ((word + EACH_BYTE(0x80 - 10)) | word) & EACH_BYTE(0x80);
    unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;

    word = count ? word << (64 - 8 * count) : 0;
    word = (word * (10 << 8 | 1)) >> 8 & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000FFFF0000FFFF);
    *number = (word * (UINT64_C(10000) << 32 | 1)) >> 32;
    return count;
}

/* Takes an integer that is spelled as integer_to_text would. */
ALWAYS_INLINE bool take_integer(const char **at, int64_t *integer) {
    static const uint32_t POWERS[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const char *start = *at;
    bool negative = false;
    if (__builtin_expect(*start == '-', 0)) {
        negative = true;
        TRY(*++start != '0');
    }
    uint64_t number;
    unsigned digits = take_eight(start, &number);
    for (unsigned count = digits; __builtin_expect(count == 8, 0) && digits < MOST_DIGITS;) {
        uint64_t more;
        count = take_eight(start + digits, &more);
        number = number * POWERS[count] + more;
        digits += count;
    }
    TRY(digits && digits <= MOST_DIGITS && number <= INT64_MAX && (*start != '0' || digits == 1));
    *integer = negative ? -(int64_t)number : (int64_t)number;
    *at = start + digits;
    return true;
}

ALWAYS_INLINE bool take_parting(const char **at, const bool *partings) {
    return partings[(unsigned char)*(*at)++];
}

ALWAYS_INLINE bool take_line_end(const char **at) {
    char byte = *(*at)++;
    if (byte == '\n') {
        return true;
    }
    *at += **at == '\n';
    return byte == '\r';
}

ALWAYS_INLINE bool take_real(const char **at, IntegerLines *lines, size_t line) {
    Text *cell = &lines->cells[line];
    *cell = (Text){*at, 0};
    while (cell->length < LONGEST_REAL && (unsigned char)(*at)[cell->length] > ' ' &&
           !lines->partings[(unsigned char)(*at)[cell->length]]) {
        cell->length++;
    }
    *at += cell->length;
    lines->readings[line] = cell_readings(*cell, lines->locale);
    return (lines->readings[line] & (READING_POINT_REAL | READING_NOT_FINITE)) ==
           READING_POINT_REAL;
}

typedef enum Weights {
    WEIGHTS_NONE,
    WEIGHTS_INTEGER,
    WEIGHTS_REAL,
} Weights;

ALWAYS_INLINE bool take_line(const char **at, Weights weights, IntegerLines *lines, size_t line) {
    TRY(take_integer(at, &lines->from[line]) && take_parting(at, lines->partings) &&
        take_integer(at, &lines->to[line]));
    TRY(weights == WEIGHTS_NONE || take_parting(at, lines->partings));
    int64_t *weight = &lines->weights[line];
    TRY(weights != WEIGHTS_INTEGER ||
        (take_integer(at, weight) && *weight <= LARGEST_WEIGHT && *weight >= -LARGEST_WEIGHT));
    return (weights != WEIGHTS_REAL || take_real(at, lines, line)) && take_line_end(at);
}

ALWAYS_INLINE size_t take_lines(Text *text, Weights weights, IntegerLines *lines) {
    const char *line = text->data;
    const char *last = text->data + text->length - LONGEST_LINE;
    size_t count = 0;
    for (const char *at = line;
         count < MOST_INTEGER_LINES && line <= last && take_line(&at, weights, lines, count);
         line = at) {
        count++;
    }
    *text = text_from(*text, (size_t)(line - text->data));
    return count;
}

void integer_lines_begin(IntegerLines *lines, char separator, Locale locale) {
    memset(lines->partings, false, sizeof lines->partings);
    lines->partings[(unsigned char)separator] = true;
    lines->partings['\t'] |= separator == ' ';
    lines->locale = locale;
}

VECTORISED PlainEdges integer_lines_take(IntegerLines *lines, Text *text, Origin first) {
    PlainEdges edges = {first, 0, lines->from, lines->to};
    if (text->length < LONGEST_LINE || (text->data[0] > '9' || text->data[0] < '-') ||
        (edges.count = take_lines(text, WEIGHTS_NONE, lines))) {
        return edges;
    }
    Text rest = *text;
    if ((edges.count = take_lines(&rest, WEIGHTS_INTEGER, lines)) >= FEWEST_INTEGERS) {
        *text = rest;
        edges.weights = lines->weights;
    } else {
        edges.count = take_lines(text, WEIGHTS_REAL, lines);
        edges.cells = lines->cells;
        edges.readings = lines->readings;
    }
    return edges;
}
