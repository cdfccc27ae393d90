#include "base/file.h"

#include "base/blocking_io.h"
#include "base/buffer.h"
#include "base/cancellation.h"
#include "base/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    WAIT_MILLISECONDS = 100,
    MOST_ATTEMPTS = 100, /* To read a file that other hosts keep replacing. */
};

static void close_file(void *file) {
    close(((File *)file)->descriptor);
}

File *file_open(Arena *arena, const char *path, int flags) {
    path_refresh(path);
    return file_reopen(arena, path, flags);
}

File *file_reopen(Arena *arena, const char *path, int flags) {
    File *file;
    if (!ALLOCATE(arena, file, 1)) {
        return NULL;
    }
    *file = (File){arena_context(arena), path, open(path, flags | O_CLOEXEC, 0666)};
    if (file->descriptor < 0) {
        if (errno != EINTR || cancellation_process_goes_on(file->context)) {
            fail_system(file->context, (flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path);
        }
        return NULL;
    }
    return arena_defer(arena, close_file, file) ? file : NULL;
}

File *file_open_stream(Arena *arena, const char *path, int flags) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode)) {
        return file_open(arena, path, flags);
    }
    File *file;
    if (!ALLOCATE(arena, file, 1)) {
        return NULL;
    }
    *file = (File){arena_context(arena), path};
    bool opened = blocking_open(file, flags | O_CLOEXEC) && arena_defer(arena, close_file, file);
    return opened ? file : NULL;
}

bool file_has_its_name(const File *file) {
    struct stat opened;
    struct stat named;
    path_refresh(file->path);
    return fstat(file->descriptor, &opened) == 0 && stat(file->path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

bool file_size(const File *file, uint64_t *size) {
    struct stat status;
    if (fstat(file->descriptor, &status) != 0) {
        return fail_system(file->context, "read", file->path);
    }
    *size = (uint64_t)status.st_size;
    return true;
}

bool file_read_at(const File *file, uint64_t offset, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(file->descriptor, (char *)data + done, size - done, (off_t)(offset + done)));
        if (got < 0) {
            return fail_system(file->context, "read", file->path);
        }
        if (got == 0) {
            return fail(file->context, ERROR_IO, "%s is cut short", file->path);
        }
        done += (size_t)got;
    }
    return true;
}

/* Waits briefly for input, since a pipe may stay empty for ever. Errors are left for read(2) to
 * report. */
static bool is_readable(const File *file) {
    int ready = poll(&(struct pollfd){file->descriptor, POLLIN}, 1, WAIT_MILLISECONDS);
    return ready > 0 || (ready < 0 && errno != EINTR);
}

bool file_read_some(const File *file, void *data, size_t capacity, size_t *size) {
    do {
        TRY(cancellation_poll(file->context) && cancellation_process_goes_on(file->context));
    } while (!is_readable(file));
    ssize_t got = TEMP_FAILURE_RETRY(read(file->descriptor, data, capacity));
    if (got < 0) {
        return fail_system(file->context, "read", file->path);
    }
    *size = (size_t)got;
    return true;
}

bool file_write_at(const File *file, uint64_t offset, Text bytes) {
    while (bytes.length) {
        ssize_t put =
            TEMP_FAILURE_RETRY(pwrite(file->descriptor, bytes.data, bytes.length, (off_t)offset));
        if (put < 0) {
            return fail_system(file->context, "write", file->path);
        }
        bytes = text_from(bytes, (size_t)put);
        offset += (uint64_t)put;
    }
    return true;
}

/* A cluster file system may be mounted without locks, and keeps its caches coherent itself. */
static bool lock_range(const File *file, short type, uint64_t offset, size_t size) {
    struct flock range = {.l_type = type, .l_start = (off_t)offset, .l_len = (off_t)size};
    return TEMP_FAILURE_RETRY(fcntl(file->descriptor, F_OFD_SETLKW, &range)) == 0 ||
           errno == ENOSYS || errno == EOPNOTSUPP || fail_system(file->context, "lock", file->path);
}

/* An NFS client may send a whole page for a few bytes, with its outdated copy of the others. Under
 * a lock on a range it sends only what was written, and does so before it unlocks. */
bool file_write_shared(const File *file, uint64_t offset, Text bytes) {
    if (!bytes.length) {
        return true; /* A lock of no length would reach to the end of the file. */
    }
    TRY(lock_range(file, F_WRLCK, offset, bytes.length));
    bool written = file_write_at(file, offset, bytes);
    return lock_range(file, F_UNLCK, offset, bytes.length) && written;
}

bool file_write(const File *file, Text bytes) {
    if (bytes.length && file->descriptor == STDOUT_FILENO && file->context->process->draws_bar &&
        isatty(STDOUT_FILENO)) {
        progress_hide(file->context);
    }
    struct stat status;
    if (fstat(file->descriptor, &status) == 0 && !S_ISREG(status.st_mode)) {
        return blocking_write(file, bytes);
    }
    while (bytes.length) {
        ssize_t put = TEMP_FAILURE_RETRY(write(file->descriptor, bytes.data, bytes.length));
        if (put < 0) {
            return fail_system(file->context, "write", file->path);
        }
        bytes = text_from(bytes, (size_t)put);
    }
    return true;
}

static bool is_unsynced(const File *file) {
    const char *folder = file->context->process->unsynced_folder;
    size_t length = folder ? strlen(folder) : 0;
    return folder && strncmp(file->path, folder, length) == 0 &&
           (file->path[length] == '/' || file->path[length] == '\0');
}

