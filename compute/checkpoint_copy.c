#include "compute/checkpoint_copy.h"

#include <fcntl.h>
#include <unistd.h>

static char *folder_of_copies(const Database *database, Arena *arena) {
    return arena_format(arena, "%s/checkpoints", database->local_folder);
}

static bool open_file(CheckpointCopy *copy, const Database *database, const char *original,
                      int flags) {
    const char *folder;
    const char *path;
    TRY((copy->arena = arena_open(process_init(&copy->apart))) &&
        (folder = folder_of_copies(database, copy->arena)) &&
        (path = arena_format(copy->arena, "%s%s", folder, strrchr(original, '/'))));
    TRY(!(flags & O_CREAT) || folder_make(arena_context(copy->arena), folder));
    return (copy->file = file_open(copy->arena, path, flags));
}

void checkpoint_copy_open(CheckpointCopy *copy, const Database *database, const char *original,
                          int flags) {
    *copy = (CheckpointCopy){0};
    if (database->local_folder) {
        open_file(copy, database, original, flags);
    }
}

bool checkpoint_copy_write(const CheckpointCopy *copy, uint64_t offset, Text bytes) {
    return copy->file && file_write_at(copy->file, offset, bytes);
}

bool checkpoint_copy_read(const CheckpointCopy *copy, uint64_t offset, void *data, size_t size) {
    return copy->file && file_read_at(copy->file, offset, data, size);
}

void checkpoint_copy_close(CheckpointCopy *copy) {
    if (copy->file && copy->file->context->failed) {
        unlink(copy->file->path);
    }
    arena_close(copy->arena);
}

static bool sweep(const Database *database, Arena *arena, const char *ended) {
    const char *folder;
    const char **paths;
    size_t count;
    TRY((folder = folder_of_copies(database, arena)) && folder_list(arena, folder, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        const char *original;
        TRY(original =
                arena_format(arena, "%s/checkpoints%s", database->path, strrchr(paths[i], '/')));
        if ((ended && text_starts_with(text_of(original), text_of(ended))) ||
            !path_exists(original)) {
            unlink(paths[i]);
        }
    }
    return true;
}

void checkpoint_copy_sweep(const Database *database, const char *ended) {
    Process apart;
    Arena *arena = database->local_folder ? arena_open(process_init(&apart)) : NULL;
    if (arena) {
        sweep(database, arena, ended);
    }
    arena_close(arena);
}
