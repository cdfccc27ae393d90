#include "store/job.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/progress.h"
#include "base/protobuf.h"
#include "store/change.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    LONGEST_QUERY = 4096,
    UPDATE_SECONDS = 1,
    STOP_TIMEOUT_SECONDS = 10,
};

static char *job_path(const Database *database, Arena *arena, uint64_t id, const char *ending) {
    return arena_format(arena, "%s/jobs/%012" PRIu64 "%s", database->path, id, ending);
}

/* Opens the file with the last job id. A job starts under this file's lock, so that job_tidy does
 * not take its files for those of a dead job. */
static File *open_counter(const Database *database, Arena *arena, int flags) {
    const char *path = database_path(database, arena, "jobs/LAST");
    return path ? file_open(arena, path, flags) : NULL;
}

/* Ids come from a counter, so that the id of a cleared job is not given out again. */
static bool take_id(const File *counter, uint64_t *id) {
    uint64_t size;
    *id = 0;
    TRY(file_size(counter, &size));
    TRY(size < sizeof *id || file_read_at(counter, 0, id, sizeof *id));
    ++*id;
    return file_write_at(counter, 0, (Text){(const char *)id, sizeof *id});
}

static bool record_start(Job *job) {
    const Database *database = job->database;
    Arena *arena = job->arena;
    const char *folder;
    TRY(folder = database_path(database, arena, "jobs"));
    if (access(folder, W_OK) != 0) {
        return true; /* Algorithms also run on a database that can only be read. */
    }
    File *counter;
    File *running;
    TRY((counter = open_counter(database, arena, O_RDWR | O_CREAT)) && file_lock(counter, LOCK_EX));
    TRY(take_id(counter, &job->record->id));
    TRY(job->path = job_path(database, arena, job->record->id, ""));
    TRY(job->running_path = job_path(database, arena, job->record->id, ".running"));
    TRY((running = file_open(arena, job->running_path, O_RDWR | O_CREAT)) &&
        file_lock(running, LOCK_EX));
    TRY(message_save(arena, &job->record->base, job->path, false));
    flock(counter->descriptor, LOCK_UN);
    return true;
}

/* Saves the record in a context of its own, so that a failure to do so does not fail the job. */
static bool save_in_own_context(const Job *job, const JobRecord *record, Process *apart) {
    Arena *arena = arena_open(process_init(apart));
    bool saved = arena && message_save(arena, &record->base, job->path, false);
    arena_close(arena);
    return saved;
}

static void poll_job(void *data) {
    Job *job = data;
    Context *context = arena_context(job->arena);
    if (path_exists(job->stop_path)) {
        fail(context, ERROR_STOPPED, "stopped by stop().job(%" PRIu64 ")", job->record->id);
    } else if (job->path && clock_seconds() >= job->next_update) {
        char progress[PROGRESS_TEXT_SIZE];
        JobRecord record = *job->record;
        Process apart;
        progress_describe(context, progress);
        record.progress = progress;
        save_in_own_context(job, &record, &apart);
        job->next_update = clock_seconds() + UPDATE_SECONDS;
    }
}

static bool install_poll_hook(Job *job) {
    Cancellation *cancellation = &arena_context(job->arena)->cancellation;
    uint64_t id = job->record->id;
    TRY(!id || (job->stop_path = job_path(job->database, job->arena, id, ".stop")));
    cancellation->hook = id ? poll_job : NULL;
    cancellation->hook_data = job;
    return true;
}

/* Gives all ranks the job's id. Each looks for a request to stop, since it may work for long
 * without meeting the others. */
static bool share_id(Job *job) {
    Reducer id = {REDUCE_MAX, .word = job->record->id};
    TRY(cluster_reduce(arena_context(job->arena), &id, 1));
    job->record->id = id.word;
    return true;
}

static Job *job_new(const Database *database, Arena *arena, const char *type, Text query) {
    Job *job;
    JobRecord *record = message_new(arena, &disk__job__descriptor);
    query.length = text_valid_length((Text){query.data, SMALLER(query.length, LONGEST_QUERY)});
    if (!record || !ALLOCATE(arena, job, 1) || !(record->query = arena_copy(arena, query))) {
        return NULL;
    }
    *job = (Job){arena, database, .record = record};
    record->type = (char *)type;
    record->status = "RUNNING";
    record->started = clock_epoch_milliseconds();
    return job;
}

Job *job_begin(const Database *database, Arena *arena, const char *type, Text query) {
    Job *job = job_new(database, arena, type, query);
    if (job && (arena_context(arena)->rank != 0 || record_start(job)) && share_id(job) &&
        install_poll_hook(job)) {
        return job;
    }
    job_end(job);
    return NULL;
}

static void record_if_slow(void *data) {
    Job *job = data;
    if (clock_seconds() >= job->next_update && !(record_start(job) && install_poll_hook(job))) {
        arena_context(job->arena)->cancellation.hook = NULL;
    }
}

Job *job_begin_if_slow(const Database *database, Arena *arena, const char *type, Text query) {
    Context *context = arena_context(arena);
    Job *job = job_new(database, arena, type, query);
    if (job && context->rank == 0) {
        job->next_update = clock_seconds() + UPDATE_SECONDS;
        context->cancellation.hook = record_if_slow;
        context->cancellation.hook_data = job;
    }
    return job;
}

