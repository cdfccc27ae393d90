/* A sink that makes a ResultTable of each result. All threads pack its rows into chunks. */
#pragma once

#include "loader/arrow/table.h"

/* Which ranks keep the rows. A rank that keeps all rows has them in order. The numbers are those of
 * shoal_placement. */
typedef enum RowPlacement {
    ROWS_ON_ALL_RANKS,
    ROWS_ON_RANK_0,
    ROWS_WHERE_MADE,
} RowPlacement;

typedef struct TableCollector {
    ResultSink sink;
    Arena *arena;
    ChunkStore *store; /* It may be changed between results. */
    RowPlacement placement;

    /* Of the result in hand. */
    ResultTable *table; /* NULL until it begins. */
    bool has_entries;
    uint64_t made;    /* The rows that this rank has made. */
    TypeNotes *notes; /* By thread, as the next. */
    Arena **scratch;
} TableCollector;

/* Local. */
MUST_CHECK TableCollector *collector_open(Arena *arena, ChunkStore *store, RowPlacement placement);

/* Collective. Ends the result in hand, and sets `*table` to it, or to NULL if none was begun. If
 * the context has failed, it drops the result and does not communicate. */
MUST_CHECK bool collector_finish(TableCollector *collector, const ResultTable **table);

/* Local. Turns rows that lie one after another into a piece, which has columns. */
MUST_CHECK bool collector_transpose(Arena *arena, ResultRows rows, size_t stride,
                                    ResultPiece *piece);
