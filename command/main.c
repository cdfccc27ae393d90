#include "command/program.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const Command *const COMMANDS[] = {
    &IMPORT_COMMAND,   &RUN_COMMAND,    &CONSOLE_COMMAND, &SERVE_COMMAND,
    &PASSWORD_COMMAND, &EXPORT_COMMAND, &CHECK_COMMAND,   NULL,
};

/* Replaces this process by the program of that name in the same folder. */
static int exec_sibling(const char *name, char *const *words) {
    char own[PATH_MAX];
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, "%s/%s",
             realpath("/proc/self/exe", own) ? dirname(own) : "/proc/self/exe", name);
    execv(path, words);
    fprintf(stderr, "error: cannot run %s: %s\n", path, strerror(errno));
    return EXIT_FAILURE;
}

int main(int count, char **words) {
    for (const Command *const *each = COMMANDS; count > 1 && *each; each++) {
        if (!(*each)->run && strcmp((*each)->name, words[1]) == 0) {
            return exec_sibling("shoal-server", words);
        }
    }
    return program_run(COMMANDS, words + (count > 0), NULL);
}
