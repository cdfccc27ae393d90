/* Rows that name vertices, for results that are too many to hold: a program makes them a wave at a
 * time, as they are written. The rows of a wave follow one another in the order of the ranks. */
#pragma once

#include "partition/mirrors.h"

typedef struct RowWave {
    size_t count;
    VertexHandle *vertices; /* Row after row. */
    uint64_t *starts;       /* Of each row there, and the end. NULL if each is a pair. */
    double *scores;         /* Of pairs. */
    bool is_last;           /* The same on all ranks. */
} RowWave;

typedef struct RowStream {
    /* Collective. Makes the next wave in `arena`. */
    bool (*next)(void *program, Arena *arena, RowWave *wave);
    void *program;
    bool has_pairs; /* Otherwise each row is a sequence of vertices. */
} RowStream;
