/* Telling versions of a graph apart. Their numbers do not: a transaction that was rolled back, or a
 * database that was restored from a backup, counts through the same numbers with other contents.
 * Their fingerprints do, since the names of segments are random. Everything here is local.
 *
 * A manifest lists the fingerprints of its latest ancestors, newest first, as far back as the
 * commits between only added elements, patched them or deleted them by place. */
#pragma once

#include "store/schema.h"

/* A hash of all of a manifest. Versions that have the same hold the same graph. */
MUST_CHECK bool version_fingerprint(Arena *arena, const Manifest *manifest, uint64_t *fingerprint);

MUST_CHECK Manifest *version_copy(Arena *arena, const Manifest *manifest);

/* A copy with the next number, and `manifest` as its latest ancestor. */
MUST_CHECK Manifest *version_after(Arena *arena, const Manifest *manifest);

/* For a commit that does more than its segments tell, as by dropping a label. */
static inline void version_forget_ancestors(Manifest *manifest) {
    manifest->n_ancestors = 0;
}

/* Sets `*shares` to whether both are, or descend from, one version of number `oldest` or later. */
MUST_CHECK bool version_shares_ancestor(Arena *arena, const Manifest *a, const Manifest *b,
                                        uint64_t oldest, bool *shares);
