/* Telling versions of a graph apart. Their numbers do not: a transaction that was rolled back, or a
 * database that was restored from a backup, counts through the same numbers with other contents.
 * Their fingerprints do, since the names of segments are random. Everything here is local.
 *
 * A manifest lists the fingerprints of its latest ancestors, newest first, as far back as the
 * commits between only added elements, patched them or deleted them by place.
 *
 * A manifest's topology is a random word that a commit leaves as it is if it changes nothing but
 * properties. */
#pragma once

#include "store/schema.h"

/* A hash of all of a manifest. Versions that have the same hold the same graph. */
MUST_CHECK bool version_fingerprint(Arena *arena, const Manifest *manifest, uint64_t *fingerprint);

/* A manifest's fingerprint or, without `properties`, its topology, in hexadecimal. */
MUST_CHECK char *version_key(Arena *arena, const Manifest *manifest, bool properties);

/* Whether a manifest has the same vertices and edges as a later one that descends from it. */
bool version_has_same_elements(const Manifest *manifest, const Manifest *later);

/* Sets the topology of a finished manifest that follows `base`. */
MUST_CHECK bool version_set_topology(Arena *arena, const Manifest *base, Manifest *next);

MUST_CHECK Manifest *version_copy(Arena *arena, const Manifest *manifest);

/* A copy with the next number, and `manifest` as its latest ancestor. */
MUST_CHECK Manifest *version_after(Arena *arena, const Manifest *manifest);

/* For a commit whose changes cannot be replayed from its segments, such as dropping a label. */
static inline void version_forget_ancestors(Manifest *manifest) {
    manifest->n_ancestors = 0;
}

/* Sets `*shares` to whether both are, or descend from, one version of number `oldest` or later. */
MUST_CHECK bool version_shares_ancestor(Arena *arena, const Manifest *a, const Manifest *b,
                                        uint64_t oldest, bool *shares);
