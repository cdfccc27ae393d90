#include "compute/checkpoint_files.h"

#include "base/cluster.h"
#include "base/protobuf.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

static bool read_headers(const CheckpointFiles *checkpoints, Buffer *all) {
    const char **paths;
    size_t count = 0;
    TRY(access(checkpoints->folder, F_OK) != 0 ||
        folder_list(checkpoints->arena, checkpoints->folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        Text sealed;
        TRY(!text_ends_with(text_of(paths[i]), text_of(HEADER_ENDING)) ||
            (file_read_whole(checkpoints->arena, paths[i], &sealed) &&
             buffer_add_sized(all, text_of(paths[i])) && buffer_add_sized(all, sealed)));
    }
    return true;
}

static bool find_checkpoints(CheckpointFiles *checkpoints) {
    Arena *arena = checkpoints->arena;
    Buffer all = {arena};
    TRY(arena_context(arena)->rank != 0 || read_headers(checkpoints, &all));
    Cursor cursor = {arena, buffer_text(&all)};
    TRY(cluster_broadcast(arena, 0, &cursor.rest));
    while (cursor.rest.length) {
        Text path;
        Text sealed;
        Found found = {0};
        TRY(cursor_sized(&cursor, &path) && cursor_sized(&cursor, &sealed));
        TRY(found.path = arena_copy(arena, path));
        TRY(found.header = message_unseal(arena, &saved__header__descriptor, sealed, found.path));
        TRY(VECTOR_PUSH(arena, &checkpoints->found, found));
    }
    return true;
}

bool checkpoint_files_open(Arena *arena, const Database *database, CheckpointOptions options) {
    if (options.interval == 0 && !options.resumes) {
        return true;
    }
    CheckpointFiles *checkpoints;
    TRY(ALLOCATE(arena, checkpoints, 1));
    *checkpoints = (CheckpointFiles){arena, options, database_path(database, arena, "checkpoints"),
                                     .statement = arena_child(arena), .script = options.parameters};
    TRY(checkpoints->folder && checkpoints->statement &&
        (!options.resumes || find_checkpoints(checkpoints)));
    arena_context(arena)->checkpoints = checkpoints;
    return true;
}

/* What the command that saved a checkpoint noted of the current statement; NULL if it was another
 * command, or did not get past this one. */
static const Saved__Earlier *as_run_by(const CheckpointFiles *checkpoints,
                                       const CheckpointHeader *header) {
    size_t number = checkpoints->earlier.count - 1;
    bool ran = number < header->n_earlier && header->earlier[number]->script == checkpoints->script;
    return ran ? header->earlier[number] : NULL;
}

bool checkpoint_files_begin_statement(CheckpointFiles *checkpoints, Text text, bool *is_done) {
    *is_done = false;
    if (!checkpoints) {
        return true;
    }
    Saved__Earlier *entry;
    TRY((entry = message_new(checkpoints->arena, &saved__earlier__descriptor)) &&
        VECTOR_PUSH(checkpoints->arena, &checkpoints->earlier, entry));
    entry->script = checkpoints->script = hash_combine(checkpoints->script, hash_text(text));
    VECTOR_EACH(found, &checkpoints->found) {
        const Saved__Earlier *before = as_run_by(checkpoints, found->header);
        *is_done |= before && before->wrote;
    }
    entry->wrote = *is_done;
    if (*is_done) {
        notify(arena_context(checkpoints->arena), "took effect before the checkpoint: %.*s",
               TEXT_ARGUMENTS(text));
    }
    uint64_t key = hash_combine(checkpoints->options.parameters, hash_text(text));
    return (checkpoints->text = arena_copy(checkpoints->statement, text)) &&
           (checkpoints->stem =
                arena_format(checkpoints->statement, "%s/%016" PRIx64, checkpoints->folder, key));
}

static bool begins_with(const char *path, const char *prefix) {
    return text_starts_with(text_of(path), text_of(prefix));
}

/* Removes the ranks' files and unfinished headers, but for those whose path begins with `kept`. */
static void sweep(const CheckpointFiles *checkpoints, Arena *arena, const char *kept) {
    const char **paths;
    size_t count;
    if (!folder_list(arena, checkpoints->folder, &paths, &count)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Text path = text_of(paths[i]);
        if (begins_with(paths[i], checkpoints->stem) && !(kept && begins_with(paths[i], kept)) &&
            (text_ends_with(path, text_of(".state")) || text_ends_with(path, text_of(".tmp")))) {
            unlink(paths[i]);
        }
    }
}

static void remove_file(const CheckpointFiles *checkpoints, Arena *arena, const char *ending) {
    const char *path = arena_format(arena, "%s%s", checkpoints->stem, ending);
    if (path) {
        unlink(path);
    }
}

/* It has a context of its own, since what cannot be removed is no reason to fail. */
static void remove_checkpoint(const CheckpointFiles *checkpoints) {
    Context context;
    context_init(&context);
    Arena *arena = arena_open(&context);
    if (arena) {
        remove_file(checkpoints, arena, HEADER_ENDING);
        sweep(checkpoints, arena, NULL);
        remove_file(checkpoints, arena, ".lock");
    }
    arena_close(arena);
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
    if (!context->failed) {
        checkpoints->earlier.items[checkpoints->earlier.count - 1]->wrote |= context->meter.wrote;
    }
    bool may_resume = context->failed && context->error.kind >= ERROR_LIMIT;
    if (checkpoints->is_claimed && context->rank == 0 && !may_resume) {
        remove_checkpoint(checkpoints);
    }
    arena_clear(checkpoints->statement);
    checkpoints->stem = NULL;
    checkpoints->loops = 0;
    checkpoints->has_tried_lock = checkpoints->is_claimed = false;
    checkpoints->awaited = NULL;
}

static bool take_lock(const CheckpointFiles *checkpoints, uint64_t *taken) {
    const char *path;
    const File *lock;
    TRY(folder_make(arena_context(checkpoints->arena), checkpoints->folder));
    TRY(path = arena_format(checkpoints->statement, "%s.lock", checkpoints->stem));
    TRY(lock = file_open(checkpoints->statement, path, O_RDWR | O_CREAT));
    *taken = flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0;
    return true;
}

static void find_own(CheckpointFiles *checkpoints) {
    const Context *context = arena_context(checkpoints->arena);
    bool lies_ahead = false;
    VECTOR_EACH(found, &checkpoints->found) {
        /* A script may repeat a statement, and then the checkpoint is of the later one. */
        bool is_later = as_run_by(checkpoints, found->header);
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
    TRY((context->rank != 0 || take_lock(checkpoints, &taken.word)) &&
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
    header->earlier = checkpoints->earlier.items;
    header->n_earlier = checkpoints->earlier.count - 1;
    TRY((path = arena_format(arena, "%s" HEADER_ENDING, checkpoints->stem)) &&
        (kept = arena_format(arena, "%s.%016" PRIx64, checkpoints->stem, header->token)));
    TRY(folder_sync(arena, checkpoints->folder) && message_save(arena, &header->base, path, true));
    sweep(checkpoints, arena, kept);
    return true;
}
