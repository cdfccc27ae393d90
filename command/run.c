/* `shoal run`: the statements of a script, one after another. */
#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/file.h"
#include "base/number.h"
#include "base/script.h"
#include "base/spill.h"
#include "command/command.h"
#include "command/journal.h"
#include "command/preflight.h"
#include "command/statement.h"
#include "loader/output_guard.h"
#include "programs/plugin/plugin.h"

#include <unistd.h>

static const Flag FLAGS[] = {
    {"-e", "TEXT", "the statements, in place of a script"},
    {"--format", "table|csv|jsonl|graphson|parquet|arrow|arrows",
     "of the results (default: as --output ends, or table)"},
    {"--output", "FILE", "write the results there, whole or not at all"},
    {"--rows", "N", "of a table on stdout, print only so many rows, and cut long cells"},
    PARAM_FLAG,
    PLUGIN_FLAG,
    SPILL_FLAG,
    {"--keep-going", NULL, "after an error, go on with the next statement"},
    {"--checkpoint-every", "T", "save the state of a running algorithm so often, such as 10m"},
    {"--resume", NULL, "go on from the last checkpoint that the same command saved"},
    {"--verbatim", NULL, "leave alone the CSV cells that a spreadsheet would run as formulas"},
    {"--driven", NULL,
     "as `shoal console` runs it: all goes to stdout, with a mark after each statement"},
    {NULL},
};

typedef struct Runner {
    Invocation *invocation;
    Instance instance;
    Session session;
    CheckpointOptions checkpoints;
    Journal *journal; /* NULL unless checkpoints are saved or resumed. */
    VECTOR(Script *) scripts;
    bool keeps_going;
    bool driven;
    bool ended; /* An error or a signal has ended the run early. */
} Runner;

/* A literal that does not parse is most often text whose quotes the shell has taken. */
static bool advise_quotes(Context *context, const char *name, Text literal) {
    TRY(!strpbrk(literal.data, "\"'([{"));
    context_recover(context);
    return fail(context, ERROR_SYNTAX,
                "--param %s is not a literal; text needs quotes that pass the shell, as in "
                "--param '%s=\"%.*s\"'",
                name, name, TEXT_ARGUMENTS(literal));
}

static bool add_variable(Runner *runner, const char *definition) {
    Arena *arena = runner->invocation->arena;
    Context *context = arena_context(arena);
    size_t length = strcspn(definition, "=");
    const char *name;
    Passage *passage;
    TRY((name = arena_copy(arena, (Text){definition, length})) && ALLOCATE(arena, passage, 1));
    if (!definition[length] || !lexer_is_name(name) ||
        variables_find(&runner->session.variables, name)) {
        return fail(context, ERROR_SYNTAX,
                    "--param takes NAME=LITERAL, once for each name, not \"%s\"", definition);
    }
    *passage = (Passage){text_of(definition + length + 1), .line = 1, .column = length + 2};
    TRY(passage->script = arena_format(arena, "--param %s", name));

    runner->checkpoints.parameters += hash_text(text_of(definition));

    Syntax meaning;
    Value value;
    if (!syntax_parse_expression(arena, passage, &meaning) ||
        !syntax_to_value(arena, &meaning, &value)) {
        context->error.kind = ERROR_SYNTAX;
        return advise_quotes(context, name, passage->text);
    }
    PreparedAssignment assignment;
    TRY(variables_prepare(&runner->session.variables, arena, name, &meaning, &assignment));
    variables_assign(&runner->session.variables, &assignment);
    return true;
}

static bool check_script_name(Context *context, const char *path) {
    return context->rank != 0 || !strchr(path, '(') || access(path, F_OK) == 0 ||
           fail(context, ERROR_IO, "there is no script %.*s; put -e before a statement",
                TEXT_ARGUMENTS(text_of(path)));
}

