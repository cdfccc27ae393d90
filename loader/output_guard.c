#include "loader/output_guard.h"

#include "base/file.h"
#include "base/vector.h"
#include "store/database.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A regular file that exists, by whatever name. */
typedef struct KnownFile {
    const char *path;
    dev_t device;
    ino_t inode;
} KnownFile;

typedef struct OpenOutput {
    struct OutputGuard *guard;
    struct OpenOutput *next;
    KnownFile file;
    const char *resolved;
} OpenOutput;

typedef struct OutputGuard {
    Arena *arena;
    const char *database;
    VECTOR(KnownFile) inputs;
    OpenOutput *claims;
    bool confines;
    const char *open_folder; /* Absolute, without links, and ending with a slash; or NULL. */
} OutputGuard;

bool output_guard_open(Arena *arena, const char *database) {
    Context *context = arena_context(arena);
    OutputGuard *guard;
    TRY(ALLOCATE(arena, guard, 1));
    *guard = (OutputGuard){arena, database};
    context->output_guard = context->rank == 0 ? guard : NULL;
    return true;
}

static bool check_apart(Context *context, KnownFile output, KnownFile input) {
    return output.inode != input.inode || output.device != input.device ||
           fail(context, ERROR_INVALID,
                "writing %s would overwrite %s, which is an input of this command; name another "
                "file",
                output.path, input.path);
}

bool output_guard_allows_input(Context *context) {
    return !context->output_guard || !context->output_guard->confines ||
           fail(context, ERROR_FORBIDDEN, "a client cannot read the server's files");
}

bool output_guard_add_input(Context *context, const char *path) {
    OutputGuard *guard = context->output_guard;
    TRY(output_guard_allows_input(context));
    bool is_stdin = strcmp(path, "-") == 0;
    struct stat status;
    if (!guard || (is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0 ||
        !S_ISREG(status.st_mode)) {
        return true;
    }
    KnownFile input = {is_stdin ? "stdin" : path, status.st_dev, status.st_ino};
    for (const OpenOutput *claim = guard->claims; claim; claim = claim->next) {
        TRY(check_apart(context, claim->file, input));
    }
    return (input.path = arena_copy(guard->arena, text_of(input.path))) &&
           VECTOR_PUSH(guard->arena, &guard->inputs, input);
}

/* The absolute path without links, of which the last part need not exist. `*resolved` is NULL if
 * more is missing, and errno says why. */
static bool resolve(Arena *arena, const char *path, char **resolved) {
    char real[PATH_MAX];
    char *folder;
    char *name;
    if (realpath(path, real)) {
        return (*resolved = arena_copy(arena, text_of(real)));
    }
    TRY((folder = arena_copy(arena, text_of(path))) && (name = arena_copy(arena, text_of(path))));
    *resolved = NULL;
    return !realpath(dirname(folder), real) ||
           (*resolved = arena_format(arena, "%s/%s", real[1] ? real : "", basename(name)));
}

static bool check_outside_databases(const OutputGuard *guard, Arena *arena,
                                    const OpenOutput *claim) {
    char *own;
    char *folder;
    TRY(resolve(arena, guard->database, &own) &&
        (folder = arena_copy(arena, text_of(claim->resolved))));
    for (; *folder; *strrchr(folder, '/') = '\0') {
        if ((own && strcmp(folder, own) == 0) || database_is_at(folder)) {
            return fail(arena_context(arena), ERROR_INVALID,
                        "%s would be written into the database %s; name a path outside it",
                        claim->file.path, folder);
        }
    }
    return true;
}

static void release(void *data) {
    const OpenOutput *claim = data;
    OpenOutput **link = &claim->guard->claims;
    while (*link != claim) {
        link = &(*link)->next;
    }
    *link = claim->next;
}

bool output_guard_confine(Context *context, const char *folder) {
    OutputGuard *guard = context->output_guard;
    if (!guard) {
        return true;
    }
    guard->confines = true;
    char real[PATH_MAX];
    const char *slashed;
    return !folder ||
           ((slashed = arena_format(guard->arena, "%s/", folder)) &&
            (realpath(slashed, real) || fail_system(context, "open", folder)) &&
            (guard->open_folder = arena_format(guard->arena, "%s/", real[1] ? real : "")));
}

/* Resolves a client's path within the open folder. All refusals have one message, so that it
 * reveals nothing about the files outside. */
static bool confine(const OutputGuard *guard, Arena *arena, const char **path) {
    Context *context = arena_context(arena);
    const char *folder = guard->open_folder;
    if (!folder) {
        return fail(context, ERROR_FORBIDDEN,
                    "a client cannot write the server's files; take the results as they come, or "
                    "start the server with --files DIR");
    }

    const char *joined;
    char *resolved;
    TRY(joined = **path == '/' ? *path : arena_format(arena, "%s%s", folder, *path));
    path_refresh(joined);
    TRY(resolve(arena, joined, &resolved));
    struct stat status;
    if (strstr(joined, "/../") || !text_starts_with(text_of(joined), text_of(folder)) ||
        !resolved || !text_starts_with(text_of(resolved), text_of(folder)) ||
        (lstat(resolved, &status) == 0 && !S_ISREG(status.st_mode))) {
        return fail(context, ERROR_FORBIDDEN,
                    "cannot write %.*s: name a regular file within the folder of --files",
                    TEXT_ARGUMENTS(text_of(*path)));
    }
    *path = resolved;
    return true;
}

bool output_guard_claim(Arena *arena, const char **named) {
    Context *context = arena_context(arena);
    OutputGuard *guard = context->output_guard;
    if (!guard) {
        return true;
    }
    TRY(!guard->confines || confine(guard, arena, named));
    const char *path = *named;
    struct stat status = {0};
    path_refresh(path);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
        return true; /* A pipe or a device holds nothing that could be lost. */
    }
    OpenOutput *claim;
    char *resolved;
    TRY(ALLOCATE(arena, claim, 1) && resolve(arena, path, &resolved));
    TRY(resolved || fail_system(context, "write", path));
    *claim = (OpenOutput){guard, guard->claims, {path, status.st_dev, status.st_ino}, resolved};

    TRY(check_outside_databases(guard, arena, claim));
    VECTOR_EACH(input, &guard->inputs) {
        TRY(check_apart(context, claim->file, *input));
    }
    for (const OpenOutput *other = guard->claims; other; other = other->next) {
        TRY(strcmp(other->resolved, resolved) != 0 ||
            fail(context, ERROR_INVALID,
                 "two outputs would be written to %s; give each its own file", path));
    }
    guard->claims = claim;
    return arena_defer(arena, release, claim);
}
