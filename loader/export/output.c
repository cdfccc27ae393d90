#include "loader/export/output.h"

#include "base/atomic_file.h"
#include "base/cluster.h"
#include "base/file.h"
#include "loader/output_guard.h"
#include "loader/writers/writer.h"

#include "loader/deletion.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const STEMS[OUTPUT_FILES] = {
    "part", "vertices", "edges", DELETIONS_STEM "-vertices", DELETIONS_STEM "-edges"};

struct ExportOutput {
    Arena *arena;
    const char *path; /* As the user gave it. */
    const char *ending;
    Compressor compressor;
    bool in_parts;

    const char *folder; /* Its true path, on rank 0. */
    const char *hidden; /* The folder until it is published; NULL for one file. */

    AtomicFile *atomic_file; /* The file in hand, unless that is a part. */
    File *part;              /* Made when it is first needed, so that no part is empty. */
    const char *part_path;
    Buffer header;
};

/* Whether an export may replace the file, as one that an earlier export wrote: part-00003.json.gz
 * or vertices.csv, say. Parquet and Arrow tables replace only files of their own format and are
 * replaced only by those, since one format is often made from another and kept beside it. */
static bool is_exported_file(const ExportOutput *output, const char *path) {
    const char *name = strrchr(path, '/') + 1;
    struct stat status;
    for (size_t i = 0; i < LENGTH(STEMS); i++) {
        if (text_starts_with(text_of(name), text_of(STEMS[i]))) {
            const char *rest = name + strlen(STEMS[i]);
            size_t digits = *rest == '-' ? strspn(rest + 1, "0123456789") : 0;
            bool is_part = digits >= 5;
            Text ending = text_of(is_part ? rest + 1 + digits : rest);
            ending.length -= strlen(compressor_ending(compressor_of(ending)));
            bool is_text = writer_gives_ending(text_of(output->ending));
            bool is_csv = is_text || i >= FILE_OF_DELETED_VERTICES;
            bool named = i == FILE_OF_GRAPH ? is_text && is_part && writer_gives_ending(ending)
                                            : text_is(ending, is_csv ? NEPTUNE_CSV_WRITER.endings[0]
                                                                     : output->ending);
            return named && lstat(path, &status) == 0 && S_ISREG(status.st_mode);
        }
    }
    return false;
}

/* A folder is swapped whole, so it may hold nothing but an earlier export. */
static bool check_replaceable(const ExportOutput *output) {
    Context *context = arena_context(output->arena);
    const char **paths;
    size_t count;
    TRY(folder_list(output->arena, output->path, &paths, &count));
    for (size_t i = 0; i < count; i++) {
        if (!is_exported_file(output, paths[i])) {
            return fail(context, ERROR_INVALID,
                        "the export would replace the folder %s, which holds %s; "
                        "name a new or empty folder",
                        output->path, paths[i]);
        }
    }
    return true;
}

static bool check_movable(const ExportOutput *output, const struct stat *folder,
                          const char *parent) {
    struct stat above;
    struct stat current;
    bool mounted = stat(parent, &above) == 0 && above.st_dev != folder->st_dev;
    bool is_current = stat(".", &current) == 0 && current.st_dev == folder->st_dev &&
                      current.st_ino == folder->st_ino;
    return !(mounted || is_current) ||
           fail(arena_context(output->arena), ERROR_INVALID,
                "the export would replace %s, which is %s; name a new folder inside it",
                output->path, mounted ? "a mount point" : "the current folder");
}

/* On rank 0. `existing` is NULL if nothing has the name yet. */
static bool make_hidden_folder(ExportOutput *output, const struct stat *existing) {
    Arena *arena = output->arena;
    Context *context = arena_context(arena);
    if (existing && !S_ISDIR(existing->st_mode)) {
        return fail(context, ERROR_INVALID, "%s is a file, and this export needs a folder",
                    output->path);
    }
    char *real = existing ? realpath(output->path, NULL) : NULL;
    output->folder = arena_copy(arena, text_of(real ? real : output->path));
    free(real);
    char *copy;
    TRY(output->folder && (copy = arena_copy(arena, text_of(output->folder))));
    const char *parent = dirname(copy);
    TRY(!existing || (check_replaceable(output) && check_movable(output, existing, parent)));

    const char *hidden;
    TRY(hidden = path_hide_beside(arena, output->folder));
    if ((existing && access(output->folder, W_OK) != 0) ||
        mkdir(hidden, existing ? existing->st_mode & 0777 : 0777) != 0) {
        return fail_system(context, "write", output->path);
    }
    output->hidden = hidden;
    return true;
}

