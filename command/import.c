/* shoal import: files become one commit, and the user is told what became of their records. */
#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/spill.h"
#include "command/command.h"
#include "command/session.h"
#include "loader/formats/delimited.h"
#include "loader/formats/registry.h"
#include "loader/input/input.h"
#include "loader/output_guard.h"
#include "loader/rejects.h"
#include "store/change.h"
#include "store/job.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

static const Flag FLAGS[] = {
    {"--incremental", NULL, "update the elements that exist, and add the others"},
    {"--match-edges", "ends|all|KEY,...", "which stored edge one without an id updates"},
    {"--replace", NULL, "swap the whole graph for these files, in one commit"},
    {"--shards", "N", "how many shards a new database has (default: 64)"},
    {"--dangling", "fail|skip|create", "what to do with an edge to an unknown vertex"},
    {"--from-label", "NAME", "create the unknown sources of edges, with this label"},
    {"--to-label", "NAME", "create their unknown targets, with this label"},
    {"--rejects", "FILE", "set bad records aside in this CSV file, and load the rest"},
    {"--spill", "DIR", "where records wait that do not fit in memory (default: the database)"},
    {"--type", "KEY:TYPE", "the type of a key, whatever the files say; may be repeated"},
    {"--format", "edges|vertices|csv|mtx|graphson|graphml",
     "this and the flags below apply to the files that follow them"},
    {"--encoding", "NAME", "of the text, such as windows-1252 (default: UTF-8)"},
    {"--label", "NAME", "the label of records that give none"},
    {"--undirected", NULL, "the edges have no direction, whatever the file says"},
    {"--directed", NULL, "they have one, from the source to the target"},
    {"--id", "COLUMN[:SPACE]", "the column of ids, and the space that keeps them apart"},
    {"--from", "COLUMN[:SPACE]", "the column of the edges' sources"},
    {"--to", "COLUMN[:SPACE]", "the column of the edges' targets"},
    {"--separator", "C", "between cells: one character, tab or space"},
    {"--escape", "C", "the character that escapes a quote in CSV, such as a backslash"},
    {"--header", "yes|no", "whether the first row of a table names its columns"},
    {"--comments", "yes|no", "whether a line of an edge list such as #a b is a comment"},
    {"--ids", "text|integers", "what ids such as 2.0 and 1e+05 are"},
    {"--decimal", "point|comma", "the decimal mark, for numbers such as 1,234"},
    {"--dates", "dmy|mdy", "the order of day and month, for dates such as 01/02/2024"},
    {NULL},
};

typedef struct Import {
    Invocation *invocation;
    Arena *arena;
    DatabaseOptions database;
    LoadOptions load;
    bool replaces;
    Sources sources;
    KeyTypes types;
    const char *rejects_path;
    Results *rejects;
    Tally *tallies;
    size_t tally_count;
    uint64_t shared_ids;
} Import;

/* The place of the flag's value among `choices`, counted from 1; 0 if it has no value. */
static bool choose(Context *context, const char *flag, const char *value, const char *choices,
                   int *choice) {
    *choice = 0;
    for (const char *at = choices; value && *at;) {
        size_t length = strcspn(at, "|");
        ++*choice;
        if (text_is_any_case((Text){at, length}, value)) {
            return true;
        }
        at += length + (at[length] == '|');
    }
    return !value || fail(context, ERROR_SYNTAX, "%s must be %s, not \"%s\"", flag, choices, value);
}

static bool parse_end_label(Import *import, const char *flag, const char **label) {
    Context *context = arena_context(import->arena);
    *label = arguments_value(&import->invocation->arguments, flag);
    if (!*label) {
        return true;
    }
    Text name = text_of(*label);
    if (!name.length || name.length > LONGEST_NAME || text_valid_length(name) < name.length) {
        return fail(context, ERROR_SYNTAX, "%s takes 1 to %d bytes of UTF-8", flag, LONGEST_NAME);
    }
    if (import->load.dangling == DANGLING_FAIL || import->load.dangling == DANGLING_SKIP) {
        return fail(context, ERROR_SYNTAX, "%s creates vertices, which this --dangling forbids",
                    flag);
    }
    import->load.dangling = DANGLING_CREATE;
    return true;
}

