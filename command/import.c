/* shoal import: files become one commit, and the user is told what became of their records. */
#include "command/import.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "command/session.h"
#include "loader/load_constraints.h"
#include "loader/rejects.h"
#include "store/change.h"
#include "store/transaction.h"

const Flag IMPORT_FLAGS[] = {
    {"--incremental", NULL, "update the elements that exist, and add the others"},
    {"--match-edges", "ends|all|KEY,...", "which stored edge one without an id updates"},
    {"--replace", NULL, "swap the whole graph for these files, in one commit"},
    {"--delete", "FILE", "first delete the vertices or edges that it lists; may be repeated"},
    {"--dry-run", NULL, "give the account and the rejects, and commit nothing"},
    {"--shards", "N", "how many shards a new database has (default: 64)"},
    {"--dangling", "fail|skip|create", "what to do with an edge to an unknown vertex"},
    {"--from-label", "NAME", "create the unknown sources of edges, with this label"},
    {"--to-label", "NAME", "create their unknown targets, with this label"},
    {"--rejects", "FILE", "set bad records aside in this CSV file, and load the rest"},
    {"--spill", "DIR", "where records wait that do not fit in memory (default: the database)"},
    {"--type", "KEY:TYPE", "the type of a key, whatever the files say; may be repeated"},
    {"--plugin", "FILE", "a shared object with formats of your own; may be repeated"},
    {"--format", "edges|vertices|csv|mtx|graphson|graphml|gryo|parquet|arrow",
     "this and the flags below apply to the files that follow them"},
    {"--encoding", "NAME", "of the text, such as windows-1252 (default: UTF-8)"},
    {"--label", "NAME", "the label of records that give none"},
    {"--undirected", NULL, "the edges have no direction, whatever the file says"},
    {"--directed", NULL, "they have one, from the source to the target"},
    {"--id", "COLUMN[:SPACE]", "the column of ids, and the space that keeps them apart"},
    {"--from", "COLUMN[:SPACE]", "the column of the edges' sources"},
    {"--to", "COLUMN[:SPACE]", "the column of the edges' targets"},
    {"--holds", "vertices|edges", "what the rows of a table are, if its names leave that open"},
    {"--ignore", "COLUMN,...", "columns of tables that are left out"},
    {"--separator", "C", "between cells: one character, tab or space"},
    {"--escape", "C", "the character that escapes a quote in CSV, such as a backslash"},
    {"--header", "yes|no", "whether the first row of a table names its columns"},
    {"--comments", "yes|no", "whether a line of an edge list such as #a b is a comment"},
    {"--ids", "text|integers", "what ids such as 2.0 and 1e+05 are"},
    {"--decimal", "point|comma", "the decimal mark, for numbers such as 1,234"},
    {"--dates", "dmy|mdy", "the order of day and month, for dates such as 01/02/2024"},
    {NULL},
};

/* Refuses to replace a graph by nothing, as by the empty file that a failed export leaves. */
static bool check_not_empty(const Import *import, bool had_vertices) {
    Context *context = arena_context(import->arena);
    for (size_t i = 0; i < import->tally_count; i++) {
        if (tally_loaded(&import->tallies[i])) {
            return true;
        }
    }
    if (import->replaces && had_vertices) {
        return fail(context, ERROR_INVALID,
                    "no record could be loaded from %s%s, so the graph was not replaced",
                    import->sources.items[0].path,
                    import->sources.count > 1 ? " or the other files" : "");
    }
    if (!import->deleted.count) {
        warn(context, "no record was loaded");
    }
    return true;
}

/* Fails if --ignore names a column that no table has. The column that the user meant would
 * otherwise be loaded. */
static bool check_ignored(const Import *import) {
    VECTOR_EACH(source, &import->sources) {
        for (const IgnoredColumn *each = source->options.ignored; each && each->name.length;
             each++) {
            TRY(each->is_found ||
                fail(arena_context(import->arena), ERROR_INVALID,
                     "--ignore names \"%.*s\", and no table after it has that column",
                     TEXT_ARGUMENTS(each->name)));
        }
    }
    return true;
}

/* Deletes what the files of deletions list. Their records are counted separately, and only their
 * rejects join those of `main`. */
static bool delete_listed(Import *import, Database *database, LoadReport *main) {
    LoadOptions options = import->load;
    options.mode = LOAD_DELETE;
    LoadReport *report;
    Commit *commit;
    Load *load;
    TRY((report = load_report_open(import->arena, main->sources, main->keeps_rejects)) &&
        (commit = commit_begin(database, import->arena)) &&
        (load = load_begin(commit, report, options)));
    TRY(input_read(import->arena, &import->deleted, report, load) &&
        deletion_finish(load, commit, report, &import->deletions) && commit_finish(commit));

    LabelCounts *tallies;
    size_t count;
    TRY(load_report_totals(report, &tallies, &count));
    for (size_t i = 0; i < count; i++) {
        import->deletion_tally.counts[OUTCOME_READ] += tallies[i].counts[OUTCOME_READ];
        import->deletion_tally.counts[OUTCOME_REJECTED] += tallies[i].counts[OUTCOME_REJECTED];
    }
    VECTOR_EACH(reject, &report->rejects) {
        TRY(VECTOR_PUSH(main->arena, &main->rejects, *reject));
    }
    return true;
}

