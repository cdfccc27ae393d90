#include "store/database.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/progress.h"
#include "base/protobuf.h"
#include "store/change.h"
#include "store/disk_cache.h"
#include "store/version.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const FOLDERS[] = {"segments", "retired", "pins", "jobs", "projections"};

char *database_path(const Database *database, Arena *arena, const char *name) {
    return arena_format(arena, "%s/%s", database->path, name);
}

bool database_is_at(const char *folder) {
    static const char *const PARTS[] = {"MANIFEST", "segments", "pins"};
    for (size_t i = 0; i < LENGTH(PARTS); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, PARTS[i]);
        TRY(path_exists(path));
    }
    return true;
}

/* Unlocks explicitly. Closing the file would leave it locked if an embedding program has forked a
 * child, which shares the lock. */
static void release_lock(void *file) {
    flock(((File *)file)->descriptor, LOCK_UN);
}

static bool take_lock(const Database *database, Arena *arena) {
    const char *path;
    File *file;
    TRY(path = database_path(database, arena, "LOCK"));
    TRY(file = file_open(arena, path, O_RDWR | O_CREAT));
    for (bool told = false; flock(file->descriptor, LOCK_EX | LOCK_NB) != 0; told = true) {
        TRY(errno == EWOULDBLOCK || fail_system(file->context, "lock", path));
        if (!told) {
            notify(file->context, "waiting for another job to finish writing to %s",
                   database->path);
            progress_begin(file->context, "waiting to write", PROGRESS_SHARE, 0);
        }
        TRY(cancellation_pause(file->context));
    }
    progress_end(file->context);
    return arena_defer(arena, release_lock, file);
}

bool database_lock(const Database *database, Arena *arena) {
    Context *context = arena_context(arena);
    TRY(change_is_allowed(context) && cluster_agree(context));
    if (database->transaction) {
        return database->transaction->is_entered ||
               fail(context, ERROR_BUSY,
                    "another session has a transaction open on %s; try again when it has ended",
                    database->name);
    }
    bool locked = context->rank != 0 || take_lock(database, arena);
    cluster_idle(context);
    return cluster_agree(context) && locked;
}

static Manifest *first_manifest(Arena *arena, uint32_t shards) {
    Manifest *manifest = message_new(arena, &disk__manifest__descriptor);
    for (int kind = 0; manifest && kind < ELEMENT_KINDS; kind++) {
        Elements *elements = message_new(arena, &disk__elements__descriptor);
        if (!elements || !ALLOCATE_ZEROED(arena, elements->next_places, shards) ||
            !schema_add_label(arena, elements, DEFAULT_SCHEMA, 0) ||
            !MESSAGE_PUSH(arena, manifest, elements, elements)) {
            return NULL;
        }
        elements->n_next_places = shards;
        elements->labels[0]->declared = true;
        manifest->format = STORE_FORMAT;
        manifest->shards = shards;
        manifest->identity = unique_token();
    }
    return manifest;
}

