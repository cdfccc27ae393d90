#include "store/disk_cache.h"

#include "base/protobuf.h"
#include "store/permissions.h"
#include "store/version.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    USUAL_SHARE = 4 /* Without --cache, the cache may take the free space divided by this. */
};

/* Makes a folder that only this user can enter. Others may be able to write to the parent that
 * --local names, and the contents of an image are trusted. */
static bool make_private_folder(Context *context, const char *parent, const char *path) {
    struct stat status;
    mkdir(parent, 0777);
    if (mkdir(path, 0700) != 0 && errno != EEXIST) {
        warn(context, "cannot create %s: %m; nothing is kept there", path);
        return true;
    }
    return (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid()) ||
           fail(context, ERROR_INVALID, "%s is not a folder of your own; choose another --local",
                path);
}

bool disk_cache_locate(Database *database) {
    Arena *arena = database->arena;
    Context *context = arena_context(arena);
    const char *parent = context->process->local_folder;
    if (parent) {
        char whole[PATH_MAX];
        TRY(realpath(database->path, whole) || fail_system(context, "find", database->path));
        TRY(database->local_folder =
                arena_format(arena, "%s/shoal-%016" PRIx64, parent,
                             hash_combine(hash_text(text_of(whole)), geteuid())));
        TRY(make_private_folder(context, parent, database->local_folder));
    }
    return (database->cache_folder =
                arena_format(arena, "%s/cache", parent ? database->local_folder : database->path));
}

static char *path_of_key(const Database *database, Arena *arena, const char *key) {
    return arena_format(arena, "%s/%s.of-%d.", database->cache_folder, key,
                        arena_context(database->arena)->ranks);
}

char *disk_cache_path(const Database *database, Arena *arena, const char *key, const char *name) {
    const char *start = path_of_key(database, arena, key);
    return start ? arena_format(arena, "%s%s.%d" CACHED_ENDING, start, name,
                                arena_context(arena)->rank)
                 : NULL;
}

void disk_cache_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

/* The state of a sweep or an eviction. It has a context of its own, so that its errors do not fail
 * the statement. */
typedef struct Maintenance {
    const Database *database;
    Process process;
    Arena *arena;
    Dictionary keys; /* The keys of the versions and pins that the database holds. */
} Maintenance;

static bool maintenance_open(Maintenance *maintenance, const Database *database) {
    *maintenance = (Maintenance){database};
    return (maintenance->keys.table.arena = maintenance->arena =
                arena_open(process_init(&maintenance->process)));
}

static Text key_of(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    return (Text){name, strcspn(name, ".")};
}

static bool note_key(Maintenance *maintenance, const char *key) {
    uint32_t ordinal;
    return key && dictionary_intern(&maintenance->keys, text_of(key), &ordinal);
}

static bool note_version(Maintenance *maintenance, const Manifest *manifest) {
    return note_key(maintenance, version_key(maintenance->arena, manifest, false)) &&
           note_key(maintenance, version_key(maintenance->arena, manifest, true));
}

static bool list_keys(Maintenance *maintenance) {
    Arena *arena = maintenance->arena;
    const Manifest *current;
    const char *path;
    TRY((current = database_peek(maintenance->database, arena)) &&
        note_version(maintenance, current));
    for (size_t i = 0; i < current->n_snapshots; i++) {
        const Manifest *snapshot;
        TRY(path = arena_format(arena, "%s/snapshots/%s", maintenance->database->path,
                                current->snapshots[i]->file));
        TRY(message_load_if_any(arena, &disk__manifest__descriptor, path, &snapshot));
        TRY(!snapshot || note_version(maintenance, snapshot));
    }

    const char **pins;
    size_t count;
    TRY((path = database_path(maintenance->database, arena, "pins")) &&
        folder_list(arena, path, &pins, &count));
    for (size_t i = 0; i < count; i++) {
        TRY(note_key(maintenance, strrchr(pins[i], '/') + 1));
    }
    return true;
}

static bool is_needed(const Maintenance *maintenance, const char *path) {
    return dictionary_find(&maintenance->keys, key_of(path)) != NOT_FOUND;
}

typedef struct CachedFile {
    const char *path;
    uint64_t size;
    double used;
} CachedFile;

static int order_by_use(const void *a, const void *b) {
    return COMPARE(((const CachedFile *)a)->used, ((const CachedFile *)b)->used);
}

static bool find_limit(const Database *database, uint64_t used, uint64_t *limit) {
    struct statvfs system;
    TRY(statvfs(database->cache_folder, &system) == 0);
    uint64_t space = (uint64_t)system.f_bavail * system.f_frsize + used;
    size_t given = arena_context(database->arena)->process->cache_limit;
    *limit = given == SIZE_MAX ? space / USUAL_SHARE : SMALLER(given, space);
    return true;
}