void job_end(Job *job) {
    if (!job) {
        return;
    }
    Context *context = arena_context(job->arena);
    context->cancellation.hook = NULL;
    if (!job->running_path) {
        return;
    }
    JobRecord *record = job->record;
    bool stopped = context->error.kind == ERROR_STOPPED;
    record->status = !context->failed ? "FINISHED" : stopped ? "STOPPED" : "FAILED";
    record->error = context->failed ? context->error.message : "";
    record->result = context->failed ? "" : record->result;
    record->progress = context->failed ? "" : "100%";
    record->ended = clock_epoch_milliseconds();

    Process apart;
    if (!save_in_own_context(job, record, &apart)) {
        warn(context, "the end of job %" PRIu64 " was not recorded: %s", record->id,
             apart.context.error.message);
    }
    unlink(job->running_path);
    if (job->stop_path) {
        unlink(job->stop_path);
    }
}

void job_tidy(const Database *database, Arena *arena) {
    const File *counter = open_counter(database, arena, O_RDWR);
    const char *path = database_path(database, arena, "jobs");
    bool locked = counter && path && flock(counter->descriptor, LOCK_EX | LOCK_NB) == 0;

    /* There may be very many records, so they are not listed and sorted. */
    DIR *folder = locked ? opendir(path) : NULL;
    if (!folder) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char *ending;
        uint64_t id = strtoull(entry->d_name, &ending, 10);
        const char *running =
            id && *ending == '.' ? job_path(database, arena, id, ".running") : NULL;
        if (running && !path_is_locked(running)) {
            unlinkat(dirfd(folder), entry->d_name, 0);
        }
    }
    closedir(folder);
}

static bool is_running(const JobRecord *record) {
    return strcmp(record->status, "RUNNING") == 0;
}

/* `*record` is NULL if there is none. */
static bool read_record(Arena *arena, const char *path, JobRecord **record) {
    const char *running;
    TRY(running = arena_format(arena, "%s.running", path));
    bool alive = path_is_locked(running);
    TRY(message_load_if_any(arena, &disk__job__descriptor, path, record));
    if (*record && !alive && is_running(*record)) {
        (*record)->status = "FAILED";
        (*record)->error = "its process ended before the job did";
    }
    return true;
}

bool job_is_record(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    return name[strspn(name, "0123456789")] == '\0';
}

bool job_list(const Database *database, Arena *arena, JobRecord ***records, size_t *count) {
    const char *folder;
    const char **paths;
    size_t files;
    TRY(folder = database_path(database, arena, "jobs"));
    TRY(folder_list(arena, folder, &paths, &files) && ALLOCATE(arena, *records, files));
    *count = 0;
    for (size_t i = 0; i < files; i++) {
        JobRecord *record = NULL;
        TRY(!job_is_record(paths[i]) || read_record(arena, paths[i], &record));
        if (record) {
            (*records)[(*count)++] = record;
        }
    }
    return true;
}

JobRecord *job_find(const Database *database, Arena *arena, uint64_t id) {
    const char *path = job_path(database, arena, id, "");
    JobRecord *record = NULL;
    if (path && read_record(arena, path, &record) && !record) {
        fail(arena_context(arena), ERROR_INVALID,
             "there is no job %" PRIu64 "; show().job() lists them", id);
    }
    return record;
}

bool job_clear(const Database *database, Arena *arena, uint64_t id) {
    static const char *const ENDINGS[] = {"", ".running", ".stop"};
    Context *context = arena_context(arena);
    const JobRecord *record;
    TRY(change_is_allowed(context));
    if (!(record = job_find(database, arena, id))) {
        TRY(context->error.kind == ERROR_IO); /* A damaged record can be cleared too. */
        context_recover(context);
    } else if (is_running(record)) {
        return fail(context, ERROR_INVALID, "job %" PRIu64 " is still running; stop it first", id);
    }
    for (size_t i = 0; i < LENGTH(ENDINGS); i++) {
        const char *path;
        TRY(path = job_path(database, arena, id, ENDINGS[i]));
        TRY(unlink(path) == 0 || errno == ENOENT || fail_system(context, "delete", path));
    }
    return true;
}

bool job_stop(const Database *database, Arena *arena, uint64_t id) {
    Context *context = arena_context(arena);
    const JobRecord *record;
    TRY(record = job_find(database, arena, id));
    if (!is_running(record)) {
        return fail(context, ERROR_INVALID, "job %" PRIu64 " is not running: it is %s", id,
                    record->status);
    }
    const char *request;
    Arena *scratch;
    TRY((request = job_path(database, arena, id, ".stop")) && (scratch = arena_child(arena)));
    TRY(file_open(arena, request, O_WRONLY | O_CREAT));
    for (double limit = clock_seconds() + STOP_TIMEOUT_SECONDS; is_running(record);) {
        if (clock_seconds() > limit) {
            warn(context, "job %" PRIu64 " has been asked to stop, and is still running", id);
            return true;
        }
        arena_clear(scratch);
        TRY(cancellation_pause(context) && (record = job_find(database, scratch, id)));
    }
    unlink(request);
    if (strcmp(record->status, "FINISHED") == 0) {
        warn(context, "job %" PRIu64 " finished before it could be stopped", id);
    }
    return true;
}
