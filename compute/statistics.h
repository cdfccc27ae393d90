/* Counts that describe a graph to someone who has not seen it. Each is collective, and gives all
 * ranks the whole of its result, which is small. */
#pragma once

#include "projection/projection.h"

/* How many elements have a value of a key. */
typedef struct KeyStatistics {
    uint64_t filled;
    /* Elements with a value of that type; at VALUE_MULTI, with several. */
    uint64_t by_type[VALUE_TYPES];
} KeyStatistics;

/* An item for each key of each label in turn, in the order of the manifest. */
MUST_CHECK KeyStatistics *statistics_of_keys(Arena *arena, const Snapshot *snapshot,
                                             ElementKind kind);

/* The edges of one label between vertices of two labels, which are places in the manifest. */
typedef struct EdgeStatistics {
    uint16_t label;
    uint16_t from;
    uint16_t to;
    uint64_t count;
} EdgeStatistics;

typedef VECTOR(EdgeStatistics) EdgeStatisticsList;

/* Counts the edges by their three labels, and sorts the counts by those. */
MUST_CHECK bool statistics_of_edges(Arena *arena, const Projection *projection,
                                    EdgeStatisticsList *statistics);

enum {
    DEGREE_CLASSES = 65 /* A degree's class is its width in bits: 0, 1, 2 to 3, 4 to 7… */
};

typedef struct DegreeStatistics {
    uint64_t vertices[DEGREE_CLASSES];
    uint64_t largest;
} DegreeStatistics;

/* A histogram of the degrees, summed over the sides of `direction`, which are in memory. */
MUST_CHECK bool statistics_of_degrees(const Projection *projection, Direction direction,
                                      DegreeStatistics *statistics);
