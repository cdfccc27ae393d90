#include "base/atomic_file.h"

#include "base/cluster.h"
#include "base/file.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SYNC_BYTES = 4 << 20 /* A sync is started for no fewer. */
};

struct AtomicFile {
    Arena *arena;
    const char *path;      /* With links followed, so that a link stays a link. */
    const char *temporary; /* NULL for a pipe or a device. */
    File *file;
    uint64_t size;
    struct aiocb sync; /* The last that was started, which covers `synced_size` bytes. */
    uint64_t synced_size;
    bool is_syncing;
    Text pending; /* Bytes that have their place in the file, and are yet to be written. */
    uint64_t pending_offset;
    bool is_torn; /* A write failed on this rank. */
};

/* Creates the hidden file beside the target, or opens a pipe or device. */
static bool finish_sync(AtomicFile *atomic_file) {
    if (!atomic_file->is_syncing) {
        return true;
    }
    while (aio_error(&atomic_file->sync) == EINPROGRESS) {
        aio_suspend((const struct aiocb *[]){&atomic_file->sync}, 1, NULL);
    }
    atomic_file->is_syncing = false;
    errno = aio_error(&atomic_file->sync);
    return aio_return(&atomic_file->sync) == 0;
}

static void abandon_sync(void *atomic_file) {
    finish_sync(atomic_file);
}

static bool create(AtomicFile *atomic_file, const char *path) {
    Arena *arena = atomic_file->arena;
    Context *context = arena_context(arena);
    struct stat status;
    path_refresh(path);
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        return (atomic_file->file = file_open_stream(arena, path, O_WRONLY));
    }
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT || !*path) {
        return fail_system(context, "write", path);
    }

    char *real = exists ? realpath(path, NULL) : NULL;
    atomic_file->path = arena_copy(arena, text_of(real ? real : path));
    free(real);
    TRY(atomic_file->path && (atomic_file->temporary = path_hide_beside(arena, atomic_file->path)));

    mode_t mode = exists ? status.st_mode & 0777 : 0666;
    int descriptor = open(atomic_file->temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (descriptor < 0) {
        return fail_system(context, "write", path);
    }
    if (exists) {
        fchmod(descriptor, mode); /* Undoes the umask, where the file system has modes. */
    }
    close(descriptor);
    return true;
}

static bool open_everywhere(AtomicFile *atomic_file, const char *path) {
    Arena *arena = atomic_file->arena;
    Context *context = arena_context(arena);
    TRY(context->rank != 0 || create(atomic_file, path));

    Text name = text_of(atomic_file->temporary ? atomic_file->temporary : "");
    TRY(cluster_broadcast(arena, 0, &name));
    if (name.length) {
        TRY(atomic_file->temporary || (atomic_file->temporary = arena_copy(arena, name)));
        TRY(atomic_file->file = file_open(arena, atomic_file->temporary, O_WRONLY));
        atomic_file->file->path = path;
        TRY(arena_defer(arena, abandon_sync, atomic_file));
    }
    return cluster_agree(context);
}

AtomicFile *atomic_file_open(Arena *arena, const char *path) {
    AtomicFile *atomic_file;
    if (!ALLOCATE_ZEROED(arena, atomic_file, 1)) {
        return NULL;
    }
    atomic_file->arena = arena;
    return open_everywhere(atomic_file, path) ? atomic_file : NULL;
}

AtomicFile *atomic_file_of_stdout(Arena *arena) {
    AtomicFile *atomic_file;
    if (!ALLOCATE_ZEROED(arena, atomic_file, 1) || !ALLOCATE(arena, atomic_file->file, 1)) {
        return NULL;
    }
    atomic_file->arena = arena;
    *atomic_file->file = (File){arena_context(arena), "stdout", STDOUT_FILENO};
    return atomic_file;
}

const char *atomic_file_hidden_path(const AtomicFile *atomic_file) {
    return atomic_file->temporary;
}

static bool append_through_rank_0(AtomicFile *atomic_file, Text bytes) {
    Context *context = arena_context(atomic_file->arena);
    Arena *scratch;
    Text *all;
    TRY(scratch = arena_child(atomic_file->arena));
    bool written = cluster_gather(scratch, bytes, &all);
    for (int rank = 0; written && context->rank == 0 && rank < context->ranks; rank++) {
        written = file_write(atomic_file->file, all[rank]);
    }
    arena_close(scratch); /* An atomic file may outlast many statements that fail. */
    return written;
}

/* The disk then works while the job does, and leaves the last sync little to wait for. */
/* Waits for the sync that was started, if any. The system reports a failed write only once. */

/* The disk then works while the job does, and leaves the last sync little to wait for. */
static bool start_sync(AtomicFile *atomic_file, uint64_t size) {
    if (size < atomic_file->synced_size + SYNC_BYTES ||
        (atomic_file->is_syncing && aio_error(&atomic_file->sync) == EINPROGRESS)) {
        return true;
    }
    TRY(finish_sync(atomic_file) ||
        fail_system(atomic_file->file->context, "write", atomic_file->file->path));
    atomic_file->sync =
        (struct aiocb){atomic_file->file->descriptor, .aio_sigevent.sigev_notify = SIGEV_NONE};
    atomic_file->synced_size = size;
    atomic_file->is_syncing = aio_fsync(O_DSYNC, &atomic_file->sync) == 0;
    return true;
}

bool atomic_file_write_pending(AtomicFile *atomic_file) {
    Text bytes = atomic_file->pending;
    if (bytes.length == 0) {
        return true;
    }

    bool is_alone = arena_context(atomic_file->arena)->ranks == 1;
    bool written = (is_alone ? file_write_at : file_write_shared)(
                       atomic_file->file, atomic_file->pending_offset, bytes) &&
                   start_sync(atomic_file, atomic_file->pending_offset + bytes.length);
    atomic_file->pending.length = 0;
    atomic_file->is_torn |= !written;

    return written;
}

bool atomic_file_append_later(AtomicFile *atomic_file, Text bytes) {
    if (!atomic_file->temporary) {
        return append_through_rank_0(atomic_file, bytes);
    }

    uint64_t before;
    uint64_t total;
    TRY(atomic_file_write_pending(atomic_file) &&
        cluster_prefix(arena_context(atomic_file->arena), bytes.length, &before, &total));
    atomic_file->pending = bytes;
    atomic_file->pending_offset = atomic_file->size + before;
    atomic_file->size += total;
    return true;
}

bool atomic_file_append(AtomicFile *atomic_file, Text bytes) {
    return atomic_file_append_later(atomic_file, bytes) && atomic_file_write_pending(atomic_file);
}

bool atomic_file_publish(AtomicFile *atomic_file) {
    Context *context = arena_context(atomic_file->arena);
    if (atomic_file->temporary) {
        TRY(atomic_file_write_pending(atomic_file));
        TRY(finish_sync(atomic_file) || fail_system(context, "write", atomic_file->file->path));
        TRY(!atomic_file->is_torn ||
            fail(context, ERROR_IO, "%s was not written in full", atomic_file->file->path));
        TRY(file_sync(atomic_file->file) && cluster_agree_to_finish(context));
        if (context->rank == 0 && rename(atomic_file->temporary, atomic_file->path) != 0) {
            return fail_system(context, "write", atomic_file->path);
        }
    }
    return cluster_agree(context);
}
