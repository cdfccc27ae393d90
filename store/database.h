/* The directory of a database: its manifests, their leases and pins, and the writer's lock.
 *
 *     MANIFEST     the current version        segments/    what manifests list
 *     retired/     older ones, still leased   pins/        copies of those that must be kept
 *     LOCK         held by the one writer     jobs/, projections/
 *
 * A reader leases a manifest by holding a shared flock on it, which ends with the process. Only
 * rank 0 touches these files. */
#pragma once

#include "store/schema.h"
#include "store/segment.h"

enum {
    STORE_FORMAT = 2
};

typedef struct Database {
    Arena *arena;
    const char *path;
    const char *name; /* The last part of the path. */
    const char *segment_folder;
    Arena *footers; /* Those that have been read, which later versions share. */
    Dictionary segment_names;
    VECTOR(Segment *) segments;
} Database;

typedef struct DatabaseOptions {
    bool create;     /* If it is missing. */
    uint32_t shards; /* 0 for any. */
} DatabaseOptions;

/* Collective. */
MUST_CHECK Database *database_open(Arena *arena, const char *path, DatabaseOptions options);

/* Local. Whether the folder holds a database. */
bool database_is_at(const char *folder);

/* Local. Gives back the memory of the footers. No snapshot that is open may be read afterwards. */
void database_forget_footers(Database *database);

/* Local. The path of something in the database. */
MUST_CHECK char *database_path(const Database *database, Arena *arena, const char *name);

/* Collective. Reads the pinned manifest, or the current one if `pin` is NULL, and leases it for as
 * long as `arena` lasts. */
MUST_CHECK Manifest *database_lease(const Database *database, Arena *arena, const char *pin);

/* Collective. Waits to be the only writer, which lasts as long as `arena`. */
MUST_CHECK bool database_lock(const Database *database, Arena *arena);

/* Local. Fails unless both manifests are of one database, and not of two that had the same path. */
MUST_CHECK bool database_check_identity(const Database *database, Context *context,
                                        const Manifest *earlier, const Manifest *later);

/* The rest are for rank 0 alone. */

/* The current manifest, without a lease. */
MUST_CHECK Manifest *database_peek(const Database *database, Arena *arena);

/* Keeps the version of a leased manifest readable under the name `pin`, until it is unpinned. */
MUST_CHECK bool database_pin(const Database *database, Arena *arena, const Manifest *manifest,
                             const char *pin);
MUST_CHECK bool database_unpin(const Database *database, Arena *arena, const char *pin);

/* With the lock: leases a manifest that will never be current, for as long as `arena` lasts. */
MUST_CHECK bool database_lease_aside(const Database *database, Arena *arena,
                                     const Manifest *manifest);

/* With the lock: makes `manifest` the current one, durably. Fails if the folder now holds another
 * database, for which that lock does not count, or another version than the one before it. */
MUST_CHECK bool database_publish(const Database *database, Arena *arena, const Manifest *manifest);

/* With the lock: deletes the manifests that nobody leases and the segments that none lists, among
 * them whatever a failed writer left. A database of another `identity` is left alone. */
MUST_CHECK bool database_sweep(const Database *database, Arena *arena, uint64_t identity);
