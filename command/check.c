/* shoal check: goes through every file of a database, and tells of all that are damaged. */
#include "base/cluster.h"
#include "base/progress.h"
#include "base/protobuf.h"
#include "command/command.h"
#include "compute/checkpoint.h"
#include "compute/checkpoint_files.h"
#include "projection/catalog.h"
#include "projection/image.h"
#include "store/disk_cache.h"
#include "store/job.h"
#include "store/verify.h"

#include <unistd.h>

typedef struct Check {
    Arena *arena;
    Arena *scratch;
    Context *context;
    Database *database;
    /* The messages of the faults. This and the next two are the same on all ranks. */
    Dictionary faults;
    Dictionary segments; /* The names of the segments that have been verified. */
    Indexes soundness;   /* For each of those, whether it was sound. */
    size_t projections;
    size_t images;
} Check;

static bool note_fault(Check *check, const char *fault) {
    uint32_t ordinal;
    return dictionary_intern(&check->faults, text_of(fault), &ordinal);
}

/* Collective. Agrees on the outcome of a step. An I/O error is moved to `fault`, so that the check
 * can go on; any other error ends the check. */
static bool catch_fault(Check *check, bool succeeded, bool *sound, Error *fault) {
    *sound = cluster_agree(check->context) && succeeded;
    if (!*sound) {
        *fault = check->context->error;
        TRY(fault->kind == ERROR_IO);
        context_recover(check->context);
    }
    return true;
}

/* Collective. As catch_fault, and records the fault. */
static bool record_outcome(Check *check, bool succeeded, bool *sound) {
    Error fault;
    return catch_fault(check, succeeded, sound, &fault) &&
           (*sound || note_fault(check, fault.message));
}

/* Collective. The entry in a file, or NULL if the file has gone. */
static bool read_entry(Arena *arena, const char *path, const CatalogEntry **entry) {
    Buffer sealed = {arena};
    if (arena_context(arena)->rank == 0) {
        TRY(message_load_if_any(arena, &catalog__entry__descriptor, path, entry));
        TRY(!*entry || message_seal(&sealed, &(*entry)->base));
    }
    Text bytes = buffer_text(&sealed);
    *entry = NULL;
    TRY(cluster_broadcast(arena, 0, &bytes));
    return !bytes.length ||
           (*entry = message_unseal(arena, &catalog__entry__descriptor, bytes, path));
}

/* The current version, a snapshot, or the one that a projection pins. */
typedef struct CheckedVersion {
    const char *snapshot_file;
    const char *pin;
    const char *entry_path;
} CheckedVersion;

/* Collective. As record_outcome, but a missing pin is no fault if another job has just dropped or
 * replaced its projection. */
static bool record_version_outcome(Check *check, CheckedVersion version, bool succeeded,
                                   bool *sound) {
    Error fault;
    const CatalogEntry *entry;
    TRY(catch_fault(check, succeeded, sound, &fault));
    if (!*sound && version.pin) {
        TRY(read_entry(check->arena, version.entry_path, &entry));
        if (!entry || strcmp(entry->pin, version.pin) != 0) {
            return true;
        }
    }
    return *sound || note_fault(check, fault.message);
}

static bool check_segments(Check *check, const Manifest *manifest, bool *all_sound) {
    progress_begin(check->context, "checking segments", PROGRESS_SHARE, manifest->n_segments);
    for (size_t i = 0; i < manifest->n_segments; i++) {
        const Disk__SegmentEntry *entry = manifest->segments[i];
        uint32_t ordinal;
        TRY(dictionary_intern(&check->segments, text_of(entry->name), &ordinal));
        if (ordinal == check->soundness.count) {
            bool sound;
            TRY(record_outcome(check, verify_segment(check->database, check->scratch, entry, i),
                               &sound));
            TRY(VECTOR_PUSH(check->arena, &check->soundness, sound));
            arena_clear(check->scratch);
        }
        *all_sound &= check->soundness.items[ordinal] != 0;
        progress_add(check->context, 1);
    }
    return true;
}

/* The version is leased, which keeps other jobs from deleting its segments and its snapshots. */
static bool check_version(Check *check, CheckedVersion version) {
    const char *pin = version.pin;
    const char *file = version.snapshot_file;
    Arena *arena;
    const char *path;
    bool sound;
    TRY(arena = arena_child(check->arena));
    TRY(path = arena_format(arena, "%s/%s%s", check->database->path,
                            pin    ? "pins/"
                            : file ? "snapshots/"
                                   : "MANIFEST",
                            pin    ? pin
                            : file ? file
                                   : ""));

    Manifest *manifest = database_lease_file(arena, path);
    TRY(record_version_outcome(check, version, manifest, &sound));
    size_t snapshots = sound && !pin ? manifest->n_snapshots : 0;
    TRY(!sound || check_segments(check, manifest, &sound));
    if (sound) {
        const Snapshot *snapshot = snapshot_of(check->database, arena, manifest);
        bool verified = snapshot && verify_references(snapshot, path, !pin);
        TRY(record_version_outcome(check, version, verified, &sound));
    }
    for (size_t i = 0; i < snapshots; i++) {
        TRY(check_version(check, (CheckedVersion){manifest->snapshots[i]->file}));
    }
    arena_close(arena);
    return true;
}

/* Collective. Lists the files with that ending or, if it is NULL, the records of jobs. Only rank 0
 * reads the folder, since other jobs may be changing it. */
