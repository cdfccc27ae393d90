/* At most a vector of rows on their way through a pipeline, with an array of codes for each
 * expression.
 *
 * The rows that an expansion makes only point to their parents, and those of a table to their
 * records. An array is copied from there when an operator first reads it, so the rows that a filter
 * drops before that cost nothing. Everything here is local. */
#pragma once

#include "compute/vector/records.h"
#include "programs/traversal/logical/expression.h"

enum {
    FRAME_SLACK = 8 /* Arrays have room for so many more rows, which a loop may overwrite. */
};

/* Rows that wait. A record has a word for each of `expressions` in their order, after `offset`
 * others. */
typedef struct RecordTable {
    ExpressionSet expressions;
    RecordBlocks blocks;
    size_t offset;
    Code step; /* If not 0, a block has one record, and stands for codes that rise from it in such
                  steps. */

    ExpressionSet ascending;  /* These rise strictly through all blocks. */
    ExpressionId constant_id; /* Optional. All rows have `constant` for it. */
    Code constant;
} RecordTable;

typedef struct Frame {
    size_t count;
    struct Frame *parent;
    const RecordTable *table;
    const Code *records;
    uint32_t *parents; /* For each row, its row of the parent, or its record. */
    ExpressionSet filled;
    ExpressionSet ascending; /* These rise strictly from row to row. */
    Code *vectors[MOST_EXPRESSIONS];

    /* For the operator at hand. */
    uint32_t *selection;
    Code *scratch;

    /* While the frame is expanded: the positions that each row has yet to give. */
    uint32_t *begins;
    uint32_t *ends;
    size_t next_row;
    bool single; /* No range has more than one. */
} Frame;

MUST_CHECK bool frame_open(Arena *arena, Frame *frame, ExpressionSet expressions);

/* Takes `count` rows of a block of a table, from `first` on. */
void frame_load(Frame *frame, const RecordTable *table, RecordBlock block, size_t first,
                size_t count);

void frame_fill(Frame *frame, ExpressionId id);

static inline const Code *frame_read(Frame *frame, ExpressionId id) {
    if (!expressions_have(frame->filled, id)) {
        frame_fill(frame, id);
    }
    return frame->vectors[id];
}

/* The array for the caller to fill. */
static inline Code *frame_write(Frame *frame, ExpressionId id) {
    frame->filled |= ONLY(id);
    frame->ascending &= ~ONLY(id);
    return frame->vectors[id];
}

/* Keeps the first `count` rows of the frame's selection, and of what is filled only `live`. */
void frame_select(Frame *frame, size_t count, ExpressionSet live);

/* The same for the rows whose flag is 1. */
void frame_filter(Frame *frame, const Code *flags, ExpressionSet live);

/* Fills `child` with the next rows of the parent's ranges, whose positions go to `id`. */
void frame_expand(Frame *child, size_t capacity, ExpressionId id);

/* Writes the rows as records of `stride` words. */
void frame_store(Frame *frame, ExpressionSet expressions, Code *records, size_t stride);
