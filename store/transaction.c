#include "store/transaction.h"

#include "base/cluster.h"
#include "store/sweep.h"

#include <errno.h>
#include <fcntl.h>

static bool begin(Database *database, Arena *arena) {
    Arena *lease;
    const Manifest *manifest;
    Transaction *transaction;
    TRY(database_lock(database, arena) && (lease = arena_child(arena)) &&
        (manifest = database_lease(database, lease, NULL)));
    TRY(sweep_defer(database, arena, manifest->identity) && ALLOCATE(arena, transaction, 1));
    *transaction = (Transaction){arena, manifest->version, .is_entered = true};
    arena_close(lease);
    TRY(cluster_agree(arena_context(arena)));
    database->transaction = transaction;
    return true;
}

bool transaction_begin(Database *database) {
    Arena *arena = arena_child(database->arena);
    bool begun = arena && begin(database, arena);
    arena_close(begun ? NULL : arena);
    return begun;
}

bool transaction_add_segment(const Database *database, const char *name) {
    Transaction *transaction = database->transaction;
    const char *path = arena_format(transaction->arena, "%s/%s", database->segment_folder, name);
    return path && VECTOR_PUSH(transaction->arena, &transaction->unsynced, path);
}

bool transaction_advance(const Database *database, const Manifest *manifest) {
    Transaction *transaction = database->transaction;
    Arena *lease;
    const char *head;
    TRY((lease = arena_child(transaction->arena)) &&
        (head = database_lease_aside(database, lease, manifest)));
    arena_close(transaction->head_lease);
    transaction->head_lease = lease;
    transaction->head = head;
    return true;
}

/* A segment that is missing was merged into another, and has been swept away. */
static bool sync_segments(const Database *database, Arena *scratch) {
    const Names *paths = &database->transaction->unsynced;
    VECTOR_EACH(path, paths) {
        const File *file;
        TRY((!path_exists(*path) && errno == ENOENT) ||
            ((file = file_open(scratch, *path, O_RDONLY)) && file_sync(file)));
        arena_clear(scratch);
    }
    return !paths->count || folder_sync(scratch, database->segment_folder);
}

bool transaction_publish(const Database *database, Arena *arena) {
    Context *context = arena_context(arena);
    const Transaction *transaction = database->transaction;
    Arena *scratch;
    const Manifest *latest;
    TRY((scratch = arena_child(arena)) && sync_segments(database, scratch));
    TRY((latest = database_lease(database, scratch, NULL)) && cluster_agree_to_finish(context));
    TRY(!transaction->head || database_publish(database, scratch, latest, transaction->version));
    arena_close(scratch);
    return cluster_agree(context);
}

void transaction_close(Database *database) {
    Transaction *transaction = database->transaction;
    database->transaction = NULL;
    arena_close(transaction ? transaction->arena : NULL);
}
