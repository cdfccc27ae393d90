/* The commands of the `shoal` program. Each is a file with one descriptor, listed in main.c. */
#pragma once

#include "command/options.h"
#include "command/report.h"

typedef struct Invocation {
    Arena *arena; /* It lasts until the program ends. */
    CommandArguments arguments;
    const char *database_path;
    struct Database *database; /* The database that an embedding program has open, or NULL. */
    Text line;                 /* The words of the command, joined by spaces. */
    Report *report;
    bool failures_reported; /* The command has printed its own errors, and the exit status is 1. */
} Invocation;

typedef struct Command {
    const char *name;
    const char *operands; /* This and the next two are for --help. */
    const char *summary;
    const char *example;
    const Flag *flags; /* Besides those that all commands take. */

    /* Collective. An error of kind syntax means wrong usage. NULL if shoal-server runs the
     * command. */
    bool (*run)(Invocation *invocation);

    bool launches;        /* It starts mpirun itself, and does not run under it. */
    bool has_no_database; /* It takes none of the flags that the others share. */
} Command;

/* Flags that several of the commands which run statements take. */
#define PARAM_FLAG \
    { "--param", "NAME=LITERAL", "a variable, which stands wherever a literal may" }
#define PLUGIN_FLAG \
    { "--plugin", "FILE", "a shared object whose programs algo() and program() can then run" }
#define SPILL_FLAG \
    { "--spill", "DIR", "where rows wait that do not fit in memory (default: $TMPDIR or /var/tmp)" }

extern const Command IMPORT_COMMAND;
extern const Command RUN_COMMAND;
extern const Command CONSOLE_COMMAND;
extern const Command SERVE_COMMAND;
extern const Command PASSWORD_COMMAND;
extern const Command EXPORT_COMMAND;
extern const Command CHECK_COMMAND;

/* Whenever `shoal run --driven` is ready for a statement, it writes MARK_READY, which no table or
 * message contains, and then the outcome of the last statement. */
enum {
    MARK_READY = '\0',
    MARK_SUCCEEDED = '+',
    MARK_FAILED = '-',
};

/* In place of a statement, and followed by a number, this changes the --rows of such a process. */
#define ROWS_REQUEST ":rows "

/* Prints the context's error, which all ranks have agreed on, once. */
void command_print_error(const Context *context);
