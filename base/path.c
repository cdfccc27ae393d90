#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static void refresh_folder(const char *path) {
    DIR *folder = opendir(path);
    if (folder) {
        closedir(folder);
    }
}

/* An NFS client trusts the names that it has looked up in a folder, found or not, until it sees
 * that the folder has changed. Opening the folder makes it ask the server. */
void path_refresh(const char *path) {
    char folder[PATH_MAX];
    if (*path != '/') {
        refresh_folder(".");
    }
    for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(end + 1 - path), path);
        refresh_folder(folder);
    }
}

bool path_exists(const char *path) {
    path_refresh(path);
    return access(path, F_OK) == 0;
}

bool path_is_locked(const char *path) {
    path_refresh(path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return errno != ENOENT;
    }
    bool held = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno != ESTALE;
    close(descriptor);
    return held;
}

bool folder_make(Context *context, const char *path) {
    return mkdir(path, 0777) == 0 || errno == EEXIST || fail_system(context, "create", path);
}

/* Only root can give a folder away, and only a member can give it to a group. */
bool folder_make_like(Context *context, const char *path, const char *model) {
    struct stat status;
    if (stat(model, &status) != 0 || mkdir(path, S_IRWXU) != 0) {
        return errno == EEXIST || fail_system(context, "create", path);
    }
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    TRY(descriptor >= 0 || fail_system(context, "create", path));
    bool has_group = fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                     fchown(descriptor, (uid_t)-1, status.st_gid) == 0;
    /* This fails where the file system has no modes. */
    fchmod(descriptor, (status.st_mode | S_IRWXU) & ALLPERMS & ~(has_group ? 0 : S_IRWXG));
    close(descriptor);
    return true;
}

/* NFS gives a name like .nfs0000000000c0ffee to a file that was deleted while it was open. */
static int is_content(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
           !text_starts_with(text_of(entry->d_name), text_of(".nfs"));
}

bool folder_list(Arena *arena, const char *path, const char ***paths, size_t *count) {
    struct dirent **entries;
    path_refresh(path);
    int found = scandir(path, &entries, is_content, alphasort);
    if (found < 0) {
        return fail_system(arena_context(arena), "read", path);
    }
    *count = (size_t)found;
    const char *slash = text_ends_with(text_of(path), text_of("/")) ? "" : "/";
    bool listed = ALLOCATE(arena, *paths, *count);
    for (int i = 0; i < found; i++) {
        const char *name = entries[i]->d_name;
        listed = listed && ((*paths)[i] = arena_format(arena, "%s%s%s", path, slash, name));
        free(entries[i]);
    }
    free(entries);
    return listed;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status;
    (void)kind;
    (void)walk;
    remove(path);
    return 0;
}

void path_remove(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

uint64_t unique_token(void) {
    uint64_t token;
    if (getrandom(&token, sizeof token, 0) != sizeof token) {
        abort(); /* getrandom(2) promises up to 256 bytes without fail. */
    }
    return token;
}

static void remove_hidden(void *path) {
    path_remove(path);
}

const char *path_hide_beside(Arena *arena, const char *path) {
    char *copy = arena_copy(arena, text_of(path));
    char *hidden =
        copy ? arena_format(arena, "%s/.shoal-%016" PRIx64 ".tmp", dirname(copy), unique_token())
             : NULL;
    return hidden && arena_defer(arena, remove_hidden, hidden) ? hidden : NULL;
}