static bool parse_edge_match(Import *import) {
    Context *context = arena_context(import->arena);
    LoadOptions *load = &import->load;
    const char *value = arguments_value(&import->invocation->arguments, "--match-edges");
    if (value && load->mode == LOAD_INSERT) {
        return fail(context, ERROR_SYNTAX, "--match-edges needs --incremental");
    }
    load->edge_match = !value                                     ? MATCH_UNAMBIGUOUS
                       : text_is_any_case(text_of(value), "ends") ? MATCH_ENDS
                       : text_is_any_case(text_of(value), "all")  ? MATCH_ALL
                                                                  : MATCH_KEYS;
    for (const char *at = value; load->edge_match == MATCH_KEYS && *at;) {
        size_t length = strcspn(at, ",");
        const char *key;
        TRY(key = arena_copy(import->arena, text_trim((Text){at, length})));
        TRY(!*key || VECTOR_PUSH(import->arena, &load->match_keys, key));
        at += length + (at[length] == ',');
    }
    return load->edge_match != MATCH_KEYS || load->match_keys.count ||
           fail(context, ERROR_SYNTAX,
                "--match-edges takes ends, all, or keys such as day,account");
}

static bool parse_modes(Import *import) {
    Context *context = arena_context(import->arena);
    const Arguments *arguments = &import->invocation->arguments;
    bool incremental = arguments_value(arguments, "--incremental");
    import->replaces = arguments_value(arguments, "--replace");
    if (incremental && import->replaces) {
        return fail(context, ERROR_SYNTAX, "pass --incremental or --replace, not both");
    }
    int64_t shards = 0;
    int dangling;
    TRY(arguments_number(context, arguments, "--shards", 1, MOST_SHARDS, &shards));
    TRY(choose(context, "--dangling", arguments_value(arguments, "--dangling"), "fail|skip|create",
               &dangling));
    import->rejects_path = arguments_value(arguments, "--rejects");
    import->database = (DatabaseOptions){.create = true, .shards = (uint32_t)shards};
    import->load = (LoadOptions){incremental ? LOAD_UPSERT : LOAD_INSERT, (Dangling)dangling,
                                 "pass --incremental to update it",
                                 "import its vertices too, or pass --dangling create",
                                 arguments_value(arguments, "--spill")};
    import->load.types = &import->types;
    TRY(parse_edge_match(import));
    TRY(parse_end_label(import, "--from-label", &import->load.source_label));
    TRY(parse_end_label(import, "--to-label", &import->load.target_label));
    return spill_check_folder(context, import->load.spill_folder);
}

static bool parse_separator(Context *context, const char **separator) {
    Text given = text_of(*separator);
    *separator = text_is_any_case(given, "tab") || text_is(given, "\\t") ? "\t"
                 : text_is_any_case(given, "space")                      ? " "
                                                                         : *separator;
    return (strlen(*separator) == 1 && !strpbrk(*separator, "\"\r\n0123456789")) ||
           fail(context, ERROR_SYNTAX,
                "--separator must be tab, space, or one character other than a quote or a digit, "
                "not \"%s\"",
                *separator);
}

/* Sets the option if the flag is one of those for files. An empty value takes it back. */
static bool apply_file_flag(Context *context, const Argument *argument, FileOptions *options,
                            bool *applied) {
    const Flag *flag = argument->flag;
    const char *value = *argument->value ? argument->value : NULL;
    int choice;
    *applied = true;
    if (strcmp(flag->name, "--undirected") == 0 || strcmp(flag->name, "--directed") == 0) {
        options->directedness =
            strcmp(flag->name, "--directed") == 0 ? STATED_DIRECTED : STATED_UNDIRECTED;
        return true;
    }
    if (strcmp(flag->name, "--decimal") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->locale.decimal_mark = choice == 1 ? '.' : choice == 2 ? ',' : 0;
        return true;
    }
    if (strcmp(flag->name, "--dates") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->locale.date_order = choice == 1   ? READING_DAY_FIRST
                                     : choice == 2 ? READING_MONTH_FIRST
                                                   : 0;
        return true;
    }
    if (strcmp(flag->name, "--header") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->header = (HeaderPresence)choice;
        return true;
    }
    if (strcmp(flag->name, "--comments") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->comments = (MarkedLines)choice;
        return true;
    }
    if (strcmp(flag->name, "--ids") == 0) {
        TRY(choose(context, flag->name, value, flag->value, &choice));
        options->ids = (IdSpelling)choice;
        return true;
    }
    if (strcmp(flag->name, "--escape") == 0) {
        options->escape = value;
        return !value ||
               (strlen(value) == 1 && ispunct((unsigned char)*value) && !strchr("\",;|", *value)) ||
               fail(context, ERROR_SYNTAX,
                    "--escape must be a mark such as \\, and no quote or separator, not \"%s\"",
                    value);
    }

    const struct {
        const char *flag;
        const char **option;
    } texts[] = {{"--format", &options->format},      {"--encoding", &options->encoding},
                 {"--label", &options->label},        {"--id", &options->id_column},
                 {"--from", &options->from_column},   {"--to", &options->to_column},
                 {"--separator", &options->separator}};
    *applied = false;
    for (size_t i = 0; i < LENGTH(texts); i++) {
        if (strcmp(flag->name, texts[i].flag) == 0) {
            *texts[i].option = value;
            *applied = true;
        }
    }
    if (*applied && value && text_valid_length(text_of(value)) < strlen(value)) {
        return fail(context, ERROR_SYNTAX, "the value of %s is not valid UTF-8", flag->name);
    }
    return (!options->format || format_named(context, options->format)) &&
           (!options->separator || parse_separator(context, &options->separator));
}