static bool read_arguments(Runner *runner) {
    Arena *arena = runner->invocation->arena;
    VECTOR_EACH(argument, &runner->invocation->arguments) {
        Script *script = NULL;
        if (!argument->flag) {
            TRY(check_script_name(arena_context(arena), argument->value));
            TRY(output_guard_add_input(arena_context(arena), argument->value));
            TRY(script = script_open(arena, argument->value));
            runner->session.context->process->outlives_interrupt |=
                runner->keeps_going && strcmp(argument->value, "-") == 0;
        } else if (strcmp(argument->flag->name, "-e") == 0) {
            TRY(script = script_of_text(arena, text_of(argument->value)));
        } else if (strcmp(argument->flag->name, "--param") == 0) {
            TRY(add_variable(runner, argument->value));
        } else if (strcmp(argument->flag->name, "--plugin") == 0) {
            TRY(plugin_load(arena, argument->value, &runner->instance.plugins));
        }
        TRY(!script || VECTOR_PUSH(arena, &runner->scripts, script));
    }
    return runner->scripts.count || fail(arena_context(arena), ERROR_SYNTAX,
                                         "give the statements: -e TEXT, a script, or - for stdin");
}

static bool choose_results(const CommandArguments *arguments, Session *session) {
    ResultOptions *options = &session->options;
    const char *format = arguments_value(arguments, "--format");
    options->path = arguments_value(arguments, "--output");
    options->verbatim = arguments_value(arguments, "--verbatim");
    options->format = result_format_of_path(options->path, RESULTS_TABLE);
    TRY(arguments_number(session->context, arguments, "--rows", 1, INT64_MAX, &options->most_rows));
    TRY(!format || result_format_named(format, &options->format) ||
        fail(session->context, ERROR_SYNTAX,
             "--format takes table, csv, jsonl, graphson, parquet, arrow or arrows, not \"%s\"",
             format));
    return options->path || !result_format_is_arrow(options->format, &(shoal_arrow_format){0}) ||
           fail(session->context, ERROR_SYNTAX, "--format %s needs a file; name one with --output",
                format);
}

/* Reports a mistake that the preflight check found, as if its statement had been the first to
 * run. */
static bool refuse_scripts(Runner *runner) {
    Context *context = runner->session.context;
    bool succeeded = results_end(runner->session.results);
    runner->ended = runner->invocation->failures_reported = !succeeded;
    command_print_error(context);
    context_recover(context);
    return true;
}

static bool open_session(Runner *runner) {
    Arena *arena = runner->invocation->arena;
    Session *session = &runner->session;
    cancellation_end(session->context); /* Each statement is timed by itself. */
    TRY(choose_results(&runner->invocation->arguments, session) && read_arguments(runner));
    runner->checkpoints.resumes = arguments_value(&runner->invocation->arguments, "--resume");
    TRY(arguments_duration(session->context, &runner->invocation->arguments, "--checkpoint-every",
                           &runner->checkpoints.interval));
    TRY((session->results = results_open(arena, session->options)) &&
        cluster_agree(session->context));

    Preflight preflight = {session};
    if (!runner->keeps_going &&
        !preflight_run(&preflight, arena, runner->scripts.items, runner->scripts.count)) {
        return refuse_scripts(runner);
    }
    TRY(instance_open(session->instance, arena, runner->invocation->database_path,
                      runner->keeps_going || preflight.may_add_data));
    if (runner->checkpoints.resumes || runner->checkpoints.interval > 0) {
        TRY(runner->journal = journal_open(arena, session, runner->checkpoints,
                                           runner->scripts.items, runner->scripts.count));
        session->checkpoints = session->context->checkpoints;
    }
    runner->invocation->failures_reported |= journal_has_failures(runner->journal);
    return true;
}

/* Prints a statement's error, and decides whether the run goes on. */
static bool recover(Runner *runner) {
    Context *context = runner->session.context;
    command_print_error(context);
    context_recover(context);

    Reducer signalled = {REDUCE_OR, .word = !cancellation_process_goes_on(context)};
    context_recover(context);
    TRY(cluster_reduce(context, &signalled, 1));
    runner->ended = signalled.word || !runner->keeps_going;

    /* The console learns of the failure from the mark, and mpirun would complain of a non-zero
     * status. */
    runner->invocation->failures_reported |= !runner->driven || runner->ended;
    return true;
}

