/* A record of what `shoal run` has done so far. Each checkpoint holds a copy. With it, --resume
 * skips the statements up to the last one that wrote, prints what they printed, and restores the
 * variables that they left. That is right only for the same scripts and parameters, and if nothing
 * else has changed the database since. */
#pragma once

#include "base/script.h"
#include "command/session.h"
#include "compute/checkpoint_files.h"

typedef struct Journal Journal;

/* Collective. Adopts the journal of the command that is being resumed, if it can be used, and
 * deletes the checkpoints that cannot. The scripts must be at their beginnings. */
MUST_CHECK Journal *journal_open(Arena *arena, Session *session, CheckpointOptions options,
                                 Script *const *scripts, size_t count);

/* The functions below accept a NULL journal. */

/* Local, on all ranks. Whether the next statement has run already; if so, it is passed over. */
bool journal_skips(Journal *journal, Text statement);

/* Collective. These surround each statement that is not skipped, including the end of its
 * results. */
MUST_CHECK bool journal_begin_statement(Journal *journal);
MUST_CHECK bool journal_end_statement(Journal *journal, bool succeeded);

/* Local. Whether any skipped statement had failed. */
bool journal_has_failures(const Journal *journal);

/* Local. Deletes the checkpoints that this command has outdated: its own too, if it has finished
 * without a failure. */
void journal_close(const Journal *journal, bool is_finished);
