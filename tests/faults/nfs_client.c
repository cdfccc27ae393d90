/* For LD_PRELOAD. It makes a local folder behave as nfs(5) allows under default mount options, with
 * caches that never time out. Each rank is a host of its own.
 *
 *     NFS_FOLDER  the absolute path of the mount
 *     NFS_CACHE   a folder outside it, where the hosts of a job keep their look-ups for later jobs
 *
 * - A name keeps its meaning, or its absence, until the host opens its folder or changes the name.
 * - Writes arrive when the file is synced, unlocked or closed. Unless a range is locked, they begin
 *   at a page, with the bytes that the host saw there.
 * - An open file that has lost its last name is stale. A mapping would be too, and is refused.
 * - flock needs a descriptor of the right mode. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum {
    PAGE = 4096,
    DESCRIPTORS = 1024,
};

typedef struct DelayedWrite {
    struct DelayedWrite *next;
    off_t offset;
    size_t size;
    char bytes[];
} DelayedWrite;

typedef struct RemoteFile {
    bool is_open;
    bool has_locked_range;
    int mode;
    DelayedWrite *writes; /* Oldest first. */
} RemoteFile;

static RemoteFile files[DESCRIPTORS];
static pthread_mutex_t writes_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_mounted(const char *path) {
    const char *folder = getenv("NFS_FOLDER");
    return folder && strncmp(path, folder, strlen(folder)) == 0;
}

static RemoteFile *remote(int descriptor) {
    bool known = descriptor >= 0 && descriptor < DESCRIPTORS && files[descriptor].is_open;
    return known ? &files[descriptor] : NULL;
}

/* Look-ups. An entry is a hard link to the file that was found, or a symbolic link to nothing. */

static void cache_of(const char *folder, char cache[static PATH_MAX]) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    struct stat status = {0};
    REAL(stat)(folder, &status);
    snprintf(cache, PATH_MAX, "%s/%s-%lu", getenv("NFS_CACHE"), rank ? rank : "0", status.st_ino);
    mkdir(cache, 0777);
}

static void entry_of(const char *path, char entry[static PATH_MAX]) {
    char folder[PATH_MAX];
    const char *name = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s", (int)(name - path), path);
    cache_of(folder, entry);
    snprintf(entry + strlen(entry), PATH_MAX - strlen(entry), "%s", name);
}

static void forget_name(const char *path) {
    char entry[PATH_MAX];
    if (is_mounted(path)) {
        entry_of(path, entry);
        unlinkat(AT_FDCWD, entry, 0);
    }
}

