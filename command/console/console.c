/* `shoal console`: statements from a terminal. It only edits and shows; a worker runs them. */
#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/launcher.h"
#include "base/number.h"
#include "base/script.h"
#include "command/command.h"
#include "command/console/editor.h"
#include "command/console/worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    USUAL_ROWS = 40
};

static const Flag FLAGS[] = {
    {"--ranks", "N", "run the statements on so many ranks, under mpirun"},
    {"--rows", "N", "the most rows to show of a result (default: 40; 0 for all)"},
    PARAM_FLAG,
    PLUGIN_FLAG,
    SPILL_FLAG,
    {NULL},
};

static const char HELP[] =
    "Enter runs a Gremlin or UQL statement, unless a bracket is open or the line ends with a dot.\n"
    "\n"
    "  show().graph()    what the graph holds\n"
    "  show().step()     Gremlin's steps; show().algo() lists the algorithms\n"
    "  g.with(\"output\", \"all.csv\").V()    a whole result, to a file\n"
    "\n"
    "  Tab               completes a statement, step, label or key\n"
    "  Up, Down, Ctrl-R  go through the history\n"
    "  Ctrl-C            cancels the statement, or drops what has been typed\n"
    "  rows N            shows up to N rows of each result; 0 for all, with whole cells\n"
    "  quit, Ctrl-D      leaves\n";

typedef struct Console {
    Invocation *invocation;
    Context *context;
    Arena *arena; /* Cleared after each entry. */
    ConsoleWorker *worker;
    LineEditor *editor;
    int64_t ranks; /* 0 for no mpirun. */
    int64_t rows;
    bool times;
    bool ended;
} Console;

typedef VECTOR(Text) Statements;

static bool add_word(const Console *console, Names *words, const char *word) {
    return word && VECTOR_PUSH(console->arena, words, word);
}

static bool add_program(const Console *console, Names *words) {
    if (console->ranks) {
        TRY(add_word(console, words, "mpirun") && add_word(console, words, "-np") &&
            add_word(console, words, arena_format(console->arena, "%" PRId64, console->ranks)));
    }
    const char *wrapper = getenv("SHOAL_PROGRAM"); /* The command of the Python package sets it. */
    const char *program = wrapper ? wrapper : "/proc/self/exe";
    char path[PATH_MAX];
    return realpath(program, path)
               ? add_word(console, words, arena_copy(console->arena, text_of(path)))
               : fail_system(console->context, "find", program);
}

/* The worker gets all flags but the console's own. */
static bool start_worker(Console *console) {
    Arena *arena = console->arena;
    Names words = {0};
    TRY(add_program(console, &words) && add_word(console, &words, "run") &&
        add_word(console, &words, "--driven") && add_word(console, &words, "--keep-going"));
    VECTOR_EACH(argument, &console->invocation->arguments) {
        const Flag *flag = argument->flag;
        TRY(strcmp(flag->name, "--ranks") == 0 || strcmp(flag->name, "--rows") == 0 ||
            add_word(
                console, &words,
                arena_format(arena, flag->value ? "%s=%s" : "%s%s", flag->name, argument->value)));
    }
    TRY(!console->rows ||
        add_word(console, &words, arena_format(arena, "--rows=%" PRId64, console->rows)));
    TRY(add_word(console, &words, "-") && VECTOR_PUSH(arena, &words, NULL));
    return worker_start(console->worker, &words) &&
           (console->worker->process ||
            fail(console->context, ERROR_IO, "`shoal run` did not start"));
}

/* Splits an entry into statements. It is finished if a further line would be a statement of its
 * own, which a probe line tests. */
static bool split_entry(const Console *console, Text entry, Statements *statements,
                        bool *finished) {
    static const char PROBE[] = "probe";
    Buffer probed = {console->arena};
    Script *script;
    TRY(buffer_add_text(&probed, entry) && buffer_format(&probed, "\n%s", PROBE) &&
        (script = script_of_text(console->arena, buffer_text(&probed))));
    for (statements->count = 0;;) {
        Passage passage;
        TRY(script_next(script, console->arena, &passage));
        if (!passage.text.length) {
            break;
        }
        TRY(VECTOR_PUSH(console->arena, statements, passage.text));
    }
    *finished = statements->count && text_is(statements->items[--statements->count], PROBE);
    return true;
}

/* Reads all pasted lines before it splits them, since one that begins with a dot continues the one
 * before. */
