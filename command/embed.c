/* shoal/embed.h: a session as `shoal run` has it, whose results go to a function. */
#include "shoal/embed.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/host.h"
#include "base/script.h"
#include "command/preflight.h"
#include "command/statement.h"
#include "loader/output_guard.h"
#include "programs/plugin/plugin.h"
#include "programs/plugin/words.h"

#include <stdlib.h>

struct shoal_database {
    Process process;
    Context *context;
    Arena *arena;
    Instance instance;
    Session session;

    ResultSink sink;
    bool spreads_rows;
    bool is_open;
    Error error; /* Of the last call; its message is empty if there was none. */

    /* While a script runs. */
    Arena *statement;
    shoal_reader *reader;
    void *data;
    shoal_row row;
};

static bool begin_rows(void *closure, const char *const *columns, size_t count) {
    shoal_database *database = closure;
    const char **names = NULL;
    TRY(count == 0 || ALLOCATE(database->statement, names, count));
    for (size_t i = 0; i < count; i++) {
        TRY(names[i] = arena_copy(database->statement, text_of(columns[i])));
    }
    database->row.columns = names;
    database->row.count = LARGER(count, 1);
    return true;
}

static bool read_row(shoal_database *database, Arena *arena, const Value *cells, uint64_t bulk) {
    shoal_value *exported;
    TRY(database->row.cells = ALLOCATE(arena, exported, database->row.count));
    for (size_t i = 0; i < database->row.count; i++) {
        TRY(value_export(arena, cells[i], &exported[i]));
    }
    for (uint64_t i = 0; database->reader && i < bulk; i++) {
        TRY(database->reader(database->data, &database->row) ||
            fail(database->context, ERROR_STOPPED, "stopped by the reader of its rows"));
        TRY(cancellation_poll(database->context));
    }
    return true;
}

static bool read_packed(shoal_database *database, Cursor cursor) {
    while (cursor.rest.length) {
        uint64_t bulk;
        Value *cells;
        TRY(cursor_varint(&cursor, &bulk) && ALLOCATE(cursor.arena, cells, database->row.count));
        for (size_t i = 0; i < database->row.count; i++) {
            TRY(value_decode(&cursor, &cells[i]));
        }
        TRY(read_row(database, cursor.arena, cells, bulk));
    }
    return true;
}

static bool write_rows(void *closure, ResultRows rows) {
    shoal_database *database = closure;
    bool stay = database->spreads_rows || database->context->rank == 0;
    Buffer packed = {arena_child(database->statement)};
    TRY(packed.arena);
    for (size_t row = 0; row < rows.count; row++) {
        const Value *cells = rows.cells + row * database->row.count;
        uint64_t bulk = rows.bulks ? rows.bulks[row] : 1;
        TRY(stay ? read_row(database, packed.arena, cells, bulk)
                 : buffer_add_varint(&packed, bulk));
        for (size_t i = 0; !stay && i < database->row.count; i++) {
            TRY(value_encode(&packed, cells[i]));
        }
    }
    Text *all;
    TRY(cluster_gather(packed.arena, buffer_text(&packed), &all));
    for (int rank = 0; database->context->rank == 0 && rank < database->context->ranks; rank++) {
        TRY(read_packed(database, (Cursor){packed.arena, all[rank]}));
    }
    arena_close(packed.arena);
    return true;
}

/* Ends a call: the ranks agree, and are then ready for the next. */
static bool conclude(shoal_database *database, bool succeeded) {
    Context *context = database->context;
    succeeded = cluster_agree(context) && succeeded;
    database->error = succeeded ? (Error){0} : context->error;
    if (!succeeded && database->is_open) {
        session_fail_transaction(&database->session);
        context_recover(context);
    }
    if (database->statement) {
        arena_clear(database->statement);
    }
    return succeeded;
}

static bool open_session(shoal_database *database, const char *path, shoal_options options) {
    Context *context = database->context;
    Process *process = &database->process;
    Session *session = &database->session;
    TRY((path && *path && options.threads >= 0 && options.threads <= MOST_THREADS &&
         options.timeout >= 0) ||
        fail(context, ERROR_INVALID,
             "shoal_open needs a path, at most %d threads, and no negative option", MOST_THREADS));
    process->threads = options.threads ? options.threads : process->threads;
    process->memory.limit = options.memory ? options.memory : host_share(process->host_ranks);
    context_reset(context);
    context->cancellation.timeout = options.timeout;
    context->quiet = !options.verbose;
    TRY(cluster_tune(context, 0) && (database->arena = arena_open(context)) &&
        (database->statement = arena_child(database->arena)) &&
        (path = arena_copy(database->arena, text_of(path))) &&
        output_guard_open(database->arena, path));

    database->spreads_rows = options.spread_rows;
    database->sink = (ResultSink){begin_rows, write_rows, database};
    *session = session_of(&database->instance, database->arena);
    session->options.sink = &database->sink;
    return (session->results = results_open(database->arena, session->options)) &&
           instance_open(&database->instance, database->arena, path, true);
}

