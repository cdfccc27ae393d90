/* What lasts from one statement to the next: an Instance for the process, and a Session for each of
 * its clients. */
#pragma once

#include "base/variables.h"
#include "loader/results.h"
#include "programs/algorithm.h"
#include "projection/cache.h"

/* What all sessions of a process share, besides its Process. */
typedef struct Instance {
    Database *database;
    ProjectionCache projections;
    Algorithms plugins;
} Instance;

typedef enum TransactionState {
    TRANSACTION_NONE,
    TRANSACTION_OPEN,
    TRANSACTION_FAILED, /* An error has rolled it back, and its remaining statements are refused. */
} TransactionState;

#define FAILED_TRANSACTION \
    "an earlier error rolled the transaction back; end it with g.tx().rollback()"

typedef struct Session {
    Context *context;
    Instance *instance;
    Variables variables;
    TransactionState transaction;
    Results *results;
    ResultOptions options; /* Of the results. */

    /* The context of each statement begins with these. */
    double timeout;
    bool quiet;
    struct CheckpointFiles *checkpoints;
    struct OutputGuard *output_guard;
    const char *write_ban;
    MessageSink messages;
} Session;

/* Collective. Opens the database, or creates a missing one if `create` says so. */
MUST_CHECK bool instance_open(Instance *instance, Arena *arena, const char *path, bool create);

/* Local. Frees the projections, and deletes the outdated files that only their leases had kept. */
void instance_close(Instance *instance);

/* Collective. Opens the database for a job that may write, and clears up after dead jobs. */
MUST_CHECK Database *session_open_database(Arena *arena, const char *path, DatabaseOptions options);

/* Local. A session with the timeout, the notices and the output guard that the context has now. Its
 * variables will lie in `arena`. */
Session session_of(Instance *instance, Arena *arena);

/* Local. These surround a statement and the end of its results. Beginning resets the context.
 * Ending unpins what the statement used, fails the transaction if the statement failed, and leaves
 * its error and its meter to be read. */
void session_begin_statement(Session *session);
void session_end_statement(Session *session);

/* Collective, within a statement. Beginning is for a session without a transaction. Committing ends
 * the open one, and rolls it back on failure. */
MUST_CHECK bool session_begin_transaction(Session *session);
MUST_CHECK bool session_commit(Session *session, Arena *arena);

/* Local, on all ranks. Rolls back the session's transaction, if it has one, as when it closes. */
void session_roll_back(Session *session);

/* As session_roll_back, after an error. The transaction's remaining statements must not take effect
 * on their own, so they are refused until the user ends it. */
void session_fail_transaction(Session *session);
