/* What decides among rows whose sort keys tie: the object, and then the labels, the path and the
 * sack, as far as later steps read them. A vertex counts by its id, and an edge by its tail and its
 * place there, so the order is the same for any ranks and threads. Everything here is local. */
#pragma once

#include "compute/ordering.h"
#include "programs/traversal/lowering.h"

typedef struct Ties {
    Ordering ordering; /* Further keys. */
    /* The key that lists the values in which elements may lie: the object, labels, path and
     * sack. */
    Lane nested;
    bool nests_object;

    /* Set by ties_analyse. */
    bool show;       /* Some step could tell the rows apart. */
    LaneSet history; /* The live lanes of labels, the path and the sack. */
} Ties;

/* Adds the operators that compute the keys. */
MUST_CHECK Ties *lower_ties(Lowering *lowering);

/* For the analysis of a sort, after which the `live` lanes are read. Returns the lanes of the keys
 * that it needs. */
LaneSet ties_analyse(const Plan *plan, Ties *ties, LaneSet live);

/* The lanes of the keys that are needed, once the plan has been analysed. */
LaneSet ties_lanes(const Ties *ties);