static bool read_entry(Console *console, Statements *statements) {
    Buffer entry = {console->arena};
    InputEvent input = INPUT_LINE;
    bool finished = false;
    while (!finished && input == INPUT_LINE) {
        TRY(editor_read(console->editor, &entry, &input));
        TRY(input == INPUT_INTERRUPT || (input == INPUT_LINE && editor_has_more()) ||
            split_entry(console, buffer_text(&entry), statements, &finished));
    }
    statements->count = finished ? statements->count : 0;
    console->ended = input == INPUT_END;
    return cancellation_process_goes_on(console->context) &&
           (!entry.count || editor_remember(console->editor, buffer_text(&entry)));
}

static bool set_rows(Console *console, Text number) {
    int64_t rows;
    if (!integer_from_canonical(text_trim(number), &rows) || rows < 0) {
        fputs("error: rows takes a whole number, or 0 for all\n", stderr);
        return false;
    }
    console->rows = rows;
    const char *request = arena_format(console->arena, ROWS_REQUEST "%" PRId64, rows);
    bool succeeded = true;
    return !console->worker->process ||
           (request && worker_run(console->worker, text_of(request), &succeeded) && succeeded);
}

static bool run_statement(Console *console, Text statement, bool *succeeded) {
    TRY(console->worker->process || start_worker(console));
    double began = clock_seconds();
    TRY(worker_run(console->worker, statement, succeeded));
    if (!console->worker->process) {
        fputs("error: `shoal run` has ended; the next statement starts it again\n", stderr);
    } else if (console->times) {
        printf("(%.3f s)\n", clock_seconds() - began);
    }
    return true;
}

/* Runs one of the console's own commands, or else a statement. A command may begin with a colon, as
 * in Gremlin's console. */
static bool run_command_or_statement(Console *console, Text statement, bool *goes_on) {
    Text word = text_from(statement, statement.data[0] == ':');
    if (text_is(word, "quit") || text_is(word, "exit") || text_is(word, "q")) {
        console->ended = true;
        *goes_on = false;
    } else if (text_is(word, "help")) {
        fputs(HELP, stdout);
    } else if (text_is(word, "rows") ||
               (text_starts_with(word, text_of("rows ")) && !memchr(word.data, '=', word.length))) {
        *goes_on = set_rows(console, text_from(word, strlen("rows")));
    } else {
        TRY(run_statement(console, statement, goes_on));
    }
    fflush(stdout);
    return true;
}

static bool run_entry(Console *console) {
    Statements statements = {0};
    bool goes_on = true;
    size_t done = 0;
    TRY(read_entry(console, &statements));
    while (goes_on && done < statements.count) {
        TRY(run_command_or_statement(console, statements.items[done++], &goes_on));
    }
    if (done < statements.count && !console->ended) {
        warn(console->context, "the rest of the entry was not run");
    }
    arena_clear(console->arena);
    return true;
}

static bool read_arguments(Console *console) {
    Context *context = console->context;
    const CommandArguments *arguments = &console->invocation->arguments;
    TRY(arguments_number(context, arguments, "--ranks", 1, INT32_MAX, &console->ranks) &&
        arguments_number(context, arguments, "--rows", 0, INT64_MAX, &console->rows));
    VECTOR_EACH(argument, arguments) {
        TRY(argument->flag ||
            fail(context, ERROR_SYNTAX, "the console takes no script; give \"%s\" to `shoal run`",
                 argument->value));
    }
    TRY(!launcher_is_present() ||
        fail(context, ERROR_SYNTAX,
             "a terminal does not reach ranks; leave out mpirun, and pass --ranks N"));
    return (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) ||
           fail(context, ERROR_SYNTAX,
                "the console needs a terminal; for a pipe, use `shoal run -`");
}

static void stop_worker(void *worker) {
    worker_stop(worker);
}

static bool run_console(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Context *context = arena_context(arena);
    Console console = {invocation, context, .rows = USUAL_ROWS, .times = !context->quiet};
    TRY(read_arguments(&console));

    /* The report, the limits and the progress are the worker's. */
    invocation->report = NULL;
    context->budget.limit = SIZE_MAX;
    context->cancellation.timeout = 0;
    context->process->outlives_interrupt = true;
    context->quiet = true;

    TRY((console.arena = arena_child(arena)) && ALLOCATE(arena, console.worker, 1));
    *console.worker = (ConsoleWorker){context};
    TRY(arena_defer(arena, stop_worker, console.worker) && start_worker(&console) &&
        (console.editor = editor_open(arena, invocation->database_path)));
    if (console.times) {
        printf("Shoal " SHOAL_VERSION " on %s. Type help for help.\n", invocation->database_path);
    }
    while (!console.ended) {
        cancellation_end(context);
        TRY(run_entry(&console));
    }
    return true;
}

const Command CONSOLE_COMMAND = {
    "console",
    "",
    "type statements at a prompt, with history and completion",
    "shoal console --db shop --ranks 4",
    FLAGS,
    run_console,
    .launches = true,
};
