/* A rank's share of a snapshot: the stored vertices that it owns, and the edges that leave them. */
#pragma once

#include "projection/projection.h"

/* Collective. Chooses the owners: by ranges of ids if a sample shows that to cut fewer edges. */
MUST_CHECK bool share_choose_owners(Projection *projection);

/* What projection_build keeps of a run in place of its source's uuid. */
typedef struct NumberedSource {
    uint32_t number; /* The provisional one; see builder.h. */
    uint32_t offset; /* Of the run, in the source's row. */
} NumberedSource;

/* Edges that are adjacent in their portion and leave the same vertex. */
typedef struct EdgeRun {
    union {
        Uuid source;
        NumberedSource numbered;
    };
    uint32_t row;
    uint32_t count;
} EdgeRun;

/* The stored parts that one task reads: a large one, or several small ones. These may be of
 * different labels and shards. */
typedef struct Portion {
    const Part **parts;
    size_t part_count;
    size_t stored_rows;

    Rows rows;        /* Owned vertices, with uuids as places; or all edges, owned or not. */
    uint16_t *labels; /* By row, if there are several parts. */
    VECTOR(EdgeRun) runs;
} Portion;

typedef VECTOR(Portion) Portions;

static inline uint16_t portion_label(const Portion *portion, size_t row) {
    return portion->labels ? portion->labels[row] : portion->parts[0]->label_index;
}

static inline Labelling portion_labelling(const Portion *portion) {
    return (Labelling){portion->labels, portion->labels ? sizeof *portion->labels : 0,
                       portion->parts[0]->label_index};
}

/* The rows of the runs from `*next` on, up to the first gap between them. Moves `*next` past those
 * runs. */
static inline EdgeRange portion_take_adjacent(const Portion *portion, size_t *next) {
    const EdgeRun *runs = portion->runs.items;
    EdgeRange rows = {runs[*next].row, runs[*next].row};
    for (; *next < portion->runs.count && runs[*next].row == rows.end; ++*next) {
        rows.end += runs[*next].count;
    }
    return rows;
}

/* Local. The parts that may hold some of the share, not yet read, by shard, label and place. */
MUST_CHECK bool share_list(const Projection *projection, ElementKind kind, Arena *arena,
                           Portions *portions);

/* Local, from any thread. Reads the portion, and for edges finds the runs of those that the rank
 * owns and whose ends are both there. The rows keep the ends only if those are wanted. The runs and
 * labels lie in `kept`, and the rows in `arena`. */
MUST_CHECK bool share_read(const Projection *projection, Portion *portion, const Wanted *wanted,
                           Arena *kept, Arena *arena);

/* Local. The owned vertices in the order of the store, with their places as uuids. Their labels are
 * added to `labels`, unless that is NULL. */
MUST_CHECK bool share_read_vertices(const Projection *projection, const Wanted *wanted,
                                    Arena *arena, Rows *rows, Indexes *labels);
