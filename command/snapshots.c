/* create(), show(), drop() and restore() of snapshots. */
#include "command/statement.h"

#include "base/datetime.h"
#include "store/named_snapshot.h"

static bool read_name(const Statement *statement, const char **name) {
    const Syntax *node = statement->links[1].items;
    TRY(statement_takes(statement, 1, 1) && statement_name(statement, node, name));
    return strlen(*name) <= LONGEST_NAME ||
           statement_fail(statement, node, "a name may have up to %d bytes", LONGEST_NAME);
}

static bool check_name(Statement *statement) {
    return read_name(statement, &(const char *){0});
}

static bool change(Statement *statement, bool (*fill)(Commit *, const char *)) {
    const char *name;
    Commit *commit;
    meter_enter(statement->context, PHASE_WRITE);
    return read_name(statement, &name) &&
           (commit = commit_begin(statement->session->instance->database, statement->arena)) &&
           fill(commit, name) && commit_finish(commit);
}

static bool create_snapshot(Statement *statement) {
    return change(statement, named_snapshot_create);
}

static bool drop_snapshot(Statement *statement) {
    return change(statement, named_snapshot_drop);
}

static bool restore_snapshot(Statement *statement) {
    return change(statement, named_snapshot_restore);
}

static bool check_show(Statement *statement) {
    return statement_takes(statement, 0, 1) &&
           (statement->links[1].count == 0 || check_name(statement));
}

static bool show_snapshots(Statement *statement) {
    static const char *const COLUMNS[] = {"name", "created", "nodes", "edges"};
    const Manifest *manifest;
    const NamedSnapshot *only = NULL;
    const char *name;
    TRY(check_show(statement) && (manifest = database_lease(statement->session->instance->database,
                                                            statement->arena, NULL)));
    TRY(statement->links[1].count == 0 ||
        (read_name(statement, &name) &&
         (only = named_snapshot_require(statement->context, manifest, name))));

    Values cells = {0};
    for (size_t i = 0; i < manifest->n_snapshots; i++) {
        const NamedSnapshot *named = manifest->snapshots[i];
        Value row[] = {value_of_string(named->name), datetime_of_milliseconds(named->created),
                       value_of_long((int64_t)named->counts[KIND_VERTEX]),
                       value_of_long((int64_t)named->counts[KIND_EDGE])};
        TRY((only && named != only) || statement_add_row(statement, &cells, row, LENGTH(row)));
    }
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

const StatementKind SNAPSHOT_STATEMENTS[] = {
    {"create", "snapshot", NULL, check_name, create_snapshot},
    {"show", "snapshot", NULL, check_show, show_snapshots},
    {"drop", "snapshot", NULL, check_name, drop_snapshot},
    {"restore", "snapshot", NULL, check_name, restore_snapshot},
    {NULL},
};
