#include "compute/checkpoint_files.h"

#include "base/cluster.h"
#include "base/protobuf.h"
#include "compute/checkpoint_copy.h"
#include "store/permissions.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/file.h>
#include <unistd.h>

Text checkpoint_files_stem(const char *header_path) {
    return (Text){header_path, strlen(header_path) - strlen(HEADER_ENDING)};
}

static bool add_if_idle(Arena *arena, const char *path, FoundCheckpoints *all) {
    Text stem = checkpoint_files_stem(path);
    const char *lock;
    FoundCheckpoint found = {path};
    TRY(lock = arena_format(arena, "%.*s.lock", (int)stem.length, stem.data));
    TRY(path_is_locked(lock) ||
        message_load_if_any(arena, &saved__header__descriptor, path, &found.header));
    return !found.header || VECTOR_PUSH(arena, all, found);
}

bool checkpoint_files_list(const Database *database, Arena *arena, FoundCheckpoints *found) {
    const char *folder;
    const char **paths;
    size_t count = 0;
    TRY(folder = database_path(database, arena, "checkpoints"));
    TRY(!path_exists(folder) || folder_list(arena, folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        TRY(!text_ends_with(text_of(paths[i]), text_of(HEADER_ENDING)) ||
            add_if_idle(arena, paths[i], found));
    }
    return true;
}

static bool encode_headers(const FoundCheckpoints *usable, Arena *scratch, Buffer *all) {
    VECTOR_EACH(found, usable) {
        Buffer sealed = {scratch};
        TRY(message_seal(&sealed, &found->header->base) &&
            buffer_add_sized(all, text_of(found->path)) &&
            buffer_add_sized(all, buffer_text(&sealed)));
    }
    return true;
}

static bool share_found(CheckpointFiles *checkpoints, const FoundCheckpoints *usable) {
    Arena *arena = checkpoints->arena;
    Arena *scratch = checkpoints->statement;
    Buffer all = {scratch};
    TRY(encode_headers(usable, scratch, &all));
    Cursor cursor = {scratch, buffer_text(&all)};
    TRY(cluster_broadcast(scratch, 0, &cursor.rest));
    while (cursor.rest.length) {
        Text path;
        Text sealed;
        FoundCheckpoint found = {0};
        TRY(cursor_sized(&cursor, &path) && cursor_sized(&cursor, &sealed));
        TRY(found.path = arena_copy(arena, path));
        TRY(found.header = message_unseal(arena, &saved__header__descriptor, sealed, found.path));
        TRY(VECTOR_PUSH(arena, &checkpoints->found, found));
    }
    arena_clear(scratch);
    return true;
}

bool checkpoint_files_open(Arena *arena, const Database *database, CheckpointOptions options,
                           const FoundCheckpoints *usable, Saved__Journal *journal) {
    CheckpointFiles *checkpoints;
    TRY(ALLOCATE(arena, checkpoints, 1));
    *checkpoints = (CheckpointFiles){arena,
                                     database,
                                     options,
                                     database_path(database, arena, "checkpoints"),
                                     .journal = journal,
                                     .statement = arena_child(arena)};
    TRY(checkpoints->folder && checkpoints->statement && share_found(checkpoints, usable));
    arena_context(arena)->checkpoints = checkpoints;
    return true;
}

bool checkpoint_files_begin_statement(CheckpointFiles *checkpoints, Text text, uint64_t variables) {
    if (!checkpoints) {
        return true;
    }
    uint64_t key = hash_combine(checkpoints->options.parameters + variables, hash_text(text));
    return (checkpoints->text = arena_copy(checkpoints->statement, text)) &&
           (checkpoints->stem =
                arena_format(checkpoints->statement, "%s/%016" PRIx64, checkpoints->folder, key));
}

static bool begins_with(const char *path, const char *prefix) {
    return text_starts_with(text_of(path), text_of(prefix));
}

/* Removes the ranks' files and unfinished headers, but for those whose path begins with `kept`. */
static void sweep(Arena *arena, const char *stem, const char *kept) {
    char *copy = arena_copy(arena, text_of(stem));
    const char **paths;
    size_t count;
    if (!copy || !folder_list(arena, dirname(copy), &paths, &count)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Text path = text_of(paths[i]);
        if (begins_with(paths[i], stem) && !(kept && begins_with(paths[i], kept)) &&
            (text_ends_with(path, text_of(".state")) || text_ends_with(path, text_of(".tmp")))) {
            unlink(paths[i]);
        }
    }
}

static bool take_lock(Arena *arena, const char *stem, uint64_t *taken) {
    const char *path;
    const File *lock;
    TRY(path = arena_format(arena, "%s.lock", stem));
    TRY(lock = file_open(arena, path, O_RDWR | O_CREAT));
    *taken = flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0 && file_has_its_name(lock);
    return true;
}

static void remove_file(Arena *arena, const char *stem, const char *ending) {
    const char *path = arena_format(arena, "%s%s", stem, ending);
    if (path) {
        unlink(path);
    }
}

/* It has a context of its own, since what cannot be removed is no reason to fail. */
static void remove_checkpoint(Text name, bool has_lock) {
    Process apart;
    Arena *arena = arena_open(process_init(&apart));
    const char *stem = arena ? arena_copy(arena, name) : NULL;
    uint64_t taken = 0;
    if (stem && (has_lock || (take_lock(arena, stem, &taken) && taken))) {
        remove_file(arena, stem, HEADER_ENDING);
        sweep(arena, stem, NULL);
        remove_file(arena, stem, ".lock");
    }
    arena_close(arena);
}

void checkpoint_files_remove(const char *path) {
    remove_checkpoint(checkpoint_files_stem(path), false);
}

void checkpoint_files_restart_statement(CheckpointFiles *checkpoints) {
    if (checkpoints) {
        checkpoints->loops = 0;
    }
}

void checkpoint_files_end_statement(CheckpointFiles *checkpoints) {
    if (!checkpoints) {
        return;
    }
    const Context *context = arena_context(checkpoints->arena);
    bool may_resume = context->failed && context->error.kind >= ERROR_LIMIT;
    if (checkpoints->is_claimed && !may_resume) {
        checkpoint_copy_sweep(checkpoints->database, checkpoints->stem);
        if (context->rank == 0) {
            remove_checkpoint(text_of(checkpoints->stem), true);
        }
    }
    arena_clear(checkpoints->statement);
    checkpoints->stem = NULL;
    checkpoints->loops = 0;
    checkpoints->has_tried_lock = checkpoints->is_claimed = false;
    checkpoints->awaited = NULL;
}

static bool claim(const CheckpointFiles *checkpoints, uint64_t *taken) {
    Context *context = arena_context(checkpoints->arena);
    const Database *database = checkpoints->database;
    TRY(folder_make_like(context, checkpoints->folder, database->segment_folder));
    if (!permissions_restrict(database, checkpoints->folder)) {
        return fail(context, ERROR_IO,
                    "cannot close %s to users who may not read the segments: %m; change its mode",
                    checkpoints->folder);
    }
    return take_lock(checkpoints->statement, checkpoints->stem, taken);
}

static void find_own(CheckpointFiles *checkpoints) {
    const Context *context = arena_context(checkpoints->arena);
    bool lies_ahead = false;
    VECTOR_EACH(found, &checkpoints->found) {
        /* A script may repeat a statement, and then the checkpoint is of the later one. */
        const Saved__Journal *saved = found->header->journal;
        bool is_later = saved->command == checkpoints->journal->command &&
                        saved->statement > checkpoints->journal->statement;
        lies_ahead |= is_later;
        if (!is_later && !found->is_taken && begins_with(found->path, checkpoints->stem)) {
            checkpoints->awaited = found->header;
            found->is_taken = true;
        } else if (is_later && begins_with(found->path, checkpoints->stem)) {
            checkpoints->is_claimed = false;
        }
    }
    checkpoints->has_resumed |= checkpoints->awaited != NULL;
    if (checkpoints->has_resumed || lies_ahead) {
        return;
    }
    VECTOR_EACH(found, &checkpoints->found) {
        warn(context, "%s is not used: it is of another statement, or other --param values: %.*s",
             found->path, TEXT_ARGUMENTS(text_of(found->header->statement)));
    }
    notify(context, "there is no checkpoint to resume; starting from the beginning");
    checkpoints->has_resumed = true;
}

bool checkpoint_files_begin_loop(CheckpointFiles *checkpoints, uint32_t *loop) {
    Context *context = arena_context(checkpoints->arena);
    *loop = checkpoints->loops++;
    if (checkpoints->has_tried_lock) {
        return true;
    }
    checkpoints->has_tried_lock = true;
    Reducer taken = {REDUCE_OR};
    TRY((context->rank != 0 || claim(checkpoints, &taken.word)) &&
        cluster_reduce(context, &taken, 1));
    checkpoints->is_claimed = taken.word;
    if (!checkpoints->is_claimed) {
        warn(context, "another job is running this statement, so this one has no checkpoints");
    } else if (checkpoints->options.resumes) {
        find_own(checkpoints);
    }
    return true;
}

char *checkpoint_files_state_path(Arena *arena, Text stem, uint64_t token, int rank) {
    return arena_format(arena, "%.*s.%016" PRIx64 ".%d.state", (int)stem.length, stem.data, token,
                        rank);
}

bool checkpoint_files_publish(const CheckpointFiles *checkpoints, Arena *arena,
                              CheckpointHeader *header) {
    const char *path;
    const char *kept;
    header->statement = checkpoints->text;
    header->journal = checkpoints->journal;
    TRY((path = arena_format(arena, "%s" HEADER_ENDING, checkpoints->stem)) &&
        (kept = arena_format(arena, "%s.%016" PRIx64, checkpoints->stem, header->token)));
    TRY(folder_sync(arena, checkpoints->folder) && message_save(arena, &header->base, path, true));
    sweep(arena, checkpoints->stem, kept);
    return true;
}
