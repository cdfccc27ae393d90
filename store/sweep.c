#include "store/sweep.h"

#include "base/protobuf.h"
#include "store/disk_cache.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

typedef struct FileSweep {
    const Database *database;
    uint64_t identity;
    Arena *arena;
    Dictionary segments; /* The names of the files in segments/ that are needed. */
    /* The names of the files in snapshots/ that are needed. */
    Dictionary snapshots;
} FileSweep;

static bool note_name(Dictionary *names, const char *name) {
    uint32_t ordinal;
    return dictionary_intern(names, text_of(name), &ordinal);
}

static bool is_noted(const Dictionary *names, const char *path) {
    return dictionary_find(names, text_of(strrchr(path, '/') + 1)) != NOT_FOUND;
}

static bool note_manifest(FileSweep *sweep, const Manifest *manifest, bool with_snapshots) {
    for (size_t i = 0; i < manifest->n_segments; i++) {
        TRY(note_name(&sweep->segments, manifest->segments[i]->name));
    }
    for (size_t i = 0; with_snapshots && i < manifest->n_snapshots; i++) {
        TRY(note_name(&sweep->snapshots, manifest->snapshots[i]->file));
    }
    return true;
}

static bool note_file(FileSweep *sweep, const char *path, bool with_snapshots) {
    const Manifest *manifest;
    return message_load_if_any(sweep->arena, &disk__manifest__descriptor, path, &manifest) &&
           (!manifest || note_manifest(sweep, manifest, with_snapshots));
}

static bool is_temporary(const char *path) {
    return text_ends_with(text_of(path), text_of(".tmp"));
}

/* Deletes a retired manifest unless it is leased. */
static bool expire(const char *path) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    bool expired = descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0 && !unlink(path);
    if (descriptor >= 0) {
        close(descriptor);
    }
    return expired;
}

static bool note_folder(FileSweep *sweep, const char *name) {
    const char *folder;
    const char **paths;
    size_t count;
    TRY((folder = database_path(sweep->database, sweep->arena, name)) &&
        folder_list(sweep->arena, folder, &paths, &count));
    bool retired = strcmp(name, "retired") == 0;
    for (size_t i = 0; i < count; i++) {
        TRY((retired && expire(paths[i])) || is_temporary(paths[i]) ||
            note_file(sweep, paths[i], retired));
    }
    return true;
}

/* Syncs the database's folder before the first deletion. If the last writer died before it synced
 * its rename, a power cut could bring back a manifest that needs the deleted file. */
static bool sync_once(const FileSweep *sweep, bool *synced) {
    return *synced || (*synced = folder_sync(sweep->arena, sweep->database->path));
}

/* Deletes the manifests of dropped snapshots. Each is retired first, since a job may be reading it.
 * The folder does not exist before the first snapshot. */
static bool sweep_snapshots(FileSweep *sweep, bool *synced) {
    const char *folder;
    const char **paths;
    size_t count = 0;
    TRY(folder = database_path(sweep->database, sweep->arena, "snapshots"));
    TRY(!path_exists(folder) || folder_list(sweep->arena, folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        if (is_noted(&sweep->snapshots, paths[i])) {
            TRY(note_file(sweep, paths[i], false));
        } else {
            TRY(sync_once(sweep, synced) &&
                database_retire(sweep->database, sweep->arena, paths[i]));
            unlink(paths[i]);
        }
    }
    return true;
}

static bool sweep_database(FileSweep *sweep) {
    const Database *database = sweep->database;
    const char *current;
    const Manifest *manifest;
    TRY((current = database_path(database, sweep->arena, "MANIFEST")) &&
        (manifest = database_peek(database, sweep->arena)));
    if (manifest->identity != sweep->identity) {
        return true;
    }

    /* Other jobs turn leases into pins and pins into leases meanwhile. The new one is made before
     * the old one ends, so listing retired/ both before and after pins/ misses no version. */
    bool synced = false;
    TRY(note_manifest(sweep, manifest, true) && note_folder(sweep, "retired"));
    TRY(note_folder(sweep, "pins") && sweep_snapshots(sweep, &synced) &&
        note_folder(sweep, "retired"));

    const char **paths;
    size_t count;
    TRY(folder_list(sweep->arena, database->segment_folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        if (!is_noted(&sweep->segments, paths[i])) {
            TRY(sync_once(sweep, &synced));
            unlink(paths[i]);
        }
    }
    TRY(folder_list(sweep->arena, database->path, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        if (text_starts_with(text_of(paths[i]), text_of(current)) && is_temporary(paths[i])) {
            unlink(paths[i]);
        }
    }
    return true;
}

/* Runs in a context of its own: the writer has succeeded or failed by now, and a failed sweep must
 * not change that. */
static void run_sweep(void *data) {
    FileSweep *sweep = data;
    disk_cache_sweep(sweep->database);
    if (arena_context(sweep->database->arena)->rank != 0) {
        return;
    }
    Process process;
    Context *apart = process_init(&process);
    sweep->arena = sweep->segments.table.arena = sweep->snapshots.table.arena = arena_open(apart);
    if (sweep->arena && !sweep_database(sweep)) {
        warn(apart, "unused files were left in the database: %s", apart->error.message);
    }
    arena_close(sweep->arena);
}

bool sweep_defer(const Database *database, Arena *arena, uint64_t identity) {
    FileSweep *sweep;
    TRY(ALLOCATE(arena, sweep, 1));
    *sweep = (FileSweep){database, identity};
    return (arena_context(arena)->rank != 0 && !database->local_folder) ||
           arena_defer(arena, run_sweep, sweep);
}

void sweep_unless_locked(const Database *database, uint64_t identity) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/LOCK", database->path);
    path_refresh(path);
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        return;
    }
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
        run_sweep(&(FileSweep){database, identity});
    }
    close(descriptor);
}
