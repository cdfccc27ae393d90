/* compact().graph(): rewrites the segments of the store. */
#include "store/compact.h"
#include "command/statement.h"

static const char *describe_segments(Arena *arena, const Manifest *manifest) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < manifest->n_segments; i++) {
        bytes += manifest->segments[i]->footer_offset + manifest->segments[i]->footer_size;
    }
    return arena_format(arena, "%lu bytes in %zu segment%s", bytes, manifest->n_segments,
                        manifest->n_segments == 1 ? "" : "s");
}

static bool compact(Statement *statement) {
    Database *database = statement->session->instance->database;
    Arena *arena = statement->arena;
    TRY(statement_takes(statement, 0, 0));
    meter_enter(statement->context, PHASE_WRITE);

    /* The lease of a kept projection would keep the old segments. */
    cache_clear(&statement->session->instance->projections);
    Commit *commit;
    const char *before;
    TRY((commit = commit_begin(database, arena)) &&
        (before = describe_segments(arena, commit->base->manifest)));
    TRY(compact_graph(commit) && commit_finish(commit));

    const Manifest *manifest;
    const char *after;
    TRY((manifest = database_lease(database, arena, NULL)) &&
        (after = describe_segments(arena, manifest)));
    TRY(statement->job->record->result = arena_format(arena, "%s became %s", before, after));
    notify(statement->context, "compact: %s", statement->job->record->result);
    return true;
}

const StatementKind COMPACT_STATEMENTS[] = {
    {"compact", "graph", "compact", statement_check_bare, compact},
    {NULL},
};