/* A folder may become a database if it holds nothing but what an interrupted creation left. */
static bool check_vacant(const Database *database, Arena *arena) {
    const char **paths;
    size_t count;
    TRY(folder_list(arena, database->path, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        const char *name = strrchr(paths[i], '/') + 1;
        bool ours = strcmp(name, "LOCK") == 0 || strcmp(name, "lost+found") == 0 ||
                    text_starts_with(text_of(name), text_of("MANIFEST"));
        for (size_t k = 0; k < LENGTH(FOLDERS); k++) {
            ours |= strcmp(name, FOLDERS[k]) == 0;
        }
        if (!ours) {
            return fail(arena_context(arena), ERROR_INVALID,
                        "%s is not a Shoal database, and holds other files such as %s",
                        database->path, name);
        }
    }
    return true;
}

static bool create(const Database *database, Arena *arena, const char *current, uint32_t shards) {
    Context *context = arena_context(arena);
    TRY(folder_make(context, database->path) && check_vacant(database, arena));
    TRY(take_lock(database, arena));
    if (path_exists(current)) {
        return true; /* Another job was first. */
    }
    for (size_t i = 0; i < LENGTH(FOLDERS); i++) {
        const char *folder;
        TRY((folder = database_path(database, arena, FOLDERS[i])) && folder_make(context, folder));
    }
    const char **segments;
    size_t count;
    TRY(folder_list(arena, database->segment_folder, &segments, &count));
    if (count) {
        return fail(context, ERROR_IO, "%s is missing; restore it from a backup", current);
    }

    Manifest *manifest;
    const char *parent;
    TRY(manifest = first_manifest(arena, shards ? shards : DEFAULT_SHARDS));
    TRY(message_save(arena, &manifest->base, current, true));
    TRY((parent = database_path(database, arena, "..")) && folder_sync(arena, parent));
    notify(context, "created the database %s", database->path);
    return true;
}

static bool prepare(const Database *database, Arena *arena, DatabaseOptions options) {
    Context *context = arena_context(arena);
    const char *current;
    TRY(current = database_path(database, arena, "MANIFEST"));
    if (context->rank == 0 && !path_exists(current) && errno == ENOENT) {
        if (!options.create) {
            return fail(context, ERROR_INVALID, "there is no database at %s", database->path);
        }
        TRY(create(database, arena, current, options.shards));
    }
    const Manifest *manifest;
    TRY(manifest = database_lease(database, arena, NULL));
    if (options.shards && options.shards != manifest->shards) {
        return fail(context, ERROR_INVALID,
                    "%s has %u shards, which was fixed when it was created; leave out --shards",
                    database->path, manifest->shards);
    }
    return true;
}

Database *database_open(Arena *arena, const char *path, DatabaseOptions options) {
    Database *database;
    Text trimmed = text_of(path);
    while (trimmed.length > 1 && text_ends_with(trimmed, text_of("/"))) {
        trimmed.length--;
    }
    if (!ALLOCATE_ZEROED(arena, database, 1) || !(database->path = arena_copy(arena, trimmed))) {
        return NULL;
    }
    const char *slash = strrchr(database->path, '/');
    database->arena = arena;

    database->name = slash ? slash + 1 : database->path;
    database->segment_folder = database_path(database, arena, "segments");

    database->footers = (Footers){arena, database->segment_folder};
    Arena *scratch = arena_child(arena);
    bool opened = database->segment_folder && scratch && prepare(database, scratch, options) &&
                  disk_cache_locate(database);
    arena_close(scratch);
    return opened ? database : NULL;
}

/* A sweep may expire the file between our opening and locking it, so the lease counts only if the
 * file still has its name afterwards. NFS refuses to lock one that another host has deleted. */
static bool try_lease(Arena *arena, const char *path, File **leased) {
    File *file;
    TRY(file = file_open(arena, path, O_RDONLY));
    while (flock(file->descriptor, LOCK_SH) != 0 && errno != ESTALE) {
        TRY(errno == EINTR || fail_system(file->context, "lock", path));
        TRY(cancellation_poll(file->context) && cancellation_process_goes_on(file->context));
    }
    *leased = file_has_its_name(file) ? file : NULL;
    return *leased || cancellation_poll(file->context);
}

static FileStamp stamp_of(const struct stat *status) {
    return (FileStamp){status->st_dev, status->st_ino, status->st_size, status->st_mtim.tv_sec,
                       status->st_mtim.tv_nsec};
}

static bool has_stamp(const char *path, const FileStamp *stamp) {
    struct stat status;
    path_refresh(path);
    TRY(stat(path, &status) == 0);
    FileStamp found = stamp_of(&status);
    return memcmp(&found, stamp, sizeof found) == 0;
}

static bool lease_file(Arena *arena, const char *path, FileStamp *stamp, Text *sealed) {
    File *file = NULL;
    while (!file) {
        Arena *lease;
        TRY((lease = arena_child(arena)) && try_lease(lease, path, &file));
        if (!file) {
            arena_close(lease);
        }
    }
    struct stat status;
    char *bytes;
    TRY(fstat(file->descriptor, &status) == 0 || fail_system(file->context, "read", path));
    size_t size = (size_t)status.st_size;
    *stamp = stamp_of(&status);
    TRY(ALLOCATE(arena, bytes, size));
    *sealed = (Text){bytes, size};
    return file_read_at(file, 0, bytes, size);
}

static bool check_manifest(Context *context, const Manifest *manifest, const char *path) {
    if (manifest->format > STORE_FORMAT) {
        return fail(context, ERROR_UNSUPPORTED,
                    "%s is of format %u, and this Shoal reads up to format %d; use a newer one",
                    path, manifest->format, STORE_FORMAT);
    }
    bool sound = manifest->shards >= 1 && manifest->shards <= MOST_SHARDS &&
                 manifest->n_elements == ELEMENT_KINDS &&
                 manifest->n_ancestors <= manifest->version;
    for (int kind = 0; sound && kind < ELEMENT_KINDS; kind++) {
        sound = manifest->elements[kind]->n_next_places == manifest->shards;
    }
    for (size_t i = 0; sound && i < manifest->n_snapshots; i++) {
        sound = manifest->snapshots[i]->n_counts == ELEMENT_KINDS;
    }
    return sound || fail_damaged(context, path);
}

static bool lease_if_new(Arena *arena, const char *path, FileStamp *stamp, Manifest **manifest) {
    Context *context = arena_context(arena);
    Text sealed = {0};
    TRY(path);
    if (context->rank == 0 && !(stamp->size && has_stamp(path, stamp))) {
        TRY(lease_file(arena, path, stamp, &sealed) &&
            (sealed.length || fail_damaged(context, path)));
    }
    *manifest = NULL;
    return cluster_broadcast(arena, 0, &sealed) &&
           (!sealed.length ||
            ((*manifest = message_unseal(arena, &disk__manifest__descriptor, sealed, path)) &&
             check_manifest(context, *manifest, path)));
}

static const char *current_path(const Database *database, Arena *arena) {
    const Transaction *transaction = database_transaction(database);
    return transaction && transaction->head ? arena_copy(arena, text_of(transaction->head))
                                            : database_path(database, arena, "MANIFEST");
}

bool database_lease_if_new(const Database *database, Arena *arena, FileStamp *stamp,
                           Manifest **manifest) {
    return lease_if_new(arena, current_path(database, arena), stamp, manifest);
}

Manifest *database_lease_file(Arena *arena, const char *path) {
    Manifest *manifest;
    return lease_if_new(arena, path, &(FileStamp){0}, &manifest) ? manifest : NULL;
}

Manifest *database_lease(const Database *database, Arena *arena, const char *pin) {
    return database_lease_file(arena, pin ? arena_format(arena, "%s/pins/%s", database->path, pin)
                                          : current_path(database, arena));
}

Manifest *database_peek(const Database *database, Arena *arena) {
    const char *path = database_path(database, arena, "MANIFEST");
    return path ? message_load(arena, &disk__manifest__descriptor, path) : NULL;
}

bool database_check_identity(const Database *database, Context *context, const Manifest *earlier,
                             const Manifest *later) {
    return earlier->identity == later->identity ||
           fail(context, ERROR_INVALID,
                "the database %s was deleted and created again while this job ran; run it again",
                database->path);
}

bool database_pin(const Database *database, Arena *arena, const Manifest *manifest,
                  const char *pin) {
    const char *path = arena_format(arena, "%s/pins/%s", database->path, pin);
    return path && message_save(arena, &manifest->base, path, true);
}

static char *retired_path(const Database *database, Arena *arena) {
    return arena_format(arena, "%s/retired/%016" PRIx64, database->path, unique_token());
}

/* The manifest is not synced: a power cut ends its lease too. */
const char *database_lease_aside(const Database *database, Arena *arena, const Manifest *manifest) {
    const char *path = retired_path(database, arena);
    return path && message_save(arena, &manifest->base, path, false) &&
                   lease_file(arena, path, &(FileStamp){0}, &(Text){0})
               ? path
               : NULL;
}

bool database_retire(const Database *database, Arena *arena, const char *path) {
    const char *retired;
    TRY(retired = retired_path(database, arena));
    path_refresh(path);
    /* The name is new, so it exists only if NFS had to repeat a request that had succeeded. */
    return link(path, retired) == 0 || errno == ENOENT || errno == EEXIST ||
           fail_system(arena_context(arena), "write", retired);
}

bool database_unpin(const Database *database, Arena *arena, const char *pin) {
    const char *path;
    TRY(path = arena_format(arena, "%s/pins/%s", database->path, pin));
    TRY(database_retire(database, arena, path));
    unlink(path);
    return true;
}

/* The lock keeps other writers out, unless its file was deleted or hosts do not share locks. */
static bool check_succession(const Database *database, Context *context, const Manifest *current,
                             uint64_t former) {
    return current->version == former ||
           fail(context, ERROR_IO,
                "another job has written to %s while this one held its lock; do not delete LOCK, "
                "and mount the file system so that flock holds across hosts",
                database->path);
}

bool database_publish(const Database *database, Arena *arena, const Manifest *manifest,
                      uint64_t former) {
    const char *path;
    const Manifest *current;
    TRY((path = database_path(database, arena, "MANIFEST")) &&
        (current = database_peek(database, arena)));
    Meter *meter = &arena_context(arena)->meter;
    return database_check_identity(database, arena_context(arena), manifest, current) &&
           check_succession(database, arena_context(arena), current, former) &&
           version_fingerprint(arena, current, &meter->version_replaced) &&
           version_fingerprint(arena, manifest, &meter->version_made) &&
           database_retire(database, arena, path) && change_save(arena, &manifest->base, path);
}
