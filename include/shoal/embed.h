/* Runs statements inside another MPI program.
 *
 * All ranks of the communicator make the same calls, from the thread that may call MPI. A call
 * that fails does so on all of them, with the same error. */
#ifndef SHOAL_EMBED_H
#define SHOAL_EMBED_H

#include "shoal/arrow_files.h"
#include "shoal/program.h"
#include "shoal/result.h"

#include <mpi.h>

typedef struct shoal_database shoal_database;

typedef enum shoal_message_kind {
    SHOAL_PROGRESS, /* A few times a second, once a statement has run for a second. */
    SHOAL_NOTICE,
    SHOAL_WARNING,
} shoal_message_kind;

/* Receives messages on rank 0, from any thread. */
typedef void shoal_listener(void *data, shoal_message_kind kind, const char *text);

/* Zero selects the default of each field. */
typedef struct shoal_options {
    int threads;      /* In each rank; by default its share of the cores. */
    size_t memory;    /* Bytes for each rank; by default its share of the host's. */
    double timeout;   /* Seconds for each statement. */
    bool verbose;     /* Notices and progress go to stderr, as warnings always do. */
    bool spread_rows; /* A row is read on the rank that made it, and not in order on rank 0. */

    /* The database is for this job only, so it is neither synced nor compressed. */
    bool is_temporary;

    /* The ranks are all that the launcher started. Their threads then share out the cores as those
     * of the `shoal` program do, where they would otherwise keep mpirun's binding. */
    bool is_whole_job;

    shoal_listener *listener; /* It takes all messages, in place of stderr. */
    void *listener_data;
} shoal_options;

/* A row of results, valid until the reader returns. */
typedef struct shoal_row {
    size_t statement; /* Its place in the script, from 0. */
    size_t count;
    const char *const *columns; /* NULL for the plain values of a traversal. */
    const shoal_value *cells;
} shoal_row;

/* Receives each row. Returning false ends the statement with an error. It may not call the
 * collective functions here. */
typedef bool shoal_reader(void *data, const shoal_row *row);

/* Opens a database, or creates it. MPI_COMM_NULL makes a lone rank that needs no MPI_Init.
 * `options` may be NULL. Even on failure `*database` has the error, and is to be closed. */
SHOAL_API bool shoal_open(MPI_Comm communicator, const char *path, const shoal_options *options,
                          shoal_database **database);

/* Makes programs available to algo() and program(). A descriptor must outlive the database. */
SHOAL_API bool shoal_add_plugin(shoal_database *database, const char *path);
SHOAL_API bool shoal_add_program(shoal_database *database, const shoal_program *program);

/* Sets rank 0's variable, which stands wherever a literal may. Text is copied. */
SHOAL_API bool shoal_bind(shoal_database *database, const char *name, shoal_value value);

/* As shoal_bind, for an object of a type up to SHOAL_OBJECT_UUID, or a list, set or map of such. */
SHOAL_API bool shoal_bind_object(shoal_database *database, const char *name, shoal_object object);

/* Checks all of rank 0's statements, and then runs them up to the first that fails, which changes
 * nothing. Without a `reader`, their rows are dropped. */
SHOAL_API bool shoal_run(shoal_database *database, const char *script, shoal_reader *reader,
                         void *data);

/* Which ranks have the rows of a result. */
typedef enum shoal_placement {
    SHOAL_ON_ALL_RANKS, /* Each has all of them, in order. */
    SHOAL_ON_RANK_0,    /* It has all of them, in order, and the others have none. */
    SHOAL_SPREAD,       /* Each has those that it made. */
} shoal_placement;

/* Runs a script as shoal_run does, to its end, and keeps the result of its last statement. What
 * does not fit in memory waits in a temporary file. `*result` is to be closed; on failure it is
 * NULL. */
SHOAL_API bool shoal_query(shoal_database *database, const char *script, shoal_placement placement,
                           shoal_result **result);

typedef struct shoal_binding {
    const char *name;
    shoal_object object;
} shoal_binding;

/* As shoal_query, with variables that last for this call and hide any others of the same names. */
SHOAL_API bool shoal_query_with(shoal_database *database, const char *script,
                                const shoal_binding *parameters, size_t count,
                                shoal_placement placement, shoal_result **result);

/* Does what `shoal export` does with these arguments, without the flags that all commands share. */
SHOAL_API bool shoal_export(shoal_database *database, const char *const *arguments, size_t count);

/* Local, but for all ranks before their next call. Ends any transaction, as g.tx().close() does. */
SHOAL_API void shoal_roll_back(shoal_database *database);

/* Local. The seconds that this rank spent in a phase of the last statement: "load", "project",
 * "compute", or "write", which includes listing the rows of a result. */
SHOAL_API double shoal_seconds(const shoal_database *database, const char *phase);

/* These two are local. Any thread may call them while the database is open, even from within a
 * reader.
 *
 * shoal_running gives the id of the running statement, or 0. An id is the same on all ranks, and is
 * never reused. shoal_cancel asks that statement to stop: it then fails on all ranks and changes
 * nothing, unless it was just about to end. False if it is not running, or is committing. */
SHOAL_API uint64_t shoal_running(const shoal_database *database);
SHOAL_API bool shoal_cancel(shoal_database *database, uint64_t statement);

/* Local. The error of the last call; "" if it succeeded. The kind is "syntax", "invalid",
 * "unsupported", "limit", "io" or "internal". */
SHOAL_API const char *shoal_error(const shoal_database *database);
SHOAL_API const char *shoal_error_kind(const shoal_database *database);

/* Accepts NULL. */
SHOAL_API void shoal_close(shoal_database *database);

/* Local. Whether mpirun or the like started this process, so that MPI can find other ranks. */
SHOAL_API bool shoal_is_launched(void);

/* Runs `shoal import`, `run` or `export` as the whole of this process, and returns its exit status.
 * It takes over the signals, and starts and ends MPI. `words` begin with the command and end with
 * NULL. Unless they are NULL, `files` stand in for the optional module. */
SHOAL_API int shoal_main(const char *const *words, const shoal_arrow_files *files);

#endif
