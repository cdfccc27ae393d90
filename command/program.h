/* What the programs `shoal` and `shoal-server` share: from the command line to the exit status. */
#pragma once

#include "command/command.h"
#include "shoal/arrow_files.h"

/* Joins the other ranks, runs the command that the first word names, and returns the exit status.
 * Both lists end with NULL. If `files` is NULL, the optional Parquet module is used. */
int program_run(const Command *const *commands, char *const *words, const shoal_arrow_files *files);
