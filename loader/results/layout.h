/* How the rows of one statement become text: its columns and their widths, which may have to be
 * settled from its first rows. Everything here is local. */
#pragma once

#include "loader/results.h"

enum {
    LAYOUT_SAMPLE_ROWS = 1000,
    LAYOUT_MOST_KEYS = 256, /* Maps with more keys than this are data, and not rows. */
};

typedef struct ColumnShape {
    uint32_t width;
    bool numeric;
} ColumnShape;

/* How a row of one value is put under several columns. */
typedef enum RowSpreading {
    SPREADING_NONE,
    SPREADING_MAP,   /* The names are its keys. */
    SPREADING_ENTRY, /* There is a column for its key, and one for its value. */
} RowSpreading;

typedef struct Layout {
    ResultFormat format;
    bool verbatim;
    size_t stride; /* Values in a row as it is given. */
    Value names;   /* A list of the columns' names; empty for plain values. */
    RowSpreading spreading;
    ColumnShape *shapes; /* Of the columns of a table. */
    bool cuts;           /* It is a table that leaves out the end of a long cell. */

    ValueType whole; /* Absent, or else the rows are the members of one such collection. */
    Text opening;    /* What stands before them in its line, and after them. */
    Text closing;
} Layout;

/* Bits for the warnings that rows may cause, each of which is given once. */
typedef enum Remark {
    REMARK_GUARDED = 1 << 0,  /* A cell was a formula. */
    REMARK_LEFTOVER = 1 << 1, /* A row had something for which there is no column. */
} Remark;

/* Whether layout_settle must see the first rows before any is written. */
bool layout_needs_sample(const Layout *layout);

MUST_CHECK bool layout_settle(Arena *arena, Layout *layout, const Value *cells, size_t rows);

/* As layout_settle, for the entries of a map. These have their two columns even if the map is
 * empty. */
MUST_CHECK bool layout_settle_entries(Arena *arena, Layout *layout, const Value *entries,
                                      size_t rows);

/* What layout_settle found, for the other ranks. What is decoded points into the bytes. */
MUST_CHECK bool layout_encode(Buffer *buffer, const Layout *layout);
MUST_CHECK bool layout_decode(Cursor *cursor, Layout *layout);

/* The lines above the rows, if the format has any. */
MUST_CHECK bool layout_add_header(const Layout *layout, Buffer *buffer, uint64_t *remarks);

/* Adds a row as a line or, in GraphSON, as a comma and a value. */
MUST_CHECK bool layout_add_row(const Layout *layout, Buffer *buffer, const Value *cells,
                               uint64_t *remarks);

/* Adds all the rows of a piece, whatever their bulks, as layout_add_row does. */
MUST_CHECK bool layout_add_piece(const Layout *layout, Buffer *buffer, ResultPiece piece,
                                 uint64_t *remarks);

/* Makes the rows members, which layout_add_row writes with a separator before each. Those of a map
 * are entries, and those of a bag entries of an item and its count. */
MUST_CHECK bool layout_open_whole(Arena *arena, Layout *layout, ValueType whole);

/* The length of the separator before a member. */
size_t layout_separator_length(const Layout *layout);
