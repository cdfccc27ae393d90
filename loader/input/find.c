/* Turns the paths that a user names into the files that they stand for. */
#include "loader/input/input.h"

#include "base/cluster.h"
#include "base/file.h"
#include "loader/output_guard.h"

#include <ctype.h>
#include <sys/stat.h>

enum {
    DEEPEST_FOLDER = 16
};

static const char *const ARCHIVE_ENDINGS[] = {".gz",  ".zst",    ".zstd", ".deflate",
                                              ".bz2", ".snappy", ".lz4"};

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Refuses a folder whose files are not its table. Hadoop and Spark write parts below _temporary,
 * and move them up as they finish. */
static bool check_folder(Context *context, const char *folder, const char **paths, size_t count) {
    bool has_begun = false;
    bool has_finished = false;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(last_part(paths[i]), "_delta_log") == 0 ||
            strcmp(last_part(paths[i]), ".hoodie") == 0) {
            return fail(
                context, ERROR_UNSUPPORTED,
                "%s is a Delta Lake or Hudi table, whose files include rows that were deleted or "
                "replaced; write its current rows to plain Parquet, and import that",
                folder);
        }
        has_begun |= strcmp(last_part(paths[i]), "_temporary") == 0;
        has_finished |= strcmp(last_part(paths[i]), "_SUCCESS") == 0;
    }
    return !has_begun || has_finished ||
           fail(context, ERROR_INVALID,
                "%s has _temporary and no _SUCCESS, so the job that writes it has not finished; to "
                "import the parts that are there, name them",
                folder);
}

/* Appends each file to the listing: whether it is a pipe, and then its path. */
static bool list_files(Buffer *listing, const char *path, int depth) {
    Context *context = arena_context(listing->arena);
    struct stat status = {.st_mode = S_IFIFO};
    path_refresh(path);
    TRY(strcmp(path, "-") == 0 || stat(path, &status) == 0 || fail_system(context, "read", path));
    if (!S_ISDIR(status.st_mode)) {
        /* These paths name another file on each rank, so they count as pipes, which rank 0
         * reads. */
        bool is_descriptor =
            text_starts_with(text_of(path), text_of("/dev/fd/")) || strcmp(path, "/dev/stdin") == 0;
        return buffer_add_varint(listing, !S_ISREG(status.st_mode) || is_descriptor) &&
               buffer_add_sized(listing, text_of(path));
    }
    if (depth == DEEPEST_FOLDER) {
        return fail(context, ERROR_LIMIT, "%s lies more than %d folders deep; does a link loop?",
                    path, DEEPEST_FOLDER);
    }
    const char **paths;
    size_t count;
    TRY(folder_list(listing->arena, path, &paths, &count) &&
        check_folder(context, path, paths, count));
    for (size_t i = 0; i < count; i++) {
        /* As in Spark, the key of a partition may begin with _. */
        const char *name = last_part(paths[i]);
        bool is_hidden = *name == '.' || (*name == '_' && !strchr(name, '='));
        TRY(is_hidden || list_files(listing, paths[i], depth + 1));
    }
    return true;
}

static char *plain_name(Arena *arena, const char *path) {
    char *name = arena_copy(arena, text_of(last_part(path)));
    for (char *at = name; at && *at; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    for (size_t i = 0; name && i < LENGTH(ARCHIVE_ENDINGS); i++) {
        if (text_ends_with(text_of(name), text_of(ARCHIVE_ENDINGS[i]))) {
            *strrchr(name, '.') = '\0';
        }
    }
    return name;
}

static bool add_source(Arena *arena, Text path, Source source, Sources *sources) {
    if (sources->count == MOST_SOURCES) {
        return fail(arena_context(arena), ERROR_LIMIT, "one import reads at most %d files",
                    MOST_SOURCES);
    }
    source.number = (uint32_t)sources->count;
    source.earlier = sources->count ? sources->items[0].earlier : NULL;
    if (!source.earlier) {
        TRY(ALLOCATE(arena, source.earlier, 1));
        *source.earlier = (EarlierFiles){arena};
    }
    return (source.path = arena_copy(arena, path)) &&
           (source.name = source.is_in_memory ? "" : plain_name(arena, source.path)) &&
           VECTOR_PUSH(arena, sources, source);
}

bool input_add_table(Arena *arena, const char *name, struct ArrowArrayStream *batches,
                     FileOptions options, Sources *sources) {
    const Context *context = arena_context(arena);
    for (int rank = 0; rank < context->ranks; rank++) {
        const char *part =
            context->ranks == 1 ? name : arena_format(arena, "%s on rank %d", name, rank);
        TRY(part && add_source(arena, text_of(part),
                               (Source){.options = options,
                                        .owner = rank,
                                        .is_in_memory = true,
                                        .batches = rank == context->rank ? batches : NULL},
                               sources));
    }
    return true;
}

bool input_find(Arena *arena, const char *path, FileOptions options, Sources *sources) {
    Context *context = arena_context(arena);
    Buffer listing = {arena};
    TRY(context->rank != 0 ||
        (output_guard_allows_input(context) && list_files(&listing, path, 0)));
    Cursor cursor = {arena, buffer_text(&listing)};
    TRY(cluster_broadcast(arena, 0, &cursor.rest));
    if (!cursor.rest.length) {
        return fail(context, ERROR_INVALID, "the folder %s holds no files to import", path);
    }

    while (cursor.rest.length) {
        uint64_t is_pipe;
        Text found;
        int owner = (int)(sources->count % (size_t)context->ranks);
        TRY(cursor_varint(&cursor, &is_pipe) && cursor_sized(&cursor, &found) &&
            add_source(arena, found,
                       (Source){.options = options, is_pipe, .owner = is_pipe ? 0 : owner},
                       sources));
    }
    return true;
}