bool shoal_open(MPI_Comm communicator, const char *path, const shoal_options *options,
                shoal_database **database) {
    shoal_database *opened = *database = calloc(1, sizeof *opened);
    TRY(opened);
    opened->context = process_init(&opened->process);
    bool succeeded = cluster_borrow(opened->context, &communicator, false) &&
                     open_session(opened, path, options ? *options : (shoal_options){0});
    return opened->is_open = conclude(opened, succeeded);
}

static bool is_open(const shoal_database *database) {
    return database && database->is_open;
}

/* All ranks must have the same programs, so a failure on any takes them back on all. */
static bool conclude_adding(shoal_database *database, size_t former, bool succeeded) {
    succeeded = conclude(database, succeeded);
    database->instance.plugins.each.count =
        succeeded ? database->instance.plugins.each.count : former;
    return succeeded;
}

bool shoal_add_plugin(shoal_database *database, const char *path) {
    TRY(is_open(database));
    Algorithms *plugins = &database->instance.plugins;
    size_t former = plugins->each.count;
    return conclude_adding(database, former, plugin_load(database->arena, path, plugins));
}

bool shoal_add_program(shoal_database *database, const shoal_program *program) {
    TRY(is_open(database));
    Algorithms *plugins = &database->instance.plugins;
    size_t former = plugins->each.count;
    return conclude_adding(database, former, plugin_add(database->arena, program, plugins));
}

/* All ranks take rank 0's name and value, as they take its script. */
static bool bind_variable(shoal_database *database, const char *name, shoal_value given) {
    Value value = given.type == SHOAL_NONE ? NULL_VALUE : value_import(given);
    Buffer binding = {database->statement};
    if (database->context->rank == 0) {
        TRY((lexer_is_name(name) && value.type != VALUE_ABSENT && value.type != VALUE_VERTEX) ||
            fail(database->context, ERROR_INVALID,
                 "cannot bind \"%s\": it must be one word, for a bool, a number, UTF-8 or none",
                 name));
        TRY(buffer_append(&binding, name, strlen(name) + 1) && value_encode(&binding, value));
    }
    Cursor cursor = {binding.arena, buffer_text(&binding)};
    TRY(cluster_broadcast(binding.arena, 0, &cursor.rest));
    name = cursor.rest.data;
    cursor.rest = text_from(cursor.rest, strlen(name) + 1);
    Variables *variables = &database->session.variables;
    Syntax meaning = {SYNTAX_LITERAL, .name = ""};
    PreparedAssignment assignment;
    TRY(value_decode(&cursor, &meaning.value) &&
        variables_prepare(variables, binding.arena, name, &meaning, &assignment) &&
        cluster_agree(database->context));
    variables_assign(variables, &assignment);
    return true;
}

bool shoal_bind(shoal_database *database, const char *name, shoal_value value) {
    return is_open(database) && conclude(database, bind_variable(database, name, value));
}

static bool run_script(shoal_database *database, Arena *arena, const char *text) {
    Session *session = &database->session;
    Script *script;
    TRY(script = script_of_text(arena, text_of(text ? text : "")));
    TRY(preflight_run(&(Preflight){session}, arena, &script, 1));
    for (database->row.statement = 0;; database->row.statement++) {
        Passage passage;
        arena_clear(database->statement);
        TRY(script_next(script, database->statement, &passage));
        if (passage.text.length == 0) {
            return true;
        }
        session_begin_statement(session);
        bool succeeded = statement_run(session, database->statement, &passage);
        succeeded = results_end(session->results) && succeeded;
        session_end_statement(session);
        TRY(succeeded);
    }
}

bool shoal_run(shoal_database *database, const char *script, shoal_reader *reader, void *data) {
    TRY(is_open(database));
    database->reader = reader;
    database->data = data;
    Arena *arena = arena_child(database->arena);
    bool succeeded = conclude(database, arena && run_script(database, arena, script));
    arena_close(arena);
    return succeeded;
}

uint64_t shoal_running(const shoal_database *database) {
    return database ? cancellation_running(&database->process) : 0;
}

bool shoal_cancel(shoal_database *database, uint64_t statement) {
    return database && cancellation_request(&database->process, statement);
}

const char *shoal_error(const shoal_database *database) {
    return database ? database->error.message : "out of memory";
}

const char *shoal_error_kind(const shoal_database *database) {
    return !database                  ? error_kind_name(ERROR_LIMIT)
           : *database->error.message ? error_kind_name(database->error.kind)
                                      : "";
}

void shoal_close(shoal_database *database) {
    if (database) {
        session_roll_back(&database->session);
        instance_close(&database->instance);
        arena_close(database->arena);
        cluster_leave(database->context);
        free(database);
    }
}