/* Any table has a column3, so a place that was given for vertices must not reach files of edges,
 * nor the other way round. */
static void forget_places(const FileOptions *former, FileOptions *options) {
    bool has_new_id = options->id_column && options->id_column != former->id_column;
    bool has_new_ends = (options->from_column && options->from_column != former->from_column) ||
                        (options->to_column && options->to_column != former->to_column);
    if (has_new_ends && !has_new_id && flag_place(options->id_column)) {
        options->id_column = NULL;
    }
    if (has_new_id && !has_new_ends &&
        (flag_place(options->from_column) || flag_place(options->to_column))) {
        options->from_column = options->to_column = NULL;
    }
}

static bool find_sources(Import *import) {
    Context *context = arena_context(import->arena);
    FileOptions options = {.types = &import->types};
    FileOptions former = {0};
    const char *unused = NULL;
    VECTOR_EACH(argument, &import->invocation->arguments) {
        if (argument->flag && strcmp(argument->flag->name, "--type") == 0) {
            TRY(key_types_add(import->arena, &import->types, argument->value));
        } else if (argument->flag) {
            bool applied;
            TRY(apply_file_flag(context, argument, &options, &applied));
            unused = applied ? argument->flag->name : unused;
        } else {
            options.expects_edges = options.id_column == former.id_column &&
                                    (options.from_column != former.from_column ||
                                     options.to_column != former.to_column);
            forget_places(&former, &options);
            TRY(input_find(import->arena, argument->value, options, &import->sources));
            former = options;
            unused = NULL;
        }
    }
    if (!import->sources.count) {
        return fail(context, ERROR_SYNTAX, "name the files or folders to import");
    }
    return !unused || fail(context, ERROR_SYNTAX,
                           "%s applies to the files that follow it, and none does", unused);
}

static int64_t loaded(const Tally *tally) {
    return tally->counts[OUTCOME_ADDED] + tally->counts[OUTCOME_UPDATED] +
           tally->counts[OUTCOME_UNCHANGED];
}

/* An export that failed leaves an empty file, which must not cost the graph. */
static bool check_not_empty(const Import *import, const Commit *commit) {
    Context *context = arena_context(import->arena);
    for (size_t i = 0; i < import->tally_count; i++) {
        if (loaded(&import->tallies[i])) {
            return true;
        }
    }
    if (import->replaces && snapshot_count(commit->base, KIND_VERTEX)) {
        return fail(context, ERROR_INVALID,
                    "no record could be loaded from %s%s, so the graph was not replaced",
                    import->sources.items[0].path,
                    import->sources.count > 1 ? " or the other files" : "");
    }
    warn(context, "no record was loaded");
    return true;
}

static bool load_sources(Import *import, Database *database) {
    Names names = {0};
    Directedness *directions;
    TRY(import->load.given_directions = ALLOCATE(import->arena, directions, import->sources.count));
    VECTOR_EACH(source, &import->sources) {
        directions[names.count] = source->options.directedness;
        TRY(VECTOR_PUSH(import->arena, &names, source->path));
    }
    LoadReport *report;
    Commit *commit;
    Load *load;
    TRY(report = load_report_open(import->arena, names, import->rejects_path));
    TRY(commit = commit_begin(database, import->arena));
    if (import->replaces) {
        commit_forget_graph(commit);
    }
    TRY(load = load_begin(commit, report, import->load));
    TRY(input_read(import->arena, &import->sources, report, load) && load_finish(load));
    TRY(key_types_review(arena_context(import->arena), &import->types));
    TRY(load_report_totals(report, &import->tallies, &import->tally_count));
    import->shared_ids = report->shared_ids;
    for (Tally *tally = import->tallies; tally < import->tallies + import->tally_count; tally++) {
        const Label *label = schema_label(commit->next->elements[tally->kind], tally->label);
        tally->undirected = label && label->undirected;
    }
    TRY(!import->rejects || rejects_write(import->rejects, report));
    return check_not_empty(import, commit) && commit_finish(commit);
}

