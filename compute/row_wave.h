/* Rows that name vertices, for results that are too many to hold: a program makes them a wave at a
 * time, as they are written. The rows of a wave follow one another in the order of the ranks. */
#pragma once

#include "projection/memory_estimate.h"

typedef struct RowWave {
    size_t count;
    VertexHandle *vertices; /* Row after row. */
    uint64_t *starts;       /* Where each row begins in `vertices`, and the end. NULL for pairs. */
    double *scores;         /* Of pairs. */
    bool is_last;           /* The same on all ranks. */
} RowWave;

typedef struct RowStream {
    /* Collective. Makes the next wave in `arena`. */
    bool (*next)(void *program, Arena *arena, RowWave *wave);
    void *program;
    bool has_pairs; /* Otherwise each row is a sequence of vertices. */
} RowStream;

/* Local. Adds the memory that text ids take in a wave of so many vertices. Those from other ranks
 * are copied several times on their way. */
static inline void estimate_wave_ids(MemoryEstimate *estimate, uint64_t vertices) {
    const SizeEstimate *sizes = &estimate->sizes;
    uint64_t length = sizes->has_text_ids ? sizes->id_bytes / LARGER(sizes->owned, 1) : 0;
    estimate_pieces(estimate, vertices * length * (sizes->mirrors ? 3 : 1));
}
