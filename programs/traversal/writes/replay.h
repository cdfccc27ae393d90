/* Brings into an overlay what has been committed without it: by insert(), by an import, by another
 * job, or before a failed statement spoilt the overlay that had it. */
#pragma once

#include "programs/traversal/writes/overlay.h"

/* Collective. `current` descends from the overlay's version. Every rank reads all that is new, so
 * this gives up if that is much; and also if a merge of segments has hidden a deletion. `*done` is
 * then false, and the overlay is of no more use. */
MUST_CHECK bool replay_commits(Overlay *overlay, const Snapshot *current, bool *done);
