/* For LD_PRELOAD. It counts the calls by which one rank changes a folder, and spoils one of them.
 *
 *     FAULT_FOLDER  an absolute path             FAULT_RANK  whose calls count
 *     FAULT_LOG     gets a line for each call    FAULT_CALL  which to spoil, from 1
 *     FAULT_KIND    fail:  the call fails
 *                   full:  so do all later ones, except deletions
 *                   kill:  the process is killed; a write gets half-way
 *                   pause: it waits until the log is deleted
 *     FAULT_READS   if set, opening a file to read it counts too, and so does leasing one
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static const char *setting(const char *name, const char *usual) {
    const char *value = getenv(name);
    return value ? value : usual;
}

static bool kind_is(const char *kind) {
    return strcmp(setting("FAULT_KIND", ""), kind) == 0;
}

static bool is_watched(const char *path) {
    const char *folder = getenv("FAULT_FOLDER");
    return folder && strncmp(path, folder, strlen(folder)) == 0 &&
           strcmp(setting("OMPI_COMM_WORLD_RANK", "0"), setting("FAULT_RANK", "0")) == 0;
}

/* Logs a call, and tells whether it is to be spoiled. */
static bool is_struck(const char *call, const char *path) {
    static atomic_long calls;
    if (!is_watched(path)) {
        return false;
    }
    long past = ++calls - strtol(setting("FAULT_CALL", "1000000000"), NULL, 10);
    bool struck = past == 0 || (past > 0 && kind_is("full") && strcmp(call, "delete") != 0);
    int log = REAL(open)(setting("FAULT_LOG", ""), O_WRONLY | O_CREAT | O_APPEND, 0666);
    dprintf(log, "%s %s%s\n", call, path, struck ? " STRUCK" : "");
    close(log);
    return struck;
}

/* False if the call is to be made after all. */
static bool spoil(void) {
    if (kind_is("kill")) {
        raise(SIGKILL);
    }
    while (kind_is("pause") && access(setting("FAULT_LOG", ""), F_OK) == 0) {
        usleep(2000);
    }
    errno = kind_is("full") ? ENOSPC : EIO;
    return !kind_is("pause");
}

static bool fails(const char *call, const char *path) {
    return is_struck(call, path) && spoil();
}

static bool is_struck_open(const char *call, int descriptor) {
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && is_struck(call, path);
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    bool reads = (flags & O_ACCMODE) == O_RDONLY && getenv("FAULT_READS");
    bool failed = (flags & O_CREAT) ? fails("create", path) : reads && fails("read", path);
    return failed ? -1 : REAL(open)(path, flags, mode);
}

int flock(int descriptor, int operation) {
    bool leases = operation == LOCK_SH && getenv("FAULT_READS");
    bool failed = leases && is_struck_open("lease", descriptor) && spoil();
    return failed ? -1 : REAL(flock)(descriptor, operation);
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
    if (!is_struck_open("write", descriptor)) {
        return REAL(write)(descriptor, bytes, size);
    }
    ssize_t half = REAL(write)(descriptor, bytes, size / 2);
    return spoil() ? -1 : half;
}

ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset) {
    if (!is_struck_open("write", descriptor)) {
        return REAL(pwrite)(descriptor, bytes, size, offset);
    }
    ssize_t half = REAL(pwrite)(descriptor, bytes, size / 2, offset);
    return spoil() ? -1 : half;
}

int fsync(int descriptor) {
    return is_struck_open("sync", descriptor) && spoil() ? -1 : REAL(fsync)(descriptor);
}

int rename(const char *from, const char *to) {
    return fails("rename", to) ? -1 : REAL(rename)(from, to);
}

int link(const char *from, const char *to) {
    return fails("link", to) ? -1 : REAL(link)(from, to);
}

int mkdir(const char *path, mode_t mode) {
    return fails("mkdir", path) ? -1 : REAL(mkdir)(path, mode);
}

int unlink(const char *path) {
    return fails("delete", path) ? -1 : REAL(unlink)(path);
}

int remove(const char *path) {
    return fails("delete", path) ? -1 : REAL(remove)(path);
}

/* With FAULT_FREE_PERCENT, every disk has a gigabyte, of which so much is free. */
int fstatvfs(int descriptor, struct statvfs *disk) {
    const char *percent = getenv("FAULT_FREE_PERCENT");

    if (!percent) {
        return REAL(fstatvfs)(descriptor, disk);
    }
    *disk = (struct statvfs){
        .f_frsize = 10000000, .f_blocks = 100, .f_bavail = strtoul(percent, NULL, 10)};
    return 0;
}
