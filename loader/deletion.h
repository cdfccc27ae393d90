/* Deletes the elements that the records of a load name.
 *
 * A vertex is named by its id, and goes with its edges. An edge is named by its ends; of the edges
 * between those, a record means the one with its id or, if it has none, all that agree with its
 * properties. A record with a label means only elements of that label. One that has a key under
 * PROPERTY_COLUMN removes only that property. */
#pragma once

#include "loader/load.h"

#define PROPERTY_COLUMN "_property"

/* The label of the records that give none. It is not UTF-8, so no file can give it. */
#define ANY_LABEL "\xFF"

/* An import takes a file whose name begins so as a list of deletions; see export/changes.h. */
#define DELETIONS_STEM "shoal-delete"

/* What a deletion did, summed over all ranks. */
typedef struct DeletionCounts {
    uint64_t elements[ELEMENT_KINDS];
    uint64_t properties;
    uint64_t not_found; /* Records that name nothing, which is no error. */
} DeletionCounts;

/* Collective. Ends a load of the mode LOAD_DELETE, in place of load_finish. */
MUST_CHECK bool deletion_finish(Load *load, Commit *commit, const LoadReport *report,
                                DeletionCounts *counts);
