/* How the lines of an edge list or a vertex list are laid out, as its first lines show, and how a
 * line is cut into cells. Everything here is local. */
#pragma once

#include "loader/formats/delimited.h"
#include "loader/id_spelling.h"

#define COMMENT_MARKS "#%"

typedef struct ListLayout {
    const Source *source;
    ElementKind kind;
    char separator;
    Locale locale;
    size_t usual; /* How many cells most lines have. */
    size_t width; /* The most cells that a line may have. */
    IdSpelling spellings[ID_COLUMNS];
    MarkedLines marked[sizeof COMMENT_MARKS - 1];
    size_t start; /* The offset of the first record in the head. */
} ListLayout;

/* Begin with `ListLine line = {{arena}}`, and use it for line after line. */
typedef struct ListLine {
    DelimitedRow row;
    Text dictionary; /* NetworkX's properties, which follow the cells; or empty. */
} ListLine;

/* Completes a layout that has its source and kind. It fails if the first lines are ambiguous. */
MUST_CHECK bool list_layout_find(Arena *arena, const LoadReport *report, Text head,
                                 ListLayout *layout);

/* The confidence, as for Format.recognise, that text of no other format is an edge list. */
int list_layout_confidence(const Source *source, Text head);

/* How many cells of a line are ids. */
static inline size_t list_id_count(const ListLayout *layout) {
    return layout->kind == KIND_EDGE ? 2 : 1;
}

MUST_CHECK bool list_line_split(const ListLayout *layout, Text text, ListLine *line);

/* The readings of a weight, or 0 if it is no number. 007 and NaN count as numbers here, though
 * other cells like them stay text. */
CellReadings list_weight_readings(Text cell, Locale locale);
