/* What the files that implement `shoal import` share. */
#pragma once

#include "command/command.h"
#include "loader/deletion.h"
#include "loader/input/input.h"
#include "loader/results.h"
#include "programs/plugin/format.h"
#include "shoal/arrow.h"
#include "store/job.h"

typedef struct Import {
    Invocation *invocation;
    Arena *arena;
    VECTOR(shoal_table) tables; /* Those that any rank of an embedding program has in memory. */
    DatabaseOptions database;
    LoadOptions load;
    bool replaces;
    bool is_dry;
    /* The summary goes to an embedding program as rows, and so not as notices. */
    bool gives_account;
    PluginFormats formats;
    Sources sources; /* All sources, by number. `added` and `deleted` divide them by purpose. */
    Sources added;
    Sources deleted;
    KeyTypes types;
    const char *rejects_path;
    Results *rejects;
    LabelCounts *tallies;
    size_t tally_count;
    uint64_t shared_ids;
    LabelCounts deletion_tally; /* Of the records in the files of deletions. */
    DeletionCounts deletions;
} Import;

static inline int64_t tally_loaded(const LabelCounts *tally) {
    return tally->counts[OUTCOME_ADDED] + tally->counts[OUTCOME_UPDATED] +
           tally->counts[OUTCOME_UNCHANGED];
}

extern const Flag IMPORT_FLAGS[];

/* Collective. Reads the flags, finds the input files, and opens the file of rejects. */
MUST_CHECK bool import_read_arguments(Import *import);

/* Collective. Runs the import as a job, within the database's transaction if one is open. */
MUST_CHECK bool import_run(Import *import, Database *database);

/* Local. Prints a line for each label and one for all, which is also the result of the job. */
MUST_CHECK bool import_summarise(const Import *import, Job *job);
