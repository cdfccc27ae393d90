/* Shoal as the whole of a process, for a program that only wraps it. */
#include "base/launcher.h"
#include "command/program.h"
#include "shoal/embed.h"

bool shoal_is_launched(void) {
    return launcher_is_present();
}

int shoal_main(const char *const *words, const shoal_arrow_files *files) {
    static const Command *const COMMANDS[] = {&IMPORT_COMMAND, &RUN_COMMAND, &EXPORT_COMMAND, NULL};
    return program_run(COMMANDS, (char *const *)words, files);
}
