/* How a load decides which labels are undirected. */
#pragma once

#include "loader/load_report.h"
#include "store/commit.h"

/* What a file says about the direction of its edges. */
typedef enum Directedness {
    DIRECTION_UNSTATED,
    STATED_DIRECTED,
    STATED_UNDIRECTED,
    DIRECTEDNESSES,
} Directedness;

#define NO_ORIGIN UINT64_MAX

/* For each Directedness, the first edge of a label that is said to have it, or NO_ORIGIN. */
typedef struct DirectionClaims {
    Origin by_file[DIRECTEDNESSES];
    Origin by_user[DIRECTEDNESSES];
} DirectionClaims;

#define NO_CLAIMS \
    ((DirectionClaims){{NO_ORIGIN, NO_ORIGIN, NO_ORIGIN}, {NO_ORIGIN, NO_ORIGIN, NO_ORIGIN}})

/* Collective, before any rows are added. `mine` has edge labels as sized text, each followed by its
 * DirectionClaims; a label may come again. This gives the commit's labels their directions, or
 * fails if claims conflict. `*undirected` gets those among the labels of all ranks that are
 * undirected. */
MUST_CHECK bool directedness_settle(Arena *arena, Commit *commit, const LoadReport *report,
                                    Text mine, Dictionary *undirected);
