/* The fast path of edge lists: lines of two plain integers, and perhaps a weight. It is local. */
#pragma once

#include "loader/appender.h"

enum {
    MOST_INTEGER_LINES = 512
};

typedef struct IntegerLines {
    bool partings[UINT8_MAX + 1]; /* The bytes that may stand between two numbers. */
    Locale locale;

    int64_t from[MOST_INTEGER_LINES];
    int64_t to[MOST_INTEGER_LINES];
    int64_t weights[MOST_INTEGER_LINES];
    Text cells[MOST_INTEGER_LINES];
    CellReadings readings[MOST_INTEGER_LINES];
} IntegerLines;

/* Readies `lines` for numbers that are parted by `separator`. A space stands for a tab too. */
void integer_lines_begin(IntegerLines *lines, char separator, Locale locale);

/* Takes such lines off `*text` for as long as all or none of them have a weight. It may stop at any
 * line, and always stops short of the last few bytes: the caller has to be able to read every line
 * itself. The edges lie in `lines`. */
PlainEdges integer_lines_take(IntegerLines *lines, Text *text, Origin first);
