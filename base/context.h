/* What one rank knows about the job that it is part of, by lifetime. A Process lasts as long as the
 * rank, and a Context for one statement. What a client keeps between its statements is a Session;
 * see command/session.h.
 *
 * A function that can fail returns false or NULL and leaves the error here. Its callers return in
 * turn, up to the statement, which calls cluster_agree. The other ranks hear of the error in the
 * next collective function that they call, and return the same way. Everything here is local and
 * may be called from any thread. */
#pragma once

#include "base/pages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

typedef enum ErrorKind {
    ERROR_SYNTAX,      /* The text does not parse. */
    ERROR_INVALID,     /* The language or the data forbid it. */
    ERROR_UNSUPPORTED, /* Valid, but not built. */
    ERROR_LIMIT,
    ERROR_IO,
    ERROR_INTERNAL,
    ERROR_STOPPED, /* See cancellation.h. Users see its kind as "limit". */

    /* The server has a status code for each of these. Users see their kind as "invalid". */
    ERROR_FORBIDDEN, /* This client may not do it. */
    ERROR_BUSY,      /* Another session is in the way, for now. */
    ERROR_FAIL_STEP, /* A traverser came to fail(). */
} ErrorKind;

typedef struct Error {
    ErrorKind kind;
    uint64_t position; /* Of two errors, the one earlier in the input is reported. */
    char message[1536];
    struct {
        size_t needed; /* 0 unless the error is that a rank passed its limit; see budget.h. */
        size_t limit;
    } shortage;
} Error;

typedef enum Phase {
    PHASE_LOAD,
    PHASE_PROJECT,
    PHASE_COMPUTE,
    PHASE_WRITE,
    PHASE_COUNT,
} Phase;

/* What the current statement has cost this rank. */
typedef struct Meter {
    Phase phase;
    double phase_began;
    double seconds[PHASE_COUNT];
    uint64_t supersteps;
    uint64_t bytes_sent;
    uint64_t bytes_spilled;

    /* Only rank 0 knows these. */
    bool wrote; /* It changed the database. */
    uint64_t
        version_replaced; /* If it committed, the fingerprints of the graph before and after. */
    uint64_t version_made;
} Meter;

/* The memory that a statement may use, with all that it cannot evict; see budget.h. */
typedef struct Budget {
    size_t limit;
    atomic_size_t peak;
} Budget;

/* The memory of a process. */
typedef struct Memory {
    size_t limit;
    atomic_size_t charged;
    atomic_size_t highest; /* The most that has been charged. */
    atomic_size_t freed;   /* Bytes freed to malloc since it was last trimmed. */
    Spares spares;

    /* See evictable.h. In both lists, the oldest entry comes first. */
    pthread_mutex_t eviction_lock;
    TAILQ_HEAD(Evictables, Evictable) pinned, unpinned;
    atomic_size_t evictable; /* The part of `charged` that is unpinned. */
} Memory;

/* The sizes by which work is cut up. Answers do not depend on them. Tests shrink them through the
 * environment (SHOAL_CHUNK_BYTES and so on), so that small inputs cross every boundary. */
typedef struct ChunkSizes {
    size_t chunk_bytes;           /* Of one MPI message. */
    size_t piece_bytes;           /* Of a file, parsed by one thread at a time. */
    size_t part_rows;             /* Of one part of a segment. */
    size_t small_bytes;           /* Of a part or a column that gets no block of its own. */
    size_t batch_rows;            /* Of a batch of traversers or vertices. */
    size_t tile_edges;            /* A rank with fewer edges builds no tiles. */
    size_t cached_elements;       /* A graph with fewer is not kept in the disk cache. */
    size_t replica_values;        /* The longest column that is copied to all ranks. */
    size_t spill_bytes;           /* The most that an operator holds before it spills. */
    size_t progress_milliseconds; /* Before the first line of progress; 0 for one at each poll. */
} ChunkSizes;

/* What may end the current statement early; see cancellation.h. */
typedef struct Cancellation {
    double timeout; /* In seconds; 0 for no limit. */
    /* Called a few times a second, from any one thread. It may record an error. */
    void (*hook)(void *data);
    void *hook_data;

    bool is_shortened; /* The timeout was set by cancellation_shorten. */
    bool armed;
    double deadline;
    _Atomic double next_tick;
    pthread_mutex_t lock;
} Cancellation;

typedef enum ProgressUnit {
    PROGRESS_SUPERSTEPS, /* The meter counts them. */
    PROGRESS_BYTES,      /* Summed over the ranks, in each agreement. */
    PROGRESS_SHARE,      /* Any measure of this rank's own work. Rank 0's is shown for all. */
} ProgressUnit;

