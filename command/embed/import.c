/* shoal/import.h: `shoal import` as a statement of a session. */
#include "shoal/import.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "command/embed/copies.h"
#include "command/embed/import_arguments.h"
#include "command/embed/session.h"
#include "loader/output_guard.h"

static bool check_session(const Session *session, const Import *import) {
    Context *context = session->context;
    TRY(session->transaction != TRANSACTION_FAILED ||
        fail(context, ERROR_INVALID, FAILED_TRANSACTION));
    TRY(session->transaction == TRANSACTION_NONE || !import->is_dry ||
        fail(context, ERROR_INVALID, "--dry-run cannot be part of a transaction"));
    return !import->database.shards ||
           fail(context, ERROR_INVALID, "--shards is for a new database, and this one is open");
}

static shoal_value text_cell(const char *text) {
    return (shoal_value){SHOAL_TEXT, .text = text, strlen(text)};
}

static shoal_value count_cell(int64_t count) {
    return (shoal_value){SHOAL_INTEGER, count, (double)count};
}

static void give_account(const Import *import, shoal_reader *reader, void *data) {
    static const char *const COLUMNS[] = {"kind",    "label",    "read",   "loaded",
                                          "updated", "rejected", "created"};
    for (const LabelCounts *tally = import->tallies; tally < import->tallies + import->tally_count;
         tally++) {
        const int64_t *counts = tally->counts;
        const shoal_value cells[] = {
            text_cell(kind_name(tally->kind)),   text_cell(tally->label),
            count_cell(counts[OUTCOME_READ]),    count_cell(tally_loaded(tally)),
            count_cell(counts[OUTCOME_UPDATED]), count_cell(counts[OUTCOME_REJECTED]),
            count_cell(counts[OUTCOME_CREATED])};
        if ((counts[OUTCOME_READ] || counts[OUTCOME_CREATED]) &&
            !reader(data, &(shoal_row){0, LENGTH(cells), COLUMNS, cells})) {
            return;
        }
    }
}

bool shoal_import(shoal_database *database, const char *const *arguments, size_t count,
                  const shoal_table *tables, size_t table_count, shoal_reader *reader, void *data) {
    TRY(embed_is_open(database));
    Session *session = &database->session;
    Context *context = database->context;
    Database *stored = database->instance.database;
    Invocation invocation = {database->statement, .database_path = stored->path};
    Import import = {&invocation, invocation.arena, .gives_account = reader};
    session_begin_statement(session);
    cancellation_begin(context);
    meter_enter(context, PHASE_LOAD);

    /* The import gets its own output guard, so that later statements may overwrite the files that
     * it read. */
    bool imported = output_guard_open(import.arena, stored->path) &&
                    import_merge_arguments(&import, arguments, count, tables, table_count) &&
                    tables_drop_copies(import.arena, import.tables.items, table_count) &&
                    import_read_arguments(&import) && check_session(session, &import) &&
                    import_run(&import, stored);
    imported = cluster_agree(context) && imported;
    cancellation_end(context);
    meter_enter(context, PHASE_LOAD);
    session_end_statement(session);
    if (imported && reader) {
        give_account(&import, reader, data);
    }
    imported = embed_conclude(database, imported);
    context->output_guard = session->output_guard;
    return imported;
}

void shoal_use_arrow_files(shoal_database *database, const shoal_arrow_files *files) {
    if (database) {
        database->process.arrow_files = files;
    }
}