/* Deletes the least recently used files until `needed` more bytes fit, or returns false if they
 * cannot. Paths that begin with `replaced` are about to be overwritten, and do not count. Those
 * that begin with `kept` are not deleted. */
static bool make_room(const Maintenance *maintenance, uint64_t needed, Text replaced, Text kept) {
    const char **paths;
    size_t count;
    CachedFile *evictable;
    TRY(folder_list(maintenance->arena, maintenance->database->cache_folder, &paths, &count) &&
        ALLOCATE(maintenance->arena, evictable, count));
    size_t evictables = 0;
    uint64_t used = 0;
    uint64_t spare = 0;
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        Text path = text_of(paths[i]);
        if (text_starts_with(path, replaced) || stat(paths[i], &status) != 0) {
            continue;
        }
        used += (uint64_t)status.st_size;
        if (!text_starts_with(path, kept) && text_ends_with(path, text_of(CACHED_ENDING))) {
            spare += (uint64_t)status.st_size;
            evictable[evictables++] =
                (CachedFile){paths[i], (uint64_t)status.st_size,
                             (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec};
        }
    }

    uint64_t limit;
    TRY(find_limit(maintenance->database, used, &limit) && used - spare + needed <= limit);
    qsort(evictable, evictables, sizeof *evictable, order_by_use);
    for (size_t i = 0; i < evictables && used + needed > limit; i++) {
        unlink(evictable[i].path);
        used -= evictable[i].size;
    }
    return true;
}

static bool admits(Maintenance *maintenance, const char *path, uint64_t size,
                   const char *kept_key) {
    const Database *database = maintenance->database;
    const Context *context = arena_context(database->arena);
    TRY(database->local_folder || !context->write_ban);
    TRY(list_keys(maintenance) && is_needed(maintenance, path));
    TRY(folder_make_like(arena_context(maintenance->arena), database->cache_folder,
                         database->segment_folder) &&
        access(database->cache_folder, W_OK) == 0);
    TRY(database->local_folder || permissions_restrict(database, database->cache_folder));

    const char *kept;
    TRY(kept = path_of_key(database, maintenance->arena, kept_key));
    const char *rank = memrchr(path, '.', strlen(path) - strlen(CACHED_ENDING));
    int sharers = database->local_folder ? context->process->host_ranks : context->ranks;
    return make_room(maintenance, size * (uint64_t)sharers, (Text){path, (size_t)(rank + 1 - path)},
                     text_of(kept));
}

bool disk_cache_admits(const Database *database, const char *path, uint64_t size,
                       const char *kept_key) {
    Maintenance maintenance;
    bool admitted =
        maintenance_open(&maintenance, database) && admits(&maintenance, path, size, kept_key);
    arena_close(maintenance.arena);
    return admitted;
}

/* The files are listed before the keys, so that one of a newer version is not taken for stale. */
static bool sweep_folder(Maintenance *maintenance, const char *folder, bool unfinished) {
    const char **paths;
    size_t count = 0;
    TRY(folder &&
        (!path_exists(folder) || folder_list(maintenance->arena, folder, &paths, &count)));
    TRY(count == 0 || list_keys(maintenance));
    for (size_t i = 0; i < count; i++) {
        bool is_whole = text_ends_with(text_of(paths[i]), text_of(CACHED_ENDING));
        if (!is_needed(maintenance, paths[i]) ||
            (unfinished && !is_whole && !path_is_locked(paths[i]))) {
            unlink(paths[i]);
        }
    }
    return true;
}

/* A job with --local sweeps the shared folder too, which jobs without it may have filled. */
static void sweep(const Database *database, bool unfinished) {
    Maintenance maintenance;
    if (maintenance_open(&maintenance, database)) {
        if (arena_context(database->arena)->rank == 0 || !unfinished) {
            sweep_folder(&maintenance, database_path(database, maintenance.arena, "cache"),
                         unfinished);
        }
        if (database->local_folder) {
            sweep_folder(&maintenance, database->cache_folder, unfinished);
        }
    }
    arena_close(maintenance.arena);
}

void disk_cache_sweep(const Database *database) {
    sweep(database, false);
}

void disk_cache_tidy(const Database *database) {
    sweep(database, true);
    if (arena_context(database->arena)->rank == 0) {
        char shared[PATH_MAX];
        snprintf(shared, sizeof shared, "%s/cache", database->path);
        permissions_restrict(database, shared);
    }
}
