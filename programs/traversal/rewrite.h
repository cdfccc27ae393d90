/* Changes that make a traversal cheaper and leave its results as they are. Some are passes over the
 * steps; the others are choices that lowering and analysis make. explain() names those that were
 * made, and g.with("rewrites", false) forbids them all. Everything here is local. */
#pragma once

#include "programs/traversal/step.h"

/* Each has a row in rewrite.c. */
typedef enum Rewrite {
    REWRITE_NONE,
    REWRITE_VECTORS,
    REWRITE_EQUALITIES,
    REWRITE_EARLY_FILTER,
    REWRITE_LOOK_UP,
    REWRITE_STORED_COUNT,
    REWRITE_SKIP_EDGES,
    REWRITE_EARLY_LIMIT,
    REWRITE_PATTERN_ORDER,
    REWRITE_TOP_K,
    REWRITE_DEGREES,

    REWRITE_BREADTH_FIRST,
    REWRITE_DRAW_EDGES,

    REWRITE_SPREAD,
    REWRITE_IDLE_LABELS,
    REWRITE_NARROW_PROJECTION,
    REWRITES,
} Rewrite;

typedef struct RewriteKind {
    const char *name;
    const char *summary;
    /* Optional. Called for the traversal and for each child, at any depth. */
    bool (*pass)(Plan *plan, Traversal *traversal);
} RewriteKind;

extern const RewriteKind REWRITE_KINDS[REWRITES];

/* Called by code that could apply a rewrite. Returns whether that is allowed, and if so records it
 * in the plan. */
bool rewrite_fires(Plan *plan, Rewrite rewrite);

bool rewrite_was_made(const Plan *plan, Rewrite rewrite);

/* Runs the passes, in the order of the list. */
MUST_CHECK bool rewrite_steps(Plan *plan);
