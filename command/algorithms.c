/* algo(name).params({…}).write({…}) and show().algo() */
#include "command/answer.h"
#include "command/statement.h"
#include "loader/write_back.h"
#include "programs/plugin/plugin.h"

static const Parameter TARGETS[] = {
    {"file", PARAMETER_MAP, NULL, "{filename: \"path\"}"},
    {"db", PARAMETER_MAP, NULL, "{property: \"key\"}"},
    {NULL},
};

static const Parameter FILE_TARGET[] = {{"filename", PARAMETER_TEXT, .required = true}, {NULL}};
static const Parameter DB_TARGET[] = {{"property", PARAMETER_TEXT, .required = true}, {NULL}};

typedef struct Request {
    Statement *statement;
    const Algorithm *algorithm;
    Settings settings;
    const char *path;
    const char *key;
    Results *file;
} Request;

/* The map of the next link if that has the name, and otherwise an absent value. */
static bool take_link(const Statement *statement, const char *name, size_t *next, Value *map) {
    const Syntax *link = &statement->links[*next];
    *map = ABSENT_VALUE;
    if (*next == statement->count || strcmp(link->name, name) != 0) {
        return true;
    }
    ++*next;
    *map = value_of_items(VALUE_MAP, NULL, 0);
    return statement_arity(statement, link, 0, 1) &&
           (link->count == 0 || syntax_to_value(statement->arena, link->items, map));
}

static bool read_target(const Settings *targets, const char *name, const Parameter *table,
                        const char **text) {
    Settings target;
    const char *subject;
    if (settings_given(targets, name)) {
        TRY(subject = arena_format(targets->arena, "write({%s: …})", name));
        TRY(settings_read(targets->arena, subject, (const Parameter *[]){table, NULL},
                          settings_value(targets, name), &target));
        *text = settings_text(&target, table->name);
    }
    return true;
}

static bool read_targets(Request *request, Value map) {
    Settings targets;
    TRY(settings_read(request->statement->arena, "write()", (const Parameter *[]){TARGETS, NULL},
                      map, &targets));
    TRY(read_target(&targets, "file", FILE_TARGET, &request->path));
    TRY(read_target(&targets, "db", DB_TARGET, &request->key));
    return request->path || request->key ||
           fail(request->statement->context, ERROR_INVALID,
                "write() needs {file: {filename: …}}, {db: {property: …}} or both");
}

static bool find_named(const Statement *statement, const Syntax *node,
                       const Algorithm **algorithm) {
    const char *name = syntax_word(node);
    return (name || statement_name(statement, node, &name)) &&
           (*algorithm =
                algorithm_find(statement->context, &statement->session->instance->plugins, name));
}

static bool read_request(Request *request) {
    const Statement *statement = request->statement;
    TRY(statement_arity(statement, statement->links, 1, 1));
    TRY(find_named(statement, statement->links->items, &request->algorithm));

    size_t next = 1;
    Value parameters;
    Value targets;
    const char *subject;
    TRY(take_link(statement, "params", &next, &parameters) &&
        take_link(statement, "write", &next, &targets));
    TRY(statement_ends_after(statement, next));
    TRY(subject = arena_format(statement->arena, "algo(%s)", request->algorithm->name));
    const Parameter *tables[] = {request->algorithm->parameters, COMMON_PARAMETERS, NULL};
    parameters.type = parameters.type == VALUE_ABSENT ? VALUE_MAP : parameters.type;
    return settings_read(statement->arena, subject, tables, parameters, &request->settings) &&
           (!request->algorithm->check || request->algorithm->check(&request->settings)) &&
           (targets.type == VALUE_ABSENT || read_targets(request, targets));
}

static bool check_tabular(const Request *request) {
    const shoal_program *plugin = request->algorithm->plugin;
    bool tabular = plugin ? plugin_map_reduce(plugin, &request->settings) != NULL
                          : request->algorithm->tabular;
    const char *use = request->key                                           ? "write to a property"
                      : settings_value(&request->settings, "columns").length ? "add `columns` to"
                                                                             : NULL;
    return !tabular || !use ||
           fail(request->statement->context, ERROR_INVALID, "%s gives no row for each vertex to %s",
                request->settings.subject, use);
}