/* Totals the load report, and writes the rejects. `schema` says which labels are undirected. */
static bool total_report(Import *import, LoadReport *report, const Manifest *schema,
                         bool had_vertices) {
    TRY(key_types_review(arena_context(import->arena), &import->types) &&
        load_report_totals(report, &import->tallies, &import->tally_count));
    import->shared_ids = report->shared_ids;
    for (LabelCounts *tally = import->tallies; tally < import->tallies + import->tally_count;
         tally++) {
        const Label *label = schema_label(schema->elements[tally->kind], tally->label);
        tally->undirected = label && label->undirected;
    }
    return (!import->rejects || rejects_write(import->rejects, report)) &&
           check_not_empty(import, had_vertices);
}

/* Whatever can fail comes before the commit or, within a transaction, before that is published. */
static bool load_sources(Import *import, Database *database, LoadReport *report) {
    Commit *commit;
    Load *load;
    TRY(commit = commit_begin(database, import->arena));
    bool had_vertices = snapshot_count(commit->base, KIND_VERTEX);
    if (import->replaces) {
        commit_forget_graph(commit);
    }
    TRY(load_watch_constraints(commit, report, import->load.spill_folder) &&
        (load = load_begin(commit, report, import->load)));
    TRY(input_read(import->arena, &import->added, report, load) && check_ignored(import) &&
        load_finish(load));
    if (!database_transaction(database)) {
        return total_report(import, report, commit->next, had_vertices) &&
               load_commit(commit, report);
    }

    /* Here the commit comes first, since the constraints that it checks may reject records. */
    Arena *lease;
    const Manifest *loaded;
    TRY(load_commit(commit, report) && (lease = arena_child(import->arena)) &&
        (loaded = database_lease(database, lease, NULL)) &&
        total_report(import, report, loaded, had_vertices));
    arena_close(lease);
    return true;
}

static bool import_sources(Import *import, Database *database) {
    Names names = {0};
    Directedness *directions;
    LoadReport *report;
    TRY(import->load.given_directions = ALLOCATE(import->arena, directions, import->sources.count));
    VECTOR_EACH(source, &import->sources) {
        directions[names.count] = source->options.directedness;
        TRY(VECTOR_PUSH(import->arena, &names, source->path));
    }
    TRY(report = load_report_open(import->arena, names, import->rejects_path));
    bool has_own_transaction = !database_transaction(database) &&
                               (import->deleted.count || import->is_dry || import->rejects);
    bool imported =
        (!has_own_transaction || transaction_begin(database)) &&
        (!import->deleted.count || delete_listed(import, database, report)) &&
        load_sources(import, database, report) &&
        (!has_own_transaction || import->is_dry || transaction_publish(database, import->arena));
    if (has_own_transaction) {
        transaction_close(database);
    }
    return imported;
}

bool import_run(Import *import, Database *database) {
    Context *context = arena_context(import->arena);
    Job *job = job_begin(database, import->arena, "import", import->invocation->line);
    bool imported = job && import_sources(import, database);
    context->quiet |= import->gives_account;
    imported = imported && import_summarise(import, job);
    imported = cluster_agree(context) && imported;
    cancellation_end(context);
    change_note_in_error(context);
    job_end(job);
    return imported;
}

/* Where there is no database yet, a dry run has a hidden one of its own, beside that path. */
static bool choose_database(const Import *import, const char **path) {
    Arena *arena = import->arena;
    Text hidden = {0};
    *path = import->invocation->database_path;
    if (import->is_dry && arena_context(arena)->rank == 0 && !database_is_at(*path)) {
        const char *name;
        TRY(name = path_hide_beside(arena, *path));
        hidden = text_of(name);
    }
    TRY(cluster_broadcast(arena, 0, &hidden));
    return !hidden.length || (*path = arena_copy(arena, hidden));
}

static bool run_import(Invocation *invocation) {
    Context *context = arena_context(invocation->arena);
    meter_restart(context);
    meter_enter(context, PHASE_LOAD);
    Import import = {invocation, invocation->arena};
    Database *database;
    TRY(import_read_arguments(&import));
    const char *path;
    bool quiet = context->quiet;
    TRY(choose_database(&import, &path));
    context->quiet |= import.is_dry;
    database = session_open_database(import.arena, path, import.database);
    context->quiet = quiet;
    return database && import_run(&import, database) &&
           report_add(invocation->report, invocation->line);
}

const Command IMPORT_COMMAND = {
    "import",
    "FILE|FOLDER...",
    "load edge lists, CSV, Parquet, Arrow, Matrix Market, GraphSON, GraphML or Gryo into a "
    "database",
    "mpirun -np 4 shoal import --db shop --label user users.csv --label follows follows.txt.gz",
    IMPORT_FLAGS,
    run_import,
};