void file_start_sync(const File *file, uint64_t offset, size_t size) {
    if (!is_unsynced(file)) {
        sync_file_range(file->descriptor, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
    }
}

bool file_sync(const File *file) {
    return is_unsynced(file) || fsync(file->descriptor) == 0 ||
           fail_system(file->context, "write", file->path);
}

bool file_lock(const File *file, int operation) {
    while (flock(file->descriptor, operation) != 0) {
        TRY(errno == EINTR || fail_system(file->context, "lock", file->path));
        TRY(cancellation_poll(file->context) && cancellation_process_goes_on(file->context));
    }
    return true;
}

/* A failed system call is left in errno and not recorded, so that the caller can retry. */
static bool try_reading(Arena *arena, int descriptor, Text *bytes) {
    struct stat status;
    char *data;
    TRY(fstat(descriptor, &status) == 0 && ALLOCATE(arena, data, (size_t)status.st_size + 1));
    size_t done = 0;
    for (ssize_t got = 1; got && done < (size_t)status.st_size; done += (size_t)got) {
        got = TEMP_FAILURE_RETRY(
            pread(descriptor, data + done, (size_t)status.st_size - done, (off_t)done));
        TRY(got >= 0);
    }
    *bytes = (Text){data, done};
    return true;
}

/* An open file that another host deletes or replaces can no longer be read through NFS. */
bool file_read_if_any(Arena *arena, const char *path, Text *bytes) {
    *bytes = (Text){0};
    for (int attempt = 1;; attempt++) {
        path_refresh(path);
        int descriptor = open(path, O_RDONLY | O_CLOEXEC);
        bool read = descriptor >= 0 && try_reading(arena, descriptor, bytes);
        int cause = errno;
        if (descriptor >= 0) {
            close(descriptor);
        }
        if (read || (descriptor < 0 && cause == ENOENT)) {
            return true;
        }
        errno = cause;
        TRY((cause == ESTALE && attempt < MOST_ATTEMPTS) ||
            fail_system(arena_context(arena), "read", path));
    }
}

bool file_read_whole(Arena *arena, const char *path, Text *bytes) {
    TRY(file_read_if_any(arena, path, bytes));
    errno = ENOENT;
    return bytes->data || fail_system(arena_context(arena), "read", path);
}

static void unmap(void *mapping) {
    const Text *bytes = mapping;
    munmap((void *)bytes->data, bytes->length);
}

/* Reads the file into page-aligned memory. On NFS, a mapping would raise SIGBUS once another host
 * has deleted the file. */
static bool copy_aligned(Arena *arena, const File *file, size_t size, Text *bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *data;
    TRY(ALLOCATE(arena, data, size + page));
    data += -(uintptr_t)data % page;
    *bytes = (Text){data, size};
    return file_read_at(file, 0, data, size);
}

static bool map_whole(Arena *arena, const File *file, Text *bytes) {
    Text *mapping;
    uint64_t size;
    TRY(file_size(file, &size));
    struct statfs system;
    if (fstatfs(file->descriptor, &system) == 0 && system.f_type == NFS_SUPER_MAGIC) {
        return copy_aligned(arena, file, size, bytes);
    }
    TRY(arena_charge(arena, size) && ALLOCATE(arena, mapping, 1));
    if (size == 0) {
        *bytes = text_of(""); /* mmap refuses a length of 0. */
        return true;
    }
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file->descriptor, 0);
    if (data == MAP_FAILED) {
        return fail_system(file->context, "map", file->path);
    }
    *bytes = *mapping = (Text){data, size};
    return arena_defer(arena, unmap, mapping);
}

/* The mapping needs no descriptor, of which a process may have few. */
bool file_map(Arena *arena, const char *path, Text *bytes) {
    Arena *scratch;
    const File *file;
    TRY((scratch = arena_child(arena)) && (file = file_open(scratch, path, O_RDONLY)) &&
        map_whole(arena, file, bytes));
    arena_close(scratch);
    return true;
}

/* Other hosts see the bytes only once the file is closed, which may also be when writing fails. */
static bool write_new(Context *context, const char *path, Text bytes, bool durable) {
    File file = {context, path, open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
    TRY(file.descriptor >= 0 || fail_system(context, "write", path));
    bool written = file_write(&file, bytes) && (!durable || file_sync(&file));
    return (close(file.descriptor) == 0 || fail_system(context, "write", path)) && written;
}

bool file_replace(Arena *arena, const char *path, Text bytes, bool durable) {
    Arena *scratch;
    char *temporary;
    char *copy;
    File *folder = NULL;
    Context *context = arena_context(arena);
    TRY(scratch = arena_child(arena));
    TRY(temporary = arena_format(scratch, "%s.%016" PRIx64 ".tmp", path, unique_token()));
    TRY(copy = arena_copy(scratch, text_of(path)));
    TRY(!durable || (folder = file_open(scratch, dirname(copy), O_RDONLY | O_DIRECTORY)));

    bool replaced = write_new(context, temporary, bytes, durable) &&
                    (rename(temporary, path) == 0 || fail_system(context, "write", path));
    if (!replaced) {
        unlink(temporary);
        return false;
    }
    TRY(!durable || file_sync(folder));
    arena_close(scratch);
    return true;
}

bool folder_sync(Arena *arena, const char *path) {
    File *folder = file_open(arena, path, O_RDONLY | O_DIRECTORY);
    return folder && file_sync(folder);
}