static bool check_algorithm(Statement *statement) {
    Request request = {statement};
    return read_request(&request) && check_tabular(&request) &&
           (!request.path || results_check_path(statement->arena, request.path));
}

/* Opens the file and the projection, having checked all that can be checked before the work. */
static bool prepare(Request *request, Projection **projection) {
    Session *session = request->statement->session;
    const char *name = settings_text(&request->settings, "project");
    ResultOptions options = {result_format_of_path(request->path, RESULTS_CSV), request->path,
                             session->options.verbatim};
    const Snapshot *current;
    TRY(check_tabular(request));
    TRY(!request->path || (request->file = results_open(request->statement->arena, options)));
    TRY(current = cache_snapshot(&session->instance->projections));
    TRY(*projection = name ? cache_named(&session->instance->projections, name)
                           : cache_private(&session->instance->projections, true));
    return answer_check(*projection, &request->settings) &&
           (!request->key || write_back_check(*projection, current->manifest, request->key,
                                              request->algorithm->yields));
}

/* All that can fail comes before the commit. */
static bool commit_and_report(const Request *request, Commit *commit, WriteBackCounts counts) {
    const Statement *statement = request->statement;
    const char *name = request->algorithm->name;
    const char *line;
    char *result;
    TRY((line = arena_format(statement->arena, "wrote \"%s\" on %lu %s, and cleared it on %lu",
                             request->key, counts.written,
                             counts.written == 1 ? "vertex" : "vertices", counts.cleared)) &&
        (result = arena_format(statement->arena, "%s; %s", statement->job->record->result, line)));
    TRY(commit_finish(commit));

    statement->job->record->result = result;
    notify(statement->context, "%s: %s", name, line);
    if (counts.gone) {
        warn(statement->context, "%s: %lu of the projection's vertices %s gone from the graph",
             name, counts.gone, counts.gone == 1 ? "is" : "are");
    }
    return true;
}

static bool store_answer(const Request *request, Engine *engine, Answer *answer) {
    TRY(answer_limit(engine, &request->settings, answer));
    if (answer->columns.count == 0) {
        Column *membership;
        TRY(membership = answer_column(engine, answer, request->key));
        for (VertexIndex vertex = 0; vertex < engine->projection->owned; vertex++) {
            TRY(column_append(membership, value_of_bool(true)));
        }
    }
    Commit *commit;
    WriteBackCounts counts;
    return (commit =
                commit_begin(request->statement->session->instance->database, engine->arena)) &&
           database_check_identity(commit->base->database, engine->context,
                                   engine->projection->snapshot->manifest, commit->next) &&
           write_back(commit, engine->projection, request->key, answer->columns.items[0],
                      answer->members, &counts) &&
           commit_and_report(request, commit, counts);
}

static bool summarise(const Request *request, const Answer *answer) {
    const Statement *statement = request->statement;
    uint64_t supersteps = statement->context->meter.supersteps;
    Buffer summary = {statement->arena};
    TRY(buffer_format(&summary, "%lu superstep%s", supersteps, supersteps == 1 ? "" : "s"));
    TRY(!answer->summary || buffer_format(&summary, ", %s", answer->summary));
    TRY(!answer->has_residual || buffer_format(&summary, ", residual %.3g", answer->residual));
    TRY(!answer->unconverged || buffer_add_string(&summary, "; it stopped before it converged"));
    TRY(statement->job->record->result = arena_copy(statement->arena, buffer_text(&summary)));
    (answer->unconverged ? warn : notify)(statement->context, "%s: %s", request->algorithm->name,
                                          statement->job->record->result);
    return true;
}

