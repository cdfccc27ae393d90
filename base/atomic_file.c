#include "base/atomic_file.h"

#include "base/cluster.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SYNC_BYTES = 4 << 20 /* So much is appended between two background syncs, at least. */
};

/* An fdatasync on a thread of its own. aio_fsync would not do: glibc's idle worker does not exist
 * in a forked child, whose request then waits for ever. */
typedef struct BackgroundSync {
    int descriptor;
    pthread_t thread;
    bool is_started; /* The thread has yet to be joined. */
    atomic_bool is_done;
    int error; /* An errno, or 0. */
} BackgroundSync;

struct AtomicFile {
    Arena *arena;
    const char *path;      /* With links followed, so that a link stays a link. */
    const char *temporary; /* NULL for a pipe or a device. */
    File *file;
    uint64_t size;
    BackgroundSync sync;
    uint64_t synced_size; /* Of the file, when the last sync was started. */
    Text pending;         /* Bytes that have their place in the file, and are yet to be written. */
    uint64_t pending_offset;
    bool is_incomplete; /* A write failed on this rank. */
};

static void *run_sync(void *untyped) {
    BackgroundSync *sync = untyped;
    sync->error = fdatasync(sync->descriptor) == 0 ? 0 : errno;
    sync->is_done = true;
    return NULL;
}

/* Waits for the background sync, if there is one, and leaves its error in errno. That must not be
 * dropped, since the system reports a failed write-back only once. */
static bool finish_sync(AtomicFile *atomic_file) {
    BackgroundSync *sync = &atomic_file->sync;
    if (!sync->is_started) {
        return true;
    }
    pthread_join(sync->thread, NULL);
    sync->is_started = false;
    errno = sync->error;
    return sync->error == 0;
}

static void abandon_sync(void *atomic_file) {
    finish_sync(atomic_file);
}

/* Creates the hidden file beside the target, or opens a pipe or device. */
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

/* Syncs in the background, unless a sync is still running. The disk then works while the job does,
 * and atomic_file_publish has little left to wait for. If no thread can be made, that does it all.
 */
static bool start_sync(AtomicFile *atomic_file, uint64_t size) {
    BackgroundSync *sync = &atomic_file->sync;
    const File *file = atomic_file->file;
    if (size < atomic_file->synced_size + SYNC_BYTES || (sync->is_started && !sync->is_done)) {
        return true;
    }
    TRY(finish_sync(atomic_file) || fail_system(file->context, "write", file->path));
    *sync = (BackgroundSync){file->descriptor};
    atomic_file->synced_size = size;

    /* The thread blocks all signals, so that they interrupt the threads that wait for them. */
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    sync->is_started = pthread_create(&sync->thread, NULL, run_sync, sync) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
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
    atomic_file->is_incomplete |= !written;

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
        TRY(!atomic_file->is_incomplete ||
            fail(context, ERROR_IO, "%s was not written in full", atomic_file->file->path));
        TRY(file_sync(atomic_file->file) && cluster_agree_to_finish(context));
        if (context->rank == 0 && rename(atomic_file->temporary, atomic_file->path) != 0) {
            return fail_system(context, "write", atomic_file->path);
        }
    }
    return cluster_agree(context);
}
