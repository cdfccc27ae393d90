/* A frame is at most a vector of rows on their way through a pipeline, with an array of codes for
 * each expression.
 *
 * Arrays are materialised late. The rows that an expansion makes only point to their parents, and
 * those of a table to their records. An array is copied from there when an operator first reads it,
 * so the rows that a filter drops before then cost nothing. Everything here is local. */
#pragma once

#include "compute/vector/records.h"
#include "programs/traversal/logical/expression.h"

enum {
    FRAME_SLACK = 8 /* Spare rows at the end of each array, which an unrolled loop may overwrite. */
};

/* Materialised rows. A record has `offset` leading words, and then a word for each of `expressions`
 * in the order of their ids. */
typedef struct RecordTable {
    ExpressionSet expressions;
    RecordBlocks blocks;
    size_t offset;
    /* If not 0, the table is a scan: each block stores only its first code, and the others follow
     * at this distance. */
    Code step;

    ExpressionSet ascending;  /* Expressions whose codes rise strictly through all blocks. */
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
    ExpressionSet ascending; /* Expressions whose codes rise strictly from row to row. */
    Code *vectors[MOST_EXPRESSIONS];

    /* Scratch for the current operator. */
    uint32_t *selection;
    Code *scratch;

    /* While the frame is expanded: for each row, the range of positions that remain. */
    uint32_t *begins;
    uint32_t *ends;
    size_t next_row;
    bool single; /* No range has more than one position. */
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

/* Marks an expression as filled, and returns its array for the caller to fill. */
static inline Code *frame_write(Frame *frame, ExpressionId id) {
    frame->filled |= ONLY(id);
    frame->ascending &= ~ONLY(id);
    return frame->vectors[id];
}

/* Keeps the rows that the first `count` items of `selection` name. Filled arrays outside `live` may
 * be discarded. */
void frame_select(Frame *frame, size_t count, ExpressionSet live);

/* As frame_select, for the rows whose flag is 1. */
void frame_filter(Frame *frame, const Code *flags, ExpressionSet live);

/* Fills `child` with the next rows of the parent's ranges, whose positions go to `id`. */
void frame_expand(Frame *child, size_t capacity, ExpressionId id);

/* Writes the rows as records of `stride` words. */
void frame_store(Frame *frame, ExpressionSet expressions, Code *records, size_t stride);
