/* What the programs `shoal` and `shoal-server` share: from the command line to the exit status. */
#pragma once

#include "command/command.h"
#include "shoal/arrow_files.h"

/* Joins the other ranks and runs the command that the first word names. Both lists end with NULL.
 * `files` is NULL for those of the optional module. */
int program_run(const Command *const *commands, char *const *words, const shoal_arrow_files *files);