/* The stage that the current statement is in; see progress.h. */
typedef struct Progress {
    const char *activity;
    ProgressUnit unit;
    uint64_t total;
    _Atomic uint64_t done;
    uint64_t done_elsewhere;
    uint64_t first_superstep;
    const char *noun; /* The unit in which the rate of a PROGRESS_SHARE is shown, or NULL. */
    uint64_t things;
    double stage_began;

    bool bar_is_up;
    double began;
    double next_shown;
} Progress;

#define ERASE_LINE "\r\033[K"

/* Takes the messages of a statement, on rank 0 and from any thread. A kind for which it has no
 * function goes to stderr. */
typedef struct MessageSink {
    void *closure;
    void (*take_warning)(void *closure, const char *text);
    void (*take_notice)(void *closure, const char *text);
    void (*take_progress)(void *closure, const char *text); /* In place of a bar. */
} MessageSink;

typedef struct Process Process;

/* The state of the running statement. A command that has no statements counts as one. */
typedef struct Context {
    Process *process;
    uint64_t id; /* The same on all ranks. cancellation_begin sets it. */

    /* Copied from the process: a statement has all of its ranks, threads and memory. */
    int rank;
    int ranks;
    int threads;
    ChunkSizes chunk_sizes;
    Budget budget;

    bool quiet;
    /* Silences warnings as well as notices, as while a script is checked before it runs. */
    bool muted;
    struct CheckpointFiles *checkpoints; /* NULL unless checkpoints are saved or resumed. */
    struct OutputGuard *output_guard;    /* On rank 0 of a command; see loader/output_guard.h. */
    const char *write_ban; /* Why the database may not be changed, or NULL if it may. */
    MessageSink messages;
    Meter meter;
    Cancellation cancellation;
    Progress progress;

    pthread_mutex_t error_lock;
    atomic_bool failed;
    bool failure_agreed; /* All ranks hold the same error, and collective calls do nothing. */
    Error error;
} Context;

struct Process {
    int rank;
    int ranks;
    int host_ranks; /* How many ranks this host has, including this one. */
    int threads;
    struct Cluster *cluster;
    ChunkSizes chunk_sizes;
    Memory memory;
    const char *spill_folder;    /* NULL if there is none; see spill.h. */
    const char *unsynced_folder; /* Optional. Files in it are never synced. */
    const char *local_folder;    /* NULL without --local; see store/disk_cache.h. */
    size_t cache_limit;          /* Of the disk cache; SIZE_MAX for a share of the free space. */

    const struct shoal_arrow_files
        *arrow_files;         /* NULL for the module; see loader/arrow/files.h. */
    bool draws_bar;           /* Progress is a bar, rather than lines. */
    bool outlives_interrupt;  /* SIGINT ends a statement, and not the process. */
    bool has_cut_output;      /* A write to a pipe was abandoned midway; see blocking_io.h. */
    uint64_t statements;      /* How many have begun. */
    _Atomic uint64_t running; /* The running statement's id and cancel flag; see cancellation.c. */

    /* Statements run one at a time, and all reuse this context. So an arena or a file that outlives
     * a statement reports its errors to the one that is running. */
    Context context;
};

/* Sets up a single rank with one thread and no memory limit, which cluster_join may change, and
 * returns its context. The struct must not move afterwards. */
Context *process_init(Process *process);

/* From the main thread. Forgets all of the last statement, and gives the next the ranks, threads
 * and memory that the process has now. */
void context_reset(Context *context);

void context_record_error(Context *context, ErrorKind kind, uint64_t position, const char *format,
                          ...) FORMATS(4, 5);

/* Records an error unless there is an earlier one, and is false: `return fail(...)`. */
#define fail(context, kind, ...) fail_at(context, kind, 0, __VA_ARGS__)
#define fail_at(context, kind, position, ...) \
    (context_record_error(context, kind, position, __VA_ARGS__), context_failure())

static inline bool context_failure(void) {
    return false;
}

/* Fails with "cannot <action> <path>: <errno in words>". */
#define fail_system(context, action, path) fail(context, ERROR_IO, "cannot %s %s: %m", action, path)

/* Forgets an error that all ranks have agreed on, or that never left this rank. */
void context_recover(Context *context);

const char *error_kind_name(ErrorKind kind);

/* A line on rank 0's stderr. --quiet silences notices, but not warnings. */
void notify(const Context *context, const char *format, ...) FORMATS(2, 3);
void warn(const Context *context, const char *format, ...) FORMATS(2, 3);

/* Seconds since an arbitrary moment. */
double clock_seconds(void);

/* Milliseconds since 1970, by a clock that may be set back. */
int64_t clock_epoch_milliseconds(void);

/* Charges the time from now on to `phase`, and returns the phase that it ends. */
Phase meter_enter(Context *context, Phase phase);

/* Zeroes the meter and the budget's peak. */
void meter_restart(Context *context);
