/* algo(name).params({…}).write({…}): runs an algorithm, and prints or stores its answer. */
#include "command/answer.h"
#include "command/answer_rows.h"
#include "command/statement.h"
#include "command/stream.h"
#include "loader/write_back.h"
#include "programs/plugin/plugin.h"
#include "programs/traversal/groovy/evaluate.h"
#include "programs/traversal/vertex_ids.h"

static const Parameter TARGETS[] = {
    {"file", PARAMETER_MAP, NULL, "{filename: \"path\"}"},
    {"db", PARAMETER_MAP, NULL, "{property: \"key\"}, or for pairs {edge: \"schema\"}"},
    {NULL},
};

static const Parameter FILE_TARGET[] = {{"filename", PARAMETER_TEXT, .required = true}, {NULL}};
static const Parameter DB_TARGET[] = {
    {"property", PARAMETER_TEXT}, {"edge", PARAMETER_TEXT}, {NULL}};

typedef struct AlgorithmRequest {
    Statement *statement;
    const Algorithm *algorithm;
    Settings settings;
    const char *path;
    const char *key;
    const char *edge; /* The schema that pairs are stored in. */
    Results *file;
} AlgorithmRequest;

/* If the link at `*next` has this name, takes it and reads its map. Otherwise `*map` is absent. */
static bool take_link(const Statement *statement, const char *name, size_t *next, Value *map) {
    const Syntax *link = &statement->links[*next];
    *map = ABSENT_VALUE;
    if (*next == statement->count || strcmp(link->name, name) != 0) {
        return true;
    }
    ++*next;
    *map = value_of_items(VALUE_MAP, NULL, 0);
    return statement_arity(statement, link, 0, 1) &&
           (link->count == 0 || settings_value_of_syntax(statement->arena, link->items, map));
}

static bool read_target(const Settings *targets, const char *name, const Parameter *table,
                        Settings *target) {
    const char *subject;
    return (subject = arena_format(targets->arena, "write({%s: …})", name)) &&
           settings_read(targets->arena, subject, (const Parameter *[]){table, NULL},
                         settings_value(targets, name), target);
}

static bool read_db_target(AlgorithmRequest *request, const Settings *targets) {
    Context *context = request->statement->context;
    const char *subject = request->settings.subject;
    Settings target;
    TRY(read_target(targets, "db", DB_TARGET, &target));
    request->key = settings_text(&target, "property");
    request->edge = settings_text(&target, "edge");
    if (request->algorithm->gives_pairs) {
        return request->edge ||
               fail(context, ERROR_INVALID,
                    "%s gives pairs, which are stored as edges; name their schema, as in "
                    "{db: {edge: \"similar\", property: \"score\"}}",
                    subject);
    }
    return (!request->edge ||
            fail(context, ERROR_INVALID, "%s gives no pairs to store as edges", subject)) &&
           (request->key || fail(context, ERROR_INVALID, "%s needs `property`", target.subject));
}

static bool read_targets(AlgorithmRequest *request, Value map) {
    Settings targets;
    Settings file;
    TRY(settings_read(request->statement->arena, "write()", (const Parameter *[]){TARGETS, NULL},
                      map, &targets));
    if (settings_given(&targets, "file")) {
        TRY(read_target(&targets, "file", FILE_TARGET, &file));
        request->path = settings_text(&file, "filename");
    }
    return settings_given(&targets, "db")
               ? read_db_target(request, &targets)
               : request->path ||
                     fail(request->statement->context, ERROR_INVALID,
                          "write() needs {file: {filename: …}}, {db: {property: …}} or both");
}

static bool read_request(AlgorithmRequest *request) {
    const Statement *statement = request->statement;
    TRY(statement_arity(statement, statement->links, 1, 1));
    TRY(statement_algorithm(statement, statement->links->items, &request->algorithm));

    size_t next = 1;
    Value parameters;
    Value targets;
    const char *subject;
    TRY(take_link(statement, "params", &next, &parameters) &&
        take_link(statement, "write", &next, &targets));
    TRY(statement_ends_after(statement, next));
    TRY(subject = arena_format(statement->arena, "algo(%s)", request->algorithm->name));
    const Parameter *tables[PARAMETER_TABLES];
    algorithm_parameters(request->algorithm, tables);
    parameters.type = parameters.type == VALUE_ABSENT ? VALUE_MAP : parameters.type;
    return settings_read(statement->arena, subject, tables, parameters, &request->settings) &&
           (!request->algorithm->check || request->algorithm->check(&request->settings)) &&
           (targets.type == VALUE_ABSENT || read_targets(request, targets));
}

