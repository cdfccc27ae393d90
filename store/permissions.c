#include "store/permissions.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NOT_OWNER = S_IRWXG | S_IRWXO
};

/* The bits to clear on a path that belongs to `group`, so that it admits only users who may read
 * this file, or enter this folder. A member of the file's own group counts as another user at a
 * path of a different group, so other users are kept only if everybody has the right. */
static mode_t excess_rights(const struct stat *status, gid_t group) {
    bool is_folder = S_ISDIR(status->st_mode);
    bool admits_group = status->st_mode & (is_folder ? S_IXGRP : S_IRGRP);
    bool admits_others = status->st_mode & (is_folder ? S_IXOTH : S_IROTH);
    if (admits_group && admits_others) {
        return 0;
    }
    return admits_group && status->st_gid == group ? S_IRWXO : NOT_OWNER;
}

/* The union of the excess rights that segments/ itself (its entry ".") and each file in it imply. A
 * file that a sweep deletes meanwhile does not count. */
static bool find_excess_rights(const Database *database, gid_t group, mode_t *excess) {
    DIR *folder;
    TRY(folder = opendir(database->segment_folder));
    *excess = 0;
    for (const struct dirent *entry; *excess != NOT_OWNER && (entry = readdir(folder));) {
        struct stat status;
        if (strcmp(entry->d_name, "..") != 0 &&
            fstatat(dirfd(folder), entry->d_name, &status, 0) == 0) {
            *excess |= excess_rights(&status, group);
        }
    }
    closedir(folder);
    return true;
}

/* Like chmod, but follows no symbolic link, which another user could have aimed at any of this
 * user's files. */
static bool change_mode(const char *path, mode_t mode) {
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    TRY(descriptor >= 0);
    bool changed = fchmod(descriptor, mode) == 0;
    int error = errno;
    close(descriptor);
    errno = error;
    return changed;
}

bool permissions_restrict(const Database *database, const char *path) {
    struct stat status;
    mode_t excess = 0;
    TRY(stat(path, &status) == 0);
    TRY(!(status.st_mode & NOT_OWNER) || find_excess_rights(database, status.st_gid, &excess));
    return !(status.st_mode & excess) || change_mode(path, status.st_mode & ALLPERMS & ~excess);
}

bool permissions_create(const Database *database, const char *path) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    TRY(descriptor >= 0);

    struct stat status;
    mode_t excess;
    if (fstat(descriptor, &status) == 0 && find_excess_rights(database, status.st_gid, &excess)) {
        fchmod(descriptor, 0644 & ~excess); /* This fails where the file system has no modes. */
    }
    close(descriptor);
    return true;
}