static bool open_target(ExportOutput *output, bool several_files) {
    Arena *arena = output->arena;
    Context *context = arena_context(arena);
    if (strcmp(output->path, "-") == 0) {
        return several_files ? fail(context, ERROR_SYNTAX, "this export needs a folder, not stdout")
                             : (output->atomic_file = atomic_file_of_stdout(arena)) != NULL;
    }
    TRY(output_guard_claim(arena, &output->path));
    struct stat status;
    bool exists = context->rank == 0 && stat(output->path, &status) == 0;
    Reducer is_folder = {REDUCE_OR, .word = exists && S_ISDIR(status.st_mode)};
    if (context->rank == 0 && !exists && errno != ENOENT) {
        return fail_system(context, "write", output->path);
    }
    TRY(cluster_reduce(context, &is_folder, 1));
    output->in_parts = is_folder.word || text_ends_with(text_of(output->path), text_of("/"));
    if (!output->in_parts && !several_files) {
        return (output->atomic_file = atomic_file_open(arena, output->path));
    }

    TRY(context->rank != 0 || make_hidden_folder(output, exists ? &status : NULL));
    Text hidden = text_of(output->hidden ? output->hidden : "");
    return cluster_broadcast(arena, 0, &hidden) && (output->hidden = arena_copy(arena, hidden));
}

ExportOutput *output_open(Arena *arena, const char *path, const char *ending, bool several_files) {
    Text name = path_without_slashes(path);
    ExportOutput *output;
    if (!ALLOCATE(arena, output, 1)) {
        return NULL;
    }
    *output = (ExportOutput){arena, path, ending, compressor_of(name), .header = {arena}};
    return open_target(output, several_files) ? output : NULL;
}

Compressor output_compressor(const ExportOutput *output) {
    return output->compressor;
}

/* What only rank 0 adds to a shared file. */
static Text from_rank_0(const ExportOutput *output, const Buffer *bytes) {
    return arena_context(output->arena)->rank == 0 ? buffer_text(bytes) : text_of("");
}

bool output_place(const ExportOutput *output, OutputFile file, OutputPlace *place) {
    Arena *arena = output->arena;
    const char *ending =
        file >= FILE_OF_DELETED_VERTICES ? NEPTUNE_CSV_WRITER.endings[0] : output->ending;
    const char *part =
        output->in_parts ? arena_format(arena, "-%05d", arena_context(arena)->rank) : "";
    *place = (OutputPlace){output->hidden, .name = output->path, .is_part = output->in_parts};
    return part &&
           (place->path = arena_format(arena, "%s/%s%s%s%s", output->hidden, STEMS[file], part,
                                       ending, compressor_ending(output->compressor)));
}

bool output_begin(ExportOutput *output, OutputFile file, Text header) {
    OutputPlace place = {0};
    output->header.count = 0;
    TRY(compressor_add(output->compressor, &output->header, header) &&
        (!output->hidden || output_place(output, file, &place)));
    if (output->in_parts) {
        output->part = NULL;
        output->part_path = place.path;
        return true;
    }
    TRY(!output->hidden || (output->atomic_file = atomic_file_open(output->arena, place.path)));
    return atomic_file_append(output->atomic_file, from_rank_0(output, &output->header));
}

static bool start_part(ExportOutput *output) {
    TRY(output->part = file_open(output->arena, output->part_path, O_WRONLY | O_CREAT | O_EXCL));
    output->part->path = output->path;
    return file_write(output->part, buffer_text(&output->header));
}

bool output_append(ExportOutput *output, Text bytes) {
    if (!output->in_parts) {
        return atomic_file_append(output->atomic_file, bytes);
    }
    return !bytes.length ||
           ((output->part || start_part(output)) && file_write(output->part, bytes));
}

bool output_end(ExportOutput *output, Text footer) {
    Context *context = arena_context(output->arena);
    Buffer closing = {output->arena};
    TRY(!footer.length || compressor_add(output->compressor, &closing, footer));
    if (!output->in_parts) {
        return atomic_file_append(output->atomic_file, from_rank_0(output, &closing)) &&
               (!output->hidden || atomic_file_publish(output->atomic_file));
    }
    Reducer any_part = {REDUCE_OR, .word = output->part != NULL};
    TRY(cluster_reduce(context, &any_part, 1));
    TRY(any_part.word || context->rank != 0 || start_part(output));
    return !output->part ||
           (file_write(output->part, buffer_text(&closing)) && file_sync(output->part));
}

/* An earlier export is renamed away first, so that the folder never holds a mixture. */
static bool swap_folder(ExportOutput *output) {
    Context *context = arena_context(output->arena);
    if (rename(output->hidden, output->folder) == 0) {
        return true;
    }
    if (errno != ENOTEMPTY && errno != EEXIST) {
        return fail_system(context, "write", output->path);
    }
    const char *aside;
    TRY(check_replaceable(output) &&
        (aside = arena_format(output->arena, "%s.old", output->hidden)));
    if (rename(output->folder, aside) != 0) {
        return fail_system(context, "replace", output->path);
    }
    if (rename(output->hidden, output->folder) != 0) {
        return fail(context, ERROR_IO, "cannot replace %s: %m; what it held is now in %s",
                    output->path, aside);
    }
    path_remove(aside);
    return true;
}

bool output_publish(ExportOutput *output) {
    Context *context = arena_context(output->arena);
    if (!output->hidden) {
        return atomic_file_publish(output->atomic_file);
    }
    TRY(cluster_agree_to_finish(context));
    TRY(context->rank != 0 || (folder_sync(output->arena, output->hidden) && swap_folder(output)));
    return cluster_agree(context);
}