static bool describe_tally(Buffer *text, const Tally *tally, LoadMode mode) {
    const int64_t *counts = tally->counts;
    TRY(buffer_format(text, "%" PRId64 " read = %" PRId64 " loaded", counts[OUTCOME_READ],
                      loaded(tally)));
    if (mode != LOAD_INSERT) {
        TRY(buffer_format(text, " (%" PRId64 " added, %" PRId64 " updated, %" PRId64 " unchanged)",
                          counts[OUTCOME_ADDED], counts[OUTCOME_UPDATED],
                          counts[OUTCOME_UNCHANGED]));
    } else if (counts[OUTCOME_UPDATED]) {
        TRY(buffer_format(text, " (%" PRId64 " added to an earlier row with the same id)",
                          counts[OUTCOME_UPDATED]));
    }
    TRY(!counts[OUTCOME_REVERSE] ||
        buffer_format(text, " + %" PRId64 " listed again in reverse", counts[OUTCOME_REVERSE]));
    TRY(buffer_format(text, " + %" PRId64 " rejected", counts[OUTCOME_REJECTED]));
    TRY(!tally->undirected || buffer_add_string(text, "; undirected"));
    TRY(!counts[OUTCOME_LISTED_ONCE] ||
        buffer_format(text, "; %" PRId64 " listed at one end only", counts[OUTCOME_LISTED_ONCE]));
    return !counts[OUTCOME_CREATED] ||
           buffer_format(text, "; %" PRId64 " created as ends of edges", counts[OUTCOME_CREATED]);
}

/* Prints a line for each label and one for all, which is also the result of the job. */
static bool summarise(const Import *import, Job *job) {
    Context *context = arena_context(import->arena);
    Tally total = {0};
    Buffer line = {import->arena};
    for (const Tally *tally = import->tallies; tally < import->tallies + import->tally_count;
         tally++) {
        if (!tally->counts[OUTCOME_READ] && !tally->counts[OUTCOME_CREATED]) {
            continue;
        }
        line.count = 0;
        TRY(describe_tally(&line, tally, import->load.mode));
        notify(context, "%s \"%s\": %.*s", tally->kind == KIND_VERTEX ? "vertices" : "edges",
               tally->label, (int)line.count, line.items);
        for (Outcome outcome = 0; outcome < OUTCOMES; outcome++) {
            total.counts[outcome] += tally->counts[outcome];
        }
    }
    line.count = 0;
    TRY(describe_tally(&line, &total, import->load.mode));
    TRY(!import->shared_ids ||
        buffer_format(&line, "; %" PRIu64 " with the id of another edge", import->shared_ids));
    TRY(job->record->result = arena_copy(import->arena, buffer_text(&line)));
    notify(context, "all records: %s", job->record->result);
    if (total.counts[OUTCOME_REJECTED] && import->rejects) {
        warn(context, "%" PRId64 " of the records were rejected; see %s",
             total.counts[OUTCOME_REJECTED], import->rejects_path);
    }
    return true;
}

static bool run_import(Invocation *invocation) {
    Context *context = arena_context(invocation->arena);
    meter_restart(context);
    meter_enter(context, PHASE_LOAD);
    Import import = {invocation, invocation->arena};
    Database *database;
    TRY(parse_modes(&import) && find_sources(&import));
    VECTOR_EACH(source, &import.sources) {
        TRY(output_guard_add_input(context, source->path));
    }
    TRY(!import.rejects_path || (import.rejects = rejects_open(import.arena, import.rejects_path)));
    TRY(cluster_agree(context));
    TRY(database = session_open_database(import.arena, invocation->database_path, import.database));

    Job *job = job_begin(database, import.arena, "import", invocation->line);
    bool imported = job && load_sources(&import, database) && summarise(&import, job);
    imported = cluster_agree(context) && imported;
    cancellation_end(context);
    change_admit(context);
    job_end(job);
    return imported && report_add(invocation->report, invocation->line);
}

const Command IMPORT_COMMAND = {
    "import",
    "FILE|FOLDER...",
    "load edge lists, CSV, Matrix Market, GraphSON or GraphML into a database",
    "mpirun -np 4 shoal import --db shop --label user users.csv --label follows follows.txt.gz",
    FLAGS,
    run_import,
};
