/* KONECT's edge lists. The first comment is like `% sym unweighted`, and a second may give the
 * numbers of edges, sources and targets. Everything here is local. */
#pragma once

#include "loader/appender.h"

typedef struct Konect {
    Directedness directedness;
    bool is_bipartite; /* Sources and targets are different vertices, each numbered from 1. */
    int64_t sources;   /* 0 if the file does not say. */
} Konect;

/* All zeroes for a file that is not KONECT's. */
Konect konect_header(Text head);

/* Tells the user how the targets of a bipartite graph are renumbered. */
void konect_announce(const Context *context, const char *path, const Konect *konect);

/* Gives the target of a bipartite graph an id that no source has. False if either is out of range.
 */
static inline bool konect_renumber(const Konect *konect, int64_t source, int64_t *target) {
    int64_t sources = konect->sources;
    TRY(source >= 0 && *target > 0 && (!sources || source <= sources) &&
        *target <= INT64_MAX - sources);
    *target = sources ? sources + *target : -*target;
    return true;
}
