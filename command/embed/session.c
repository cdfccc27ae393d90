#include "command/embed/session.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/host.h"
#include "base/script.h"
#include "command/preflight.h"
#include "command/report.h"
#include "command/statement.h"
#include "loader/output_guard.h"
#include "programs/plugin/plugin.h"

#include <stdlib.h>

bool embed_conclude(shoal_database *database, bool succeeded) {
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

static void pass_warning(void *closure, const char *text) {
    const shoal_database *database = closure;
    database->listener(database->listener_data, SHOAL_WARNING, text);
}

static void pass_notice(void *closure, const char *text) {
    const shoal_database *database = closure;
    database->listener(database->listener_data, SHOAL_NOTICE, text);
}

static void pass_progress(void *closure, const char *text) {
    const shoal_database *database = closure;
    database->listener(database->listener_data, SHOAL_PROGRESS, text);
}

static void direct_messages(shoal_database *database, shoal_options options) {
    database->context->quiet = !options.verbose && !options.listener;
    if (options.listener) {
        database->listener = options.listener;
        database->listener_data = options.listener_data;
        database->process.draws_bar = true;
        database->context->messages =
            (MessageSink){database, pass_warning, pass_notice, pass_progress};
    }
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
    direct_messages(database, options);
    TRY(cluster_tune(context, 0) && (database->arena = arena_open(context)) &&
        (database->statement = arena_child(database->arena)) &&
        (path = arena_copy(database->arena, text_of(path))) &&
        output_guard_open(database->arena, path));

    if (options.is_temporary) {
        process->unsynced_folder = path;
        process->cache_limit = 0;
    }
    database->spreads_rows = options.spread_rows;
    *session = session_of(&database->instance, database->arena);
    return (database->pool = result_pool_open(context)) &&
           instance_open(&database->instance, database->arena, path, true);
}

bool shoal_open(MPI_Comm communicator, const char *path, const shoal_options *options,
                shoal_database **database) {
    shoal_database *opened = *database = calloc(1, sizeof *opened);
    TRY(opened);
    opened->context = process_init(&opened->process);
    shoal_options given = options ? *options : (shoal_options){0};
    bool succeeded = cluster_borrow(opened->context, &communicator, given.is_whole_job) &&
                     open_session(opened, path, given);
    return opened->is_open = embed_conclude(opened, succeeded);
}

/* All ranks must have the same programs, so a failure on any takes them back on all. */
static bool conclude_adding(shoal_database *database, size_t former, bool succeeded) {
    succeeded = embed_conclude(database, succeeded);
    database->instance.plugins.each.count =
        succeeded ? database->instance.plugins.each.count : former;
    return succeeded;
}

bool shoal_add_plugin(shoal_database *database, const char *path) {
    TRY(embed_is_open(database));
    Algorithms *plugins = &database->instance.plugins;
    size_t former = plugins->each.count;
    return conclude_adding(database, former, plugin_load(database->arena, path, plugins));
}

bool shoal_add_program(shoal_database *database, const shoal_program *program) {
    TRY(embed_is_open(database));
    Algorithms *plugins = &database->instance.plugins;
    size_t former = plugins->each.count;
    return conclude_adding(database, former, plugin_add(database->arena, program, plugins));
}

bool embed_run_script(shoal_database *database, Arena *arena, const char *text,
                      ScriptTarget target) {
    Session *session = &database->session;
    Script *script;
    session->options.sink = target.sink;
    TRY((session->results = results_open(arena, session->options)) &&
        (script = script_of_text(arena, text_of(text ? text : ""))) &&
        preflight_run(&(Preflight){session}, arena, &script, 1));
    for (;;) {
        Passage passage;
        arena_clear(database->statement);
        TRY(script_next(script, database->statement, &passage));
        if (passage.text.length == 0) {
            return true;
        }
        TRY(!target.begin || target.begin(target.closure));
        session_begin_statement(session);
        bool succeeded = statement_run(session, database->statement, &passage);
        meter_enter(session->context, PHASE_WRITE);
        succeeded = results_end(session->results) && succeeded;
        succeeded = target.end(target.closure) && succeeded;
        meter_enter(session->context, PHASE_WRITE);
        session_end_statement(session);
        TRY(succeeded);
    }
}

void shoal_roll_back(shoal_database *database) {
    if (embed_is_open(database)) {
        session_roll_back(&database->session);
    }
}

double shoal_seconds(const shoal_database *database, const char *phase) {
    for (Phase each = 0; embed_is_open(database) && each < PHASE_COUNT; each++) {
        if (strcmp(phase, PHASE_NAMES[each]) == 0) {
            return database->context->meter.seconds[each];
        }
    }
    return 0;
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
        result_pool_release(database->pool);
        cluster_leave(database->context);
        free(database);
    }
}