static bool check_tabular(const AlgorithmRequest *request) {
    const shoal_program *plugin = request->algorithm->plugin;
    bool tabular = plugin ? plugin_map_reduce(plugin, &request->settings) != NULL
                          : request->algorithm->tabular;
    const char *use = request->key && !request->edge                         ? "write to a property"
                      : settings_value(&request->settings, "columns").length ? "add `columns` to"
                                                                             : NULL;
    return !tabular || !use ||
           fail(request->statement->context, ERROR_INVALID, "%s gives no row for each vertex to %s",
                request->settings.subject, use);
}

static bool check_algorithm(Statement *statement) {
    AlgorithmRequest request = {statement};
    TRY(read_request(&request) && check_tabular(&request));
    VECTOR_EACH(setting, &request.settings.all) {
        const Syntax *traversal = settings_traversal(setting->value);
        TRY(!traversal || evaluate_argument(statement->arena, NULL, traversal, &(Query){0}));
    }
    return !request.path || results_check_path(statement->arena, request.path);
}

static bool has_weight(const Label *label, const PropertyNames *weights) {
    VECTOR_EACH(name, weights) {
        if (schema_selects(KIND_EDGE, name->label, label->name) && schema_key(label, name->key)) {
            return true;
        }
    }
    return false;
}

/* Keeps the algorithm from reading the edges that its pairs will replace. Otherwise each run would
 * change the result of the next. */
static bool leave_out_replaced(AlgorithmRequest *request, const Projection *projection) {
    const Statement *statement = request->statement;
    const Elements *edges = projection->snapshot->manifest->elements[KIND_EDGE];
    const Label *replaced = schema_label(edges, request->edge);
    if (!replaced || !replaced->count) {
        return true;
    }
    Indexes *others;
    TRY(request->settings.edge_labels = ALLOCATE_ZEROED(statement->arena, others, 1));
    for (uint32_t label = 0; label < edges->n_labels; label++) {
        TRY(edges->labels[label] == replaced || !edges->labels[label]->count ||
            VECTOR_PUSH(statement->arena, others, label));
    }
    TRY(others->count ||
        fail(statement->context, ERROR_INVALID,
             "%s would replace the \"%s\" edges, which are all that it has to read; name another "
             "schema",
             request->settings.subject, request->edge));
    PropertyNames weights;
    TRY(settings_properties(&request->settings, "edge_property", &weights));
    bool others_have_weight = false;
    VECTOR_EACH(label, others) {
        others_have_weight |= has_weight(edges->labels[*label], &weights);
    }
    TRY(others_have_weight || !has_weight(replaced, &weights) ||
        fail(statement->context, ERROR_INVALID,
             "%s would replace the \"%s\" edges, and only they have `edge_property`; name another "
             "schema or weight",
             request->settings.subject, request->edge));
    notify(statement->context, "%s: the \"%s\" edges are to be replaced, and so are not read",
           request->algorithm->name, request->edge);
    return true;
}

static bool check_db_target(AlgorithmRequest *request, const Projection *projection,
                            const Manifest *current) {
    ValueType type = request->algorithm->yields;
    if (request->edge) {
        return write_back_edges_check(projection, current,
                                      (EdgeTarget){request->edge, request->key}, type) &&
               leave_out_replaced(request, projection);
    }
    if (request->key && !request->path && algorithm_gives_communities(request->algorithm) &&
        settings_integer(&request->settings, "size")) {
        warn(request->statement->context, "%s: only the community is stored, and not its `size`",
             request->algorithm->name);
    }
    return !request->key || write_back_check(projection, current, request->key, type);
}

/* Opens the file and the projection, having checked all that can be checked before the work. */
static bool prepare(AlgorithmRequest *request, Projection **projection) {
    Arena *arena = request->statement->arena;
    Session *session = request->statement->session;
    ProjectionCache *cache = &session->instance->projections;
    const char *name = settings_text(&request->settings, "project");
    ResultOptions options = {result_format_of_path(request->path, RESULTS_CSV), request->path,
                             session->options.verbatim};
    const Snapshot *current;
    TRY(check_tabular(request));
    TRY(!request->path || (request->file = results_open(arena, options)));
    TRY(current = cache_snapshot(cache));
    VECTOR_EACH(setting, &request->settings.all) {
        const Syntax *traversal = settings_traversal(setting->value);
        TRY(!traversal || vertex_ids_collect(arena, cache, traversal, &setting->found));
    }
    TRY(*projection = name ? cache_named(cache, name) : cache_private(cache, true));
    return answer_rows_check(*projection, &request->settings) &&
           check_db_target(request, *projection, current->manifest);
}