static bool estimate_algorithm(Statement *statement, MemoryEstimate *estimate) {
    Database *database = statement->session->instance->database;
    Request request = {statement};
    TRY(read_request(&request));
    const char *name = settings_text(&request.settings, "project");
    if (name) {
        TRY(catalog_estimate(database, statement->arena, name, estimate));
    } else {
        Snapshot *current;
        TRY((current = snapshot_open(database, statement->arena, NULL)) &&
            estimate_begin(estimate, current, true));
        estimate_build(estimate);
    }
    if (!request.algorithm->estimate) {
        estimate->is_partial = true;
        return true;
    }
    return request.algorithm->estimate(estimate, &request.settings) &&
           (request.algorithm->tabular ||
            answer_estimate(estimate, &request.settings, request.path || !request.key));
}

static bool run_algorithm(Statement *statement) {
    Request request = {statement};
    Projection *projection;
    TRY(read_request(&request) && prepare(&request, &projection));

    Engine engine = engine_of(statement->arena, projection);
    Answer answer = {0};
    const Algorithm *algorithm = request.algorithm;
    if (!algorithm->plugin) {
        settings_check_direction(&request.settings, projection->snapshot->manifest);
    }
    TRY(algorithm->plugin ? plugin_run(&engine, algorithm->plugin, &request.settings, &answer)
                          : algorithm->run(&engine, &request.settings, &answer));
    TRY(summarise(&request, &answer));

    meter_enter(statement->context, PHASE_WRITE);
    if (!request.file && !request.key) {
        return answer_print(&engine, &request.settings, &answer, statement->session->results);
    }
    TRY(!request.file || (answer_print(&engine, &request.settings, &answer, request.file) &&
                          cluster_agree(statement->context) && results_end(request.file)));
    TRY(!request.key || store_answer(&request, &engine, &answer));
    return !request.file || results_publish(request.file);
}

static bool list_algorithms(const Statement *statement) {
    static const char *const COLUMNS[] = {"name", "parameters", "columns", "description"};
    Values cells = {0};
    const Algorithm *each;
    for (size_t i = 0; (each = algorithm_at(&statement->session->instance->plugins, i)); i++) {
        Values names = {0};
        for (const Parameter *parameter = each->parameters; parameter->name; parameter++) {
            TRY(VECTOR_PUSH(statement->arena, &names, value_of_string(parameter->name)));
        }
        Value row[] = {value_of_string(each->name),
                       value_of_items(VALUE_LIST, names.items, names.count),
                       value_of_string(each->columns), value_of_string(each->summary)};
        TRY(statement_add_row(statement, &cells, row, LENGTH(row)));
    }
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

static bool list_parameters(const Statement *statement, const Algorithm *algorithm) {
    static const char *const COLUMNS[] = {"parameter", "alias",   "takes",
                                          "required",  "default", "description"};
    const Parameter *tables[] = {algorithm->parameters, COMMON_PARAMETERS};
    Values cells = {0};
    for (size_t i = 0; i < LENGTH(tables); i++) {
        for (const Parameter *parameter = tables[i]; parameter->name; parameter++) {
            const char *takes;
            TRY(takes = parameter_describe(statement->arena, parameter));
            Value row[] = {value_of_string(parameter->name),
                           statement_text(parameter->alias),
                           value_of_string(takes),
                           value_of_bool(parameter->required),
                           statement_text(parameter->fallback),
                           value_of_string(parameter->help)};
            TRY(statement_add_row(statement, &cells, row, LENGTH(row)));
        }
    }
    return statement_print(statement, COLUMNS, LENGTH(COLUMNS), &cells);
}

static bool check_show_algorithms(Statement *statement) {
    const Syntax *call = &statement->links[1];
    const Algorithm *algorithm;
    return statement_takes(statement, 0, 1) &&
           (call->count == 0 || find_named(statement, call->items, &algorithm));
}

static bool show_algorithms(Statement *statement) {
    const Syntax *call = &statement->links[1];
    const Algorithm *algorithm;
    TRY(statement_takes(statement, 0, 1));
    return call->count == 0 ? list_algorithms(statement)
                            : find_named(statement, call->items, &algorithm) &&
                                  list_parameters(statement, algorithm);
}

const StatementKind ALGORITHM_STATEMENTS[] = {
    {"show", "algo", NULL, check_show_algorithms, show_algorithms},
    {"algo", NULL, "algorithm", check_algorithm, run_algorithm, .estimate = estimate_algorithm},
    {NULL},
};
