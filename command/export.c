/* shoal export: the graph, or a named projection of it, becomes files. */
#include "loader/export/export.h"

#include "command/command.h"
#include "projection/catalog.h"

#include "store/named_snapshot.h"
#include <inttypes.h>

static const Flag FLAGS[] = {
    {"--format", "graphson|graphml|csv|edges|parquet|arrow|arrows",
     "of the files (default: by the ending of PATH)"},
    {"--project", "NAME", "export this projection instead of the whole graph"},
    {"--snapshot", "NAME", "export this snapshot instead of the current version"},
    {"--since", "SNAPSHOT", "write a folder of only what was added, changed or deleted since"},
    {NULL},
};

static bool find_path(Context *context, const CommandArguments *arguments, const char **path) {
    *path = NULL;
    VECTOR_EACH(argument, arguments) {
        if (!argument->flag && *path) {
            return fail(context, ERROR_SYNTAX, "an export goes to one path, not to %s and %s",
                        *path, argument->value);
        }
        *path = argument->flag ? *path : argument->value;
    }
    return (*path && **path) || fail(context, ERROR_SYNTAX, "name the file or folder to write");
}

static bool export_since(Arena *arena, const Snapshot *snapshot, const char *since,
                         const Writer *writer, const char *path) {
    const Snapshot *earlier;
    ExportCounts written;
    ExportCounts removed;
    TRY((earlier = named_snapshot_find(snapshot->database, arena, since)) &&
        export_changes(arena, earlier, snapshot, writer, path, &written, &removed));
    notify(arena_context(arena),
           "exported %" PRIu64 " vertices and %" PRIu64 " edges, and %" PRIu64 " deletions, to %s",
           written.elements[KIND_VERTEX], written.elements[KIND_EDGE],
           removed.elements[KIND_VERTEX] + removed.elements[KIND_EDGE], path);
    return true;
}

static bool run_export(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Context *context = arena_context(arena);
    const CommandArguments *arguments = &invocation->arguments;
    meter_restart(context);
    meter_enter(context, PHASE_WRITE);
    const char *path;
    const Writer *writer;
    TRY(find_path(context, arguments, &path));
    const char *projection = arguments_value(arguments, "--project");
    const char *name = arguments_value(arguments, "--snapshot");
    const char *since = arguments_value(arguments, "--since");
    const char *format = arguments_value(arguments, "--format");
    TRY(!projection || !(name || since) ||
        fail(context, ERROR_SYNTAX, "--project cannot go with --snapshot or --since"));
    TRY(writer = writer_choose(context, format, path, since ? &NEPTUNE_CSV_WRITER : NULL));
    TRY(!since || !writer->bare_edges ||
        fail(context, ERROR_SYNTAX,
             "an edge list has no ids to update edges by; write the changes as csv or graphson"));

    Database *database = invocation->database;
    Snapshot *snapshot;
    ExportCounts counts;
    TRY(database ||
        (database = database_open(arena, invocation->database_path, (DatabaseOptions){0})));
    TRY(snapshot = projection ? catalog_snapshot(database, arena, projection)
                   : name     ? named_snapshot_find(database, arena, name)
                              : snapshot_open(database, arena, NULL));
    if (since) {
        return export_since(arena, snapshot, since, writer, path) &&
               report_add(invocation->report, invocation->line);
    }
    TRY(export_snapshot(arena, snapshot, writer, path, &counts));
    notify(context, "exported %" PRIu64 " vertices and %" PRIu64 " edges to %s",
           counts.elements[KIND_VERTEX], counts.elements[KIND_EDGE], path);
    return report_add(invocation->report, invocation->line);
}

const Command EXPORT_COMMAND = {
    "export",
    "PATH",
    "write the graph or a projection as GraphSON, GraphML, CSV, Parquet, Arrow or edges",
    "mpirun -np 4 shoal export --db shop --format graphson shop.json.zst",
    FLAGS,
    run_export,
};