static Commit *begin_commit(const AlgorithmRequest *request, const Engine *engine) {
    Commit *commit = commit_begin(request->statement->session->instance->database, engine->arena);
    return commit && database_check_identity(commit->base->database, engine->context,
                                             engine->projection->snapshot->manifest, commit->next)
               ? commit
               : NULL;
}

/* Commits, and adds `line` to the job's result. The text is formatted first, so that nothing can
 * fail after the commit. `line` is NULL if formatting it has failed. */
static bool commit_and_report(const AlgorithmRequest *request, Commit *commit, const char *line) {
    const Statement *statement = request->statement;
    char *result;
    TRY(line &&
        (result = arena_format(statement->arena, "%s; %s", statement->job->record->result, line)));
    TRY(commit_finish(commit));
    statement->job->record->result = result;
    notify(statement->context, "%s: %s", request->algorithm->name, line);
    return true;
}

static bool store_property(const AlgorithmRequest *request, Engine *engine, Answer *answer) {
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
    TRY((commit = begin_commit(request, engine)) &&
        write_back(commit, engine->projection, request->key, answer->columns.items[0],
                   answer->members, &counts));
    TRY(commit_and_report(
        request, commit,
        arena_format(engine->arena, "wrote \"%s\" on %lu %s, and cleared it on %lu", request->key,
                     counts.written, counts.written == 1 ? "vertex" : "vertices", counts.cleared)));
    if (counts.gone) {
        warn(engine->context, "%s: %lu of the projection's vertices %s gone from the graph",
             request->algorithm->name, counts.gone, counts.gone == 1 ? "is" : "are");
    }
    return true;
}

static bool store_edges(const AlgorithmRequest *request, Engine *engine, RowBuffer *pairs) {
    Commit *commit;
    EdgeWriteBack writing;
    TRY((commit = begin_commit(request, engine)) &&
        write_back_edges_begin(commit, engine->projection,
                               (EdgeTarget){request->edge, request->key}, &writing) &&
        stream_store(engine, pairs, &writing) && write_back_edges_finish(&writing));
    TRY(commit_and_report(request, commit,
                          arena_format(engine->arena, "wrote %lu \"%s\" edge%s in place of %lu",
                                       writing.written, request->edge,
                                       writing.written == 1 ? "" : "s", writing.removed)));
    if (writing.left_out) {
        warn(engine->context, "%s: %lu of the pairs had a vertex that is gone from the graph",
             request->algorithm->name, writing.left_out);
    }
    return true;
}

static bool summarise(const AlgorithmRequest *request, const Answer *answer) {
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
    AlgorithmRequest request = {statement};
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
    VECTOR_EACH(setting, &request.settings.all) {
        if (settings_traversal(setting->value)) {
            notify(statement->context, "the estimate leaves out the traversal of `%s`",
                   setting->parameter->name);
        }
    }
    if (!request.algorithm->estimate) {
        estimate->is_partial = true;
        return true;
    }
    TRY(request.algorithm->estimate(estimate, &request.settings));
    if (algorithm_gives_communities(request.algorithm)) {
        answer_estimate_sizes(estimate, &request.settings);
    }
    return request.algorithm->tabular ||
           answer_estimate(estimate, &request.settings, request.path || !request.key);
}

/* A stream is computed as it is written, so its summary comes afterwards. Pairs are buffered until
 * all are known, so that the writer's lock is not held during the computation. */
static bool write_answer(const AlgorithmRequest *request, Engine *engine, Answer *answer) {
    Session *session = request->statement->session;
    bool stores = request->key || request->edge;
    Results *results = request->file ? request->file : stores ? NULL : session->results;
    RowBuffer *pairs = NULL;
    if (answer->stream.next) {
        TRY(!request->edge || (pairs = row_buffer_open_spilling(engine->arena)));
        TRY(stream_write(engine, &request->settings, answer, results, pairs) &&
            summarise(request, answer));
    } else {
        TRY(summarise(request, answer));
        meter_enter(engine->context, PHASE_WRITE);
        TRY(!results || answer_print(engine, &request->settings, answer, results));
    }
    TRY(!request->file || results_end_file(request->file));
    TRY(!stores ||
        (pairs ? store_edges(request, engine, pairs) : store_property(request, engine, answer)));
    return !request->file || results_publish(request->file);
}

static bool run_algorithm(Statement *statement) {
    AlgorithmRequest request = {statement};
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
    TRY(!algorithm_gives_communities(algorithm) || answer.table ||
        answer_size_communities(&engine, &request.settings, &answer));
    return write_answer(&request, &engine, &answer);
}

const StatementKind ALGORITHM_STATEMENTS[] = {
    {"algo", NULL, "algorithm", check_algorithm, run_algorithm, .estimate = estimate_algorithm},
    {NULL},
};