static bool mark_ready(const Runner *runner, bool succeeded) {
    Context *context = runner->session.context;
    char mark[] = {MARK_READY, succeeded ? MARK_SUCCEEDED : MARK_FAILED};
    return !runner->driven || context->rank != 0 ||
           file_write(&(File){context, "stdout", STDOUT_FILENO}, (Text){mark, sizeof mark});
}

/* The statement gives up its locks before the last of its results or its error is printed, which
 * may wait for a reader. */
static bool run_statement(Runner *runner, const Passage *passage, Arena *parent, bool *succeeded) {
    Session *session = &runner->session;
    Arena *arena;
    TRY(journal_begin_statement(runner->journal) && (arena = arena_child(parent)));
    *succeeded = statement_run(session, arena, passage);
    arena_close(arena);
    bool ended = results_end(session->results);
    session_end_statement(session);
    TRY(*succeeded ? cluster_agree(session->context) && ended : recover(runner));
    return journal_end_statement(runner->journal, *succeeded);
}

/* The console changes --rows without a new process, which would lose its variables. */
static bool take_request(Runner *runner, Text text, bool *taken) {
    Session *session = &runner->session;
    *taken =
        runner->driven && text_starts_with(text, text_of(ROWS_REQUEST)) &&
        integer_from_canonical(text_from(text, strlen(ROWS_REQUEST)), &session->options.most_rows);
    return !*taken ||
           (session->results = results_open(runner->invocation->arena, session->options));
}

static bool run_script(Runner *runner, Script *script, Arena *arena) {
    Session *session = &runner->session;
    for (bool succeeded = true; !runner->ended;) {
        Passage passage;
        TRY(mark_ready(runner, succeeded) && script_next(script, arena, &passage));
        if (passage.text.length == 0) {
            break;
        }
        if (runner->driven) {
            passage.line = passage.column = 1;
        }
        bool is_request;
        session_begin_statement(session);
        TRY(take_request(runner, passage.text, &is_request));
        if (is_request) {
            succeeded = true;
            continue;
        }
        TRY(journal_skips(runner->journal, passage.text) ||
            run_statement(runner, &passage, arena, &succeeded));
        TRY(report_add(runner->invocation->report, passage.text));
        arena_clear(arena);
    }
    return true;
}

static bool run_scripts(Invocation *invocation) {
    Runner runner = {invocation};
    runner.session = session_of(&runner.instance, invocation->arena);
    runner.keeps_going = arguments_value(&invocation->arguments, "--keep-going");
    runner.driven = arguments_value(&invocation->arguments, "--driven");
    if (runner.driven) {
        dup2(STDOUT_FILENO, STDERR_FILENO); /* mpirun keeps no order between stdout and stderr. */
        runner.session.context->process->draws_bar = true;
    }
    Context *context = arena_context(invocation->arena);
    const char *folder = arguments_value(&invocation->arguments, "--spill");
    TRY(spill_check_folder(context, folder));
    context->process->spill_folder = folder ? folder : context->process->spill_folder;

    Arena *arena;
    TRY(open_session(&runner) && (arena = arena_child(invocation->arena)));
    VECTOR_EACH(script, &runner.scripts) {
        TRY(run_script(&runner, *script, arena));
    }
    if (!runner.ended && runner.session.transaction == TRANSACTION_OPEN) {
        session_roll_back(&runner.session);
        return fail(context, ERROR_INVALID,
                    "the script ended with a transaction open, which was rolled back; end it with "
                    "g.tx().commit()");
    }
    instance_close(&runner.instance);
    TRY(runner.ended || results_publish(runner.session.results));
    journal_close(runner.journal, !invocation->failures_reported);
    return true;
}

const Command RUN_COMMAND = {
    "run",
    "-e TEXT | SCRIPT | -",
    "run UQL and Gremlin statements",
    "mpirun -np 4 shoal run --db shop --output top.csv -e 'algo(page_rank).params({order: "
    "\"desc\", limit: 10})'",
    FLAGS,
    run_scripts,
};