static bool list_files(Check *check, const char *folder, const char *ending, Names *names) {
    Buffer listing = {check->arena};
    if (check->context->rank == 0) {
        const char *path;
        const char **paths;
        size_t count = 0;
        TRY(path = database_path(check->database, check->arena, folder));
        TRY(access(path, F_OK) != 0 || folder_list(check->arena, path, &paths, &count));
        for (size_t i = 0; i < count; i++) {
            bool wanted = ending ? text_ends_with(text_of(paths[i]), text_of(ending))
                                 : job_is_record(paths[i]);
            TRY(!wanted || buffer_append(&listing, paths[i], strlen(paths[i]) + 1));
        }
    }
    Text all = buffer_text(&listing);
    TRY(cluster_broadcast(check->arena, 0, &all));
    for (size_t at = 0; at < all.length; at += strlen(all.data + at) + 1) {
        TRY(VECTOR_PUSH(check->arena, names, all.data + at));
    }
    return true;
}

static bool check_projections(Check *check) {
    Names paths = {0};
    TRY(list_files(check, "projections", ".entry", &paths));
    VECTOR_EACH(path, &paths) {
        bool sound;
        const CatalogEntry *entry = NULL;
        TRY(record_outcome(check, read_entry(check->arena, *path, &entry), &sound));
        TRY(!sound || !entry || !entry->done ||
            check_version(check, (CheckedVersion){NULL, entry->pin, *path}));
        check->projections++;
    }
    return true;
}

typedef bool FileCheck(Arena *arena, const char *path);

static bool verify_job(Arena *arena, const char *path) {
    return message_load(arena, &disk__job__descriptor, path);
}

/* Collective. Verifies files, each on one rank if they `are_shared`, and gives all ranks the
 * faults. */
static bool check_files(Check *check, const Names *paths, bool are_shared, FileCheck *verify,
                        const char *advice) {
    Context *context = check->context;
    Buffer found = {check->arena};
    VECTOR_EACH(path, paths) {
        bool mine = !are_shared || (path - paths->items) % context->ranks == context->rank;
        if (mine && !verify(check->scratch, *path)) {
            TRY(context->error.kind == ERROR_IO);
            context_recover(context);
            bool deleted = access(*path, F_OK) != 0;
            TRY(deleted || buffer_format(&found, "%s; %s%c", context->error.message, advice, 0));
        }
        arena_clear(check->scratch);
    }
    Text *all;
    TRY(cluster_gather_all(check->arena, buffer_text(&found), &all));
    for (const Text *each = all; each < all + context->ranks; each++) {
        for (size_t at = 0; at < each->length; at += strlen(each->data + at) + 1) {
            TRY(note_fault(check, each->data + at));
        }
    }
    return true;
}

static bool list_local_images(const Check *check, Names *names) {
    const Database *database = check->database;
    const char **paths;
    size_t count = 0;
    TRY(!database->local_folder || !path_exists(database->cache_folder) ||
        folder_list(check->arena, database->cache_folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        TRY(!text_ends_with(text_of(paths[i]), text_of(CACHED_ENDING)) ||
            VECTOR_PUSH(check->arena, names, paths[i]));
    }
    return true;
}

static bool check_images(Check *check) {
    static const char ADVICE[] = "the next job that uses it will rebuild it";
    Names shared = {0};
    Names local = {0};
    TRY(list_files(check, "projections", ".image", &shared) &&
        list_files(check, "cache", CACHED_ENDING, &shared) && list_local_images(check, &local));
    check->images = shared.count + local.count;
    return check_files(check, &shared, true, image_verify, ADVICE) &&
           check_files(check, &local, false, image_verify, ADVICE);
}

static bool conclude(const Check *check) {
    const Text *faults = check->faults.keys.items;
    size_t count = check->faults.keys.count;
    if (count == 0) {
        notify(check->context, "%s is sound (segments: %zu, projections: %zu, images: %zu)",
               check->database->path, check->soundness.count, check->projections, check->images);
        return true;
    }
    Buffer others = {check->arena};
    for (size_t i = 1; i < count; i++) {
        warn(check->context, "%s", faults[i].data);
    }
    TRY(count == 1 || buffer_format(&others, " (the first of %zu faults)", count));
    return fail(check->context, ERROR_IO, "%s%.*s", faults[0].data, (int)others.count,
                others.count ? others.items : "");
}

static bool run_check(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Check check = {arena, arena_child(arena), arena_context(arena), .faults = {{arena}},
                   .segments = {{arena}}};
    VECTOR_EACH(argument, &invocation->arguments) {
        TRY(argument->flag || fail(check.context, ERROR_SYNTAX,
                                   "check takes only flags, not \"%s\"", argument->value));
    }
    meter_restart(check.context);
    TRY(check.scratch &&
        (check.database = database_open(arena, invocation->database_path, (DatabaseOptions){0})));
    TRY(check_version(&check, (CheckedVersion){0}) && check_projections(&check));

    Names jobs = {0};
    Names checkpoints = {0};
    TRY(list_files(&check, "jobs", NULL, &jobs) &&
        list_files(&check, "checkpoints", HEADER_ENDING, &checkpoints));
    TRY(check_images(&check));
    TRY(check_files(&check, &jobs, true, verify_job, "clear().job(N) deletes it"));
    TRY(check_files(&check, &checkpoints, true, checkpoint_verify, "its job cannot be resumed"));
    return conclude(&check) && report_add(invocation->report, invocation->line);
}

const Command CHECK_COMMAND = {
    "check",
    "",
    "verify every checksum and reference of a database",
    "mpirun -np 4 shoal check --db shop",
    (const Flag[]){{NULL}},
    run_check,
};
