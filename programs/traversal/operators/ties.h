/* What decides among rows whose sort keys tie: the object, and then the labels, the path and the
 * sack, as far as later steps read them. A vertex counts by its id, and an edge by its tail and its
 * place there, so the order is the same for any ranks and threads. Everything here is local. */
#pragma once

#include "compute/ordering.h"
#include "programs/traversal/lowering.h"

typedef struct Ties {
    Ordering ordering; /* Further keys. */
    Lane nested;       /* One of them: a list of those values in which elements may lie. */
    bool nests_object;

    /* Set by ties_analyse. */
    bool show;       /* Some step could tell the rows apart. */
    LaneSet history; /* Its lanes that are not the object. */
} Ties;

/* Adds the operators that compute the keys. */
MUST_CHECK Ties *lower_ties(Lowering *lowering);

/* For the sort, after which `live` lanes are read. The lanes of the keys that it needs. */
LaneSet ties_analyse(const Plan *plan, Ties *ties, LaneSet live);

/* The same, once the plan has been analysed. */
LaneSet ties_lanes(const Ties *ties);
