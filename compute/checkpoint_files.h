/* The checkpoints of one command: which statement each belongs to, when the next is due, and their
 * files. Programs see only checkpoint.h.
 *
 *     checkpoints/KEY.header           the last checkpoint of the statement whose hash is KEY
 *     checkpoints/KEY.TOKEN.R.state    what rank R saved in it
 *     checkpoints/KEY.lock             held by the job that may write those
 *
 * A checkpoint exists once its header has been renamed into place. */
#pragma once

#include "compute/checkpoint.pb-c.h"
#include "store/database.h"

typedef Saved__Header CheckpointHeader;

typedef struct CheckpointOptions {
    double interval; /* Seconds between checkpoints; 0 for none. */
    bool resumes;
    uint64_t parameters; /* A hash of what else the meaning of a statement depends on. */
} CheckpointOptions;

typedef struct FoundCheckpoint {
    const char *path;
    CheckpointHeader *header;
    bool is_taken;
} FoundCheckpoint;

typedef VECTOR(FoundCheckpoint) FoundCheckpoints;

typedef struct CheckpointFiles {
    Arena *arena;
    const Database *database;
    CheckpointOptions options;
    const char *folder;
    FoundCheckpoints found; /* With `resumes`, what earlier commands left. */
    bool has_resumed;       /* Also set once the user has been told that nothing can be resumed. */
    Saved__Journal *journal;

    /* Of the current statement. */
    Arena *statement;
    char *text;
    const char *stem; /* What the paths of its files begin with. */
    uint32_t loops;   /* How many of its loops have begun. */
    bool has_tried_lock;
    bool is_claimed;
    const CheckpointHeader *awaited; /* Its checkpoint, until the loop that saved it begins. */
} CheckpointFiles;

/* Local. The checkpoints of a database, but for those of jobs that are running. */
MUST_CHECK bool checkpoint_files_list(const Database *database, Arena *arena,
                                      FoundCheckpoints *found);

/* Local. Deletes the checkpoint whose header is at `path`, unless a job has taken it meanwhile. */
void checkpoint_files_remove(const char *path);

/* Collective. Sets context->checkpoints. Rank 0 gives those that may be resumed. The caller keeps
 * `journal` up to date, and each new checkpoint gets a copy. */
MUST_CHECK bool checkpoint_files_open(Arena *arena, const Database *database,
                                      CheckpointOptions options, const FoundCheckpoints *usable,
                                      Saved__Journal *journal);

/* Local, on all ranks. This function and the next two do nothing if `checkpoints` is NULL. */
MUST_CHECK bool checkpoint_files_begin_statement(CheckpointFiles *checkpoints, Text text,
                                                 uint64_t variables /* A hash of those it uses. */);

/* Local, on all ranks. The statement runs again, and so its loops get the same numbers. */
void checkpoint_files_restart_statement(CheckpointFiles *checkpoints);

/* Local, on all ranks, after they have agreed on the outcome. Removes the statement's checkpoint,
 * unless it failed for a reason that may not recur: a stop, a limit or an I/O error. */
void checkpoint_files_end_statement(CheckpointFiles *checkpoints);

/* Collective. Numbers a program's loop. The first takes the statement's lock, if no other job has
 * it, and looks for its checkpoint. */
MUST_CHECK bool checkpoint_files_begin_loop(CheckpointFiles *checkpoints, uint32_t *loop);

/* Local. What the paths of a checkpoint's files begin with. */
Text checkpoint_files_stem(const char *header_path);

/* Local. The file of one rank. */
MUST_CHECK char *checkpoint_files_state_path(Arena *arena, Text stem, uint64_t token, int rank);

/* For rank 0, once all ranks' files are durable. Makes this the statement's checkpoint. */
MUST_CHECK bool checkpoint_files_publish(const CheckpointFiles *checkpoints, Arena *arena,
                                         CheckpointHeader *header);

#define HEADER_ENDING ".header"
