/* Deleting the files that no version needs any more. */
#pragma once

#include "store/database.h"

/* Local, by a writer, after it has taken the lock in `arena`. As the arena closes, rank 0 deletes
 * the manifests that nobody leases or names, and the segments that no manifest lists, among them
 * whatever a failed writer left. A database of another `identity` is left alone. The disk
 * cache is swept too, on every host. */
MUST_CHECK bool sweep_defer(const Database *database, Arena *arena, uint64_t identity);

/* For rank 0. Sweeps at once, unless a writer holds the lock, which will sweep when it ends. */
void sweep_unless_locked(const Database *database, uint64_t identity);
