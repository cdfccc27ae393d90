/* Versions that a user has named, to read or to go back to. The manifest lists them, so creating
 * and dropping one are commits. Each is a manifest in snapshots/, which keeps its segments. */
#pragma once

#include "store/commit.h"

typedef Disk__NamedSnapshot NamedSnapshot;

enum {
    MOST_SNAPSHOTS = 1000 /* Every commit reads them all, to see which segments they keep. */
};

/* Local. The snapshot of that name, or an error that suggests another. */
MUST_CHECK const NamedSnapshot *named_snapshot_require(Context *context, const Manifest *manifest,
                                                       const char *name);

/* Collective. Opens a snapshot that a leased manifest lists. */
MUST_CHECK Snapshot *named_snapshot_open(Database *database, Arena *parent,
                                         const NamedSnapshot *named);

/* Collective. Opens the current version's snapshot of that name. */
MUST_CHECK Snapshot *named_snapshot_find(Database *database, Arena *parent, const char *name);

/* The rest are collective, and fill a commit that has nothing else in it. */

/* Makes the commit's base a snapshot of that name. */
MUST_CHECK bool named_snapshot_create(Commit *commit, const char *name);

MUST_CHECK bool named_snapshot_drop(Commit *commit, const char *name);

/* The graph and its schema become the snapshot's. All snapshots stay, and the places and ids that
 * were given out since are not given out again. */
MUST_CHECK bool named_snapshot_restore(Commit *commit, const char *name);
