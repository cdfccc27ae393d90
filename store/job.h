/* The records of imports, projections, algorithms and long traversals, which other processes can
 * read as they run. They lie outside the manifest and need no lock. A running job holds a flock on
 * a file beside its record, so one whose process has died is seen to have failed. Another file
 * beside it asks it to stop. */
#pragma once

#include "store/database.h"

typedef Disk__Job JobRecord;

typedef struct Job {
    Arena *arena;
    const Database *database;
    const char *path; /* Only on rank 0, and only if the database can be written. */
    const char *running_path;
    const char *stop_path; /* On the ranks that look for it, once the job is recorded. */
    double next_update;
    JobRecord *record;
} Job;

/* Collective. Records a RUNNING job under the next free id. Until job_end, the hook of
 * cancellation.h keeps its progress up to date and looks for a request to stop. */
MUST_CHECK Job *job_begin(const Database *database, Arena *arena, const char *type, Text query);

/* Local, on all ranks. Like job_begin, but nothing is recorded until the job has run for a second.
 * Only rank 0 looks for a request to stop, so the job's ranks must agree often. */
MUST_CHECK Job *job_begin_if_slow(const Database *database, Arena *arena, const char *type,
                                  Text query);

/* Local, on all ranks, after they have agreed on the outcome. Records it: FAILED or STOPPED with
 * the context's error, or FINISHED with `job->record->result`. Accepts NULL. */
void job_end(Job *job);

/* For rank 0. Deletes what dead jobs left beside their records, as far as it can at once. */
void job_tidy(const Database *database, Arena *arena);

/* Local. Whether a file in jobs/ is a record. */
bool job_is_record(const char *path);

/* Local. All records, by ascending id. */
MUST_CHECK bool job_list(const Database *database, Arena *arena, JobRecord ***records,
                         size_t *count);

/* Local. One record, or an error that says there is none. */
MUST_CHECK JobRecord *job_find(const Database *database, Arena *arena, uint64_t id);

/* For rank 0. Deletes the record of a job that is not running. */
MUST_CHECK bool job_clear(const Database *database, Arena *arena, uint64_t id);

/* For rank 0. Asks a running job to stop, and waits until it has ended. */
MUST_CHECK bool job_stop(const Database *database, Arena *arena, uint64_t id);
