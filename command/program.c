#include "command/program.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/host.h"
#include "base/launcher.h"
#include "command/help.h"
#include "loader/output_guard.h"
#include "store/change.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
};

static const Flag COMMON_FLAGS[] = {
    {"--db", "DIR", "the database: a directory that all ranks can see"},
    {"--threads", "N", "threads in each rank (default: its share of the cores that it may use)"},
    {"--memory", "SIZE",
     "the most memory for each rank, such as 8G (default: its share of the host's)"},
    {"--local", "DIR",
     "a directory on each host's own disk, for what its ranks save for later jobs"},
    {"--cache", "SIZE", "the most disk for that, or 0 (default: a quarter of the free space)"},
    {"--link-speed", "SIZE", "what a host can send in a second, such as 1G (default: measured)"},
    {"--timeout", "T", "stop a job or statement that takes longer, such as 90s, 5m or 2h"},
    {"--report", "FILE", "write the times, supersteps, traffic and memory as JSON"},
    {"--quiet", NULL, "print no notices and no progress"},
    {"--help", NULL, "print this"},
    {"-h", NULL, "the same"},
    {NULL},
};

static const Flag HELP_FLAGS[] = {
    {"--help", NULL, "print this"},
    {"-h", NULL, "the same"},
    {NULL},
};

static const Flag *flags_besides(const Command *command) {
    return command->has_no_database ? HELP_FLAGS : COMMON_FLAGS;
}

static const Command *find_command(Context *context, const Command *const *commands,
                                   const char *name) {
    Suggestion suggestion = {name};
    suggestion_offer(&suggestion, "--help");
    suggestion_offer(&suggestion, "--version");
    for (const Command *const *each = commands; *each; each++) {
        if (strcmp((*each)->name, name) == 0) {
            return *each;
        }
        suggestion_offer(&suggestion, (*each)->name);
    }
    fail(context, ERROR_SYNTAX, "unknown command \"%s\"%s", name,
         *name == '-' && !suggestion.best ? "; the command comes before its flags"
                                          : suggestion_advice(&suggestion));
    return NULL;
}

static bool apply_cache_flags(Context *context, const CommandArguments *arguments) {
    Process *process = context->process;
    const char *limit = arguments_value(arguments, "--cache");
    process->local_folder = arguments_value(arguments, "--local");
    if (process->local_folder && !*process->local_folder) {
        return fail(context, ERROR_SYNTAX, "--local needs a directory");
    }
    if (limit && strcmp(limit, "0") == 0) {
        process->cache_limit = 0;
        return true;
    }
    return arguments_size(context, arguments, "--cache", &process->cache_limit);
}

static bool apply_common_flags(Invocation *invocation) {
    Context *context = arena_context(invocation->arena);
    const CommandArguments *arguments = &invocation->arguments;
    Process *process = context->process;
    int64_t threads = process->threads;
    TRY(arguments_number(context, arguments, "--threads", 1, MOST_THREADS, &threads));
    process->threads = (int)threads;
    process->memory.limit = host_share(process->host_ranks);
    TRY(arguments_size(context, arguments, "--memory", &process->memory.limit));
    TRY(apply_cache_flags(context, arguments));
    context_reset(context);

    TRY(arguments_duration(context, arguments, "--timeout", &context->cancellation.timeout));
    size_t link_speed = 0;
    TRY(arguments_size(context, arguments, "--link-speed", &link_speed) &&
        cluster_tune(context, link_speed));
    context->quiet = arguments_value(arguments, "--quiet");
    process->draws_bar = !launcher_is_present() && isatty(STDERR_FILENO);

    invocation->database_path = arguments_value(arguments, "--db");
    if (!invocation->database_path || !*invocation->database_path) {
        return fail(context, ERROR_SYNTAX, "name the database with --db DIR");
    }
    TRY(output_guard_open(invocation->arena, invocation->database_path));
    const char *report = arguments_value(arguments, "--report");
    return !report || (invocation->report = report_open(invocation->arena, report));
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static bool describe_command(const Context *context, const Command *command) {
    if (command && context->rank == 0) {
        help_print_command(command, flags_besides(command));
    }
    return command;
}

/* Whether the first word asks about the program itself. Rank 0 answers. */
static bool answer_question(const Context *context, const Command *const *commands,
                            const char *word) {
    bool help = asks_for_help(word);
    bool manual = strcmp(word, "--man") == 0;
    TRY(help || manual || strcmp(word, "--version") == 0);
    if (context->rank != 0) {
        return true;
    }
    if (help) {
        help_print_overview(commands);
    } else if (manual) {
        help_print_manual(commands, COMMON_FLAGS);
    } else {
        puts("shoal " SHOAL_VERSION);
    }
    return true;
}

static bool invoke(Invocation *invocation, const Command *const *commands, char *const *words) {
    Context *context = arena_context(invocation->arena);
    if (!words[0]) {
        return fail(context, ERROR_SYNTAX, "name a command");
    }
    if (asks_for_help(words[0]) && words[1]) {
        return describe_command(context, find_command(context, commands, words[1]));
    }
    if (answer_question(context, commands, words[0])) {
        return true;
    }

    const Command *command;
    TRY(command = find_command(context, commands, words[0]));
    const Flag *tables[] = {command->flags, flags_besides(command), NULL};
    TRY(arguments_parse(invocation->arena, words + 1, tables, &invocation->arguments));
    if (arguments_value(&invocation->arguments, "--help") ||
        arguments_value(&invocation->arguments, "-h")) {
        return describe_command(context, command);
    }

    Buffer line = {invocation->arena};
    for (char *const *word = words; *word; word++) {
        TRY(buffer_format(&line, word == words ? "%s" : " %s", *word));
    }
    invocation->line = buffer_text(&line);
    TRY(command->has_no_database || apply_common_flags(invocation));
    cancellation_begin(context);
    bool succeeded = command->run(invocation);
    cancellation_end(context);
    return succeeded && report_publish(invocation->report);
}

int program_run(const Command *const *commands, char *const *words,
                const shoal_arrow_files *files) {
    /* A reader that has gone, or a file past its limit, is then an error like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    cancellation_catch_signals();

    Process process;
    Context *context = process_init(&process);
    process.arrow_files = files;
    Invocation invocation = {0};
    bool succeeded = cluster_join(context) && (invocation.arena = arena_open(context)) &&
                     invoke(&invocation, commands, words);
    int status = invocation.failures_reported ? EXIT_FAILED : 0;
    if (!cluster_agree(context) || !succeeded) {
        status = context->error.kind == ERROR_SYNTAX ? EXIT_USAGE : EXIT_FAILED;
        change_note_in_error(context);
        command_print_error(context);
        if (status == EXIT_USAGE && context->rank == 0) {
            fputs("`shoal --help` lists the commands, and `shoal COMMAND --help` their flags.\n",
                  stderr);
        }
    }
    arena_close(invocation.arena);
    cluster_leave(context);
    return status;
}
