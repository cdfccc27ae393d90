/* Checks all statements of some scripts before the first of them runs, so that a mistake near the
 * end does not leave the work half done. Names that depend on the database, such as those of
 * schemas and projections, are left to the run: earlier statements may create them. */
#pragma once

#include "base/script.h"
#include "base/syntax.h"
#include "command/session.h"

typedef struct Preflight {
    Session *session; /* Its database need not be open. */
    bool
        may_add_data; /* Set if a statement could add to an empty database, or a script is stdin. */
} Preflight;

/* Collective. Rank 0 does the work. The scripts are then at their beginnings again. */
MUST_CHECK bool preflight_run(Preflight *preflight, Arena *arena, Script *const *scripts,
                              size_t count);