static void forget_folder(const char *path) {
    char cache[PATH_MAX];
    if (!is_mounted(path)) {
        return;
    }
    cache_of(path, cache);
    DIR *entries = REAL(opendir)(cache);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

static _Thread_local ino_t sought;

static int is_sought(const char *path, const struct stat *status, int kind) {
    (void)path;
    return kind == FTW_F && status->st_ino == sought;
}

static bool has_name(const struct stat *status) {
    const char *folder = getenv("NFS_FOLDER");
    sought = status->st_ino;
    return folder && ftw(folder, is_sought, 8) != 0;
}

/* The path that leads to what this host takes `path` for. */
static const char *look_up(const char *path, char entry[static PATH_MAX]) {
    struct stat status;
    if (!is_mounted(path) || (REAL(stat)(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        return path;
    }
    entry_of(path, entry);
    if (lstat(entry, &status) == 0 && (S_ISLNK(status.st_mode) || has_name(&status))) {
        return entry;
    }
    forget_name(path);
    if (linkat(AT_FDCWD, path, AT_FDCWD, entry, 0) != 0 && errno == ENOENT &&
        symlink("/nonexistent/name", entry) != 0) {
        perror(entry);
    }
    return path;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);

    char entry[PATH_MAX];
    if (flags & O_DIRECTORY) {
        forget_folder(path);
    } else if (flags & O_CREAT) {
        forget_name(path);
    }
    int descriptor = REAL(open)(flags & O_CREAT ? path : look_up(path, entry), flags, mode);
    if (descriptor >= 0 && descriptor < DESCRIPTORS) {
        files[descriptor] =
            (RemoteFile){is_mounted(path) && !(flags & O_DIRECTORY), .mode = flags & O_ACCMODE};
    }
    return descriptor;
}

DIR *opendir(const char *path) {
    forget_folder(path);
    return REAL(opendir)(path);
}

int scandir(const char *path, struct dirent ***entries, int (*keeps)(const struct dirent *),
            int (*order)(const struct dirent **, const struct dirent **)) {
    forget_folder(path);
    return REAL(scandir)(path, entries, keeps, order);
}

int access(const char *path, int mode) {
    return REAL(access)(look_up(path, (char[PATH_MAX]){0}), mode);
}

int stat(const char *path, struct stat *status) {
    return REAL(stat)(look_up(path, (char[PATH_MAX]){0}), status);
}

int link(const char *from, const char *to) {
    forget_name(to);
    return linkat(AT_FDCWD, look_up(from, (char[PATH_MAX]){0}), AT_FDCWD, to, AT_SYMLINK_FOLLOW);
}

int rename(const char *from, const char *to) {
    forget_name(from);
    forget_name(to);
    return REAL(rename)(from, to);
}

int unlink(const char *path) {
    forget_name(path);
    return REAL(unlink)(path);
}

/* Data. */

static void send_writes(int descriptor) {
    RemoteFile *file = remote(descriptor);
    if (!file) {
        return;
    }
    pthread_mutex_lock(&writes_lock);
    for (DelayedWrite *delayed; (delayed = file->writes); free(delayed)) {
        if (REAL(pwrite)(descriptor, delayed->bytes, delayed->size, delayed->offset) < 0) {
            abort();
        }
        file->writes = delayed->next;
    }
    pthread_mutex_unlock(&writes_lock);
}

/* What this host sees in the `size` bytes from `offset` on. */
static void read_cached(int descriptor, char *bytes, size_t size, off_t offset) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    int reader = openat(AT_FDCWD, path, O_RDONLY);
    if (REAL(pread)(reader, bytes, size, offset) < 0) {
        abort();
    }
    REAL(close)(reader);
    for (const DelayedWrite *each = files[descriptor].writes; each; each = each->next) {
        for (off_t at = offset; at < offset + (off_t)size; at++) {
            if (at >= each->offset && at < each->offset + (off_t)each->size) {
                bytes[at - offset] = each->bytes[at - each->offset];
            }
        }
    }
}

ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset) {
    RemoteFile *file = remote(descriptor);
    if (!file) {
        return REAL(pwrite)(descriptor, bytes, size, offset);
    }
    size_t before = file->has_locked_range ? 0 : (size_t)offset % PAGE;
    DelayedWrite *delayed = calloc(1, sizeof *delayed + before + size);
    *delayed = (DelayedWrite){NULL, offset - (off_t)before, before + size};
    memcpy(delayed->bytes + before, bytes, size);

    pthread_mutex_lock(&writes_lock);
    read_cached(descriptor, delayed->bytes, before, delayed->offset);
    DelayedWrite **last = &file->writes;
    while (*last) {
        last = &(*last)->next;
    }
    *last = delayed;
    pthread_mutex_unlock(&writes_lock);
    return (ssize_t)size;
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
    if (!remote(descriptor)) {
        return REAL(write)(descriptor, bytes, size);
    }
    return pwrite(descriptor, bytes, size, lseek(descriptor, (off_t)size, SEEK_CUR) - (off_t)size);
}

int fsync(int descriptor) {
    send_writes(descriptor);
    return REAL(fsync)(descriptor);
}

int close(int descriptor) {
    if (remote(descriptor)) {
        send_writes(descriptor);
        files[descriptor].is_open = false;
    }
    return REAL(close)(descriptor);
}

/* A host keeps the files that it writes, even if it deletes them. */
static bool is_stale(int descriptor) {
    struct stat status;
    if (!remote(descriptor) || files[descriptor].mode != O_RDONLY ||
        REAL(fstat)(descriptor, &status) != 0 || has_name(&status)) {
        return false;
    }
    errno = ESTALE;
    return true;
}

ssize_t pread(int descriptor, void *bytes, size_t size, off_t offset) {
    send_writes(descriptor);
    return is_stale(descriptor) ? -1 : REAL(pread)(descriptor, bytes, size, offset);
}

int fstat(int descriptor, struct stat *status) {
    send_writes(descriptor);
    return is_stale(descriptor) ? -1 : REAL(fstat)(descriptor, status);
}

int fstatfs(int descriptor, struct statfs *system) {
    int outcome = REAL(fstatfs)(descriptor, system);
    if (remote(descriptor)) {
        system->f_type = NFS_SUPER_MAGIC;
    }
    return outcome;
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    if (remote(descriptor)) {
        errno = ESTALE;
        return MAP_FAILED;
    }
    return mmap64(address, size, protection, flags, descriptor, offset);
}

/* Locks. */

int flock(int descriptor, int operation) {
    const RemoteFile *file = remote(descriptor);
    if (file && (((operation & LOCK_EX) && file->mode == O_RDONLY) ||
                 ((operation & LOCK_SH) && file->mode == O_WRONLY))) {
        errno = EBADF;
        return -1;
    }
    send_writes(descriptor);
    int outcome = REAL(flock)(descriptor, operation);
    return outcome == 0 && is_stale(descriptor) ? -1 : outcome;
}

int fcntl(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    struct flock *range = va_arg(rest, struct flock *);
    va_end(rest);
    if (remote(descriptor) && (command == F_OFD_SETLKW || command == F_SETLKW)) {
        send_writes(descriptor);
        files[descriptor].has_locked_range = range->l_type != F_UNLCK;
    }
    return REAL(fcntl)(descriptor, command, range);
}
