/* Stores a result as a property of the projected vertices. */
#pragma once

#include "projection/projection.h"
#include "store/commit.h"

/* Local. Fails if results of `type` (absent if it is not known yet) could not be written under
 * `key` to the projection's vertices in the version of `manifest`. */
MUST_CHECK bool write_back_check(const Projection *projection, const Manifest *manifest,
                                 const char *key, ValueType type);

/* Local. The three parts of write_back_check: that the database can be written, that the key is not
 * reserved, and that the schema allows the label, the key (which may be NULL) and the type. */
MUST_CHECK bool write_back_check_database(const Projection *projection);
MUST_CHECK bool write_back_check_name(Context *context, ElementKind kind, const char *key);
MUST_CHECK bool write_back_check_key(Arena *arena, const Manifest *manifest, ElementKind kind,
                                     const char *label, const char *key, ValueType type);

/* Numbers of the projection's vertices, over all ranks. */
typedef struct WriteBackCounts {
    uint64_t written;
    uint64_t cleared; /* They have no result, and had a value. */
    uint64_t gone;    /* They are no longer in the graph. */
} WriteBackCounts;

/* Collective. Sets the key on each owned vertex that has a value in `values` and, unless that is
 * NULL, a bit in `members`, and removes it from the others. A vertex that has been deleted since
 * the projection was made, as by `import --replace`, is sought by its id. It fails if all were
 * deleted and there are no ids to find them by. */
MUST_CHECK bool write_back(Commit *commit, Projection *projection, const char *key,
                           const Column *values, const uint64_t *members, WriteBackCounts *counts);
