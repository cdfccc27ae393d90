/* Telling versions of a graph apart. Their numbers do not: a database that was deleted and created
 * again, or restored from a backup, counts through the same numbers with other contents. Its
 * identity and the names of its segments do, since they are random. Everything here is local. */
#pragma once

#include "store/schema.h"

/* A hash of all of a manifest. Versions that have the same hold the same graph. */
MUST_CHECK bool version_fingerprint(Arena *arena, const Manifest *manifest, uint64_t *fingerprint);

/* Whether `later` is made of the segments of `earlier` and any more. */
bool version_extends(const Manifest *later, const Manifest *earlier);
