/* The directory of a database: its manifests, their leases and pins, and the writer's lock.
 *
 *     MANIFEST     the current version        segments/    what manifests list
 *     retired/     older ones, still leased   pins/        copies of those that must be kept
 *     LOCK         held by the one writer     snapshots/   those of named snapshots
 *     jobs/, projections/, cache/
 *
 * A reader leases a manifest by holding a shared flock on it, which ends with the process. Only
 * rank 0 touches these files. */
#pragma once

#include "store/footers.h"
#include "store/schema.h"

enum {
    STORE_FORMAT = 2
};

/* See transaction.h. */
typedef struct Transaction {
    Arena *arena;     /* Holds the writer's lock. */
    uint64_t version; /* The version that was current when it began. */
    bool is_entered;  /* The running statement belongs to this transaction. */
    bool shows_ids;   /* A client may see the ids that it generates; see reserved_places.h. */
    Names unsynced;   /* The paths of the segments that this rank has written. */

    /* On rank 0. */
    const char *head; /* The path of its latest manifest; NULL until it has written. */
    Arena *head_lease;
    struct PendingEntries *catalog; /* See projection/catalog.h. */
} Transaction;

typedef struct Database {
    Arena *arena;
    const char *path;
    const char *name; /* The last part of the path. */
    const char *segment_folder;
    const char *local_folder; /* The database's folder on this host with --local, or NULL. */
    const char *cache_folder; /* See disk_cache.h. */
    Footers footers;
    bool has_written;         /* This process has begun a commit. */
    Transaction *transaction; /* At most one is open in a process. */
} Database;

/* The transaction of the running statement, or NULL. */
static inline Transaction *database_transaction(const Database *database) {
    return database->transaction && database->transaction->is_entered ? database->transaction
                                                                      : NULL;
}

typedef struct DatabaseOptions {
    bool create;     /* Creates the database if it is missing. */
    uint32_t shards; /* The number that it must have; 0 accepts any. */
} DatabaseOptions;

/* Collective. */
MUST_CHECK Database *database_open(Arena *arena, const char *path, DatabaseOptions options);

/* Local. Whether the folder holds a database. */
bool database_is_at(const char *folder);

/* Local. The path of something in the database. */
MUST_CHECK char *database_path(const Database *database, Arena *arena, const char *name);

/* Collective. Reads the pinned manifest, or the current one if `pin` is NULL, and leases it for as
 * long as `arena` lasts. Within a transaction, the current one is the transaction's latest. */
MUST_CHECK Manifest *database_lease(const Database *database, Arena *arena, const char *pin);

/* Identifies a manifest's file, on rank 0, for as long as that is leased. All zeros mean no
 * file. */
typedef struct FileStamp {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    int64_t seconds;
    int64_t nanoseconds;
} FileStamp;

/* Collective. Leases the current manifest and stamps it, unless it has that stamp already. Then
 * `*manifest` is NULL, and nothing is read. */
MUST_CHECK bool database_lease_if_new(const Database *database, Arena *arena, FileStamp *stamp,
                                      Manifest **manifest);

/* Collective. Leases the manifest in any file. */
MUST_CHECK Manifest *database_lease_file(Arena *arena, const char *path);

/* Collective. Waits to be the only writer, which lasts as long as `arena`. It fails at once if
 * another transaction of this process is the writer, since that cannot end meanwhile. */
MUST_CHECK bool database_lock(const Database *database, Arena *arena);

/* Local. Fails unless both manifests are of one database, and not of two that had the same path. */
MUST_CHECK bool database_check_identity(const Database *database, Context *context,
                                        const Manifest *earlier, const Manifest *later);

/* The rest are for rank 0 alone. */

/* The manifest that other jobs see as current, without a lease. */
MUST_CHECK Manifest *database_peek(const Database *database, Arena *arena);

/* Keeps the version of a leased manifest readable under the name `pin`, until it is unpinned. */
MUST_CHECK bool database_pin(const Database *database, Arena *arena, const Manifest *manifest,
                             const char *pin);
MUST_CHECK bool database_unpin(const Database *database, Arena *arena, const char *pin);

/* Links a manifest that is about to be replaced or deleted into retired/, where a sweep can still
 * see whether it is leased. */
MUST_CHECK bool database_retire(const Database *database, Arena *arena, const char *path);

/* With the lock: saves a manifest that is not current and leases it, for as long as `arena` lasts.
 * Returns its path. */
MUST_CHECK const char *database_lease_aside(const Database *database, Arena *arena,
                                            const Manifest *manifest);

/* With the lock: makes `manifest` the current one, durably. Fails if the folder now holds another
 * database, for which that lock does not count, or another version than `former`. */
MUST_CHECK bool database_publish(const Database *database, Arena *arena, const Manifest *manifest,
                                 uint64_t former);
