#include "command/session.h"

#include "compute/checkpoint_copy.h"
#include "projection/catalog.h"
#include "store/disk_cache.h"
#include "store/job.h"
#include "store/sweep.h"
#include "store/transaction.h"

/* Clears up after dead jobs. It uses a context of its own, since a database that cannot be tidied
 * can still be used. */
static void tidy(const Database *database) {
    Process process;
    Context *apart = process_init(&process);
    Arena *arena = arena_open(apart);
    if (arena) {
        job_tidy(database, arena);
        arena_clear(arena);
        catalog_tidy(database, arena);
    }
    arena_close(arena);
}

Database *session_open_database(Arena *arena, const char *path, DatabaseOptions options) {
    Database *database = database_open(arena, path, options);
    if (database && arena_context(arena)->rank == 0) {
        tidy(database);
    }
    if (database) {
        disk_cache_tidy(database);
        checkpoint_copy_sweep(database, NULL);
    }
    return database;
}

bool instance_open(Instance *instance, Arena *arena, const char *path, bool create) {
    TRY(instance->database =
            session_open_database(arena, path, (DatabaseOptions){.create = create}));
    instance->projections = (ProjectionCache){arena_child(arena), instance->database};
    return instance->projections.arena;
}

void instance_close(Instance *instance) {
    const Database *database = instance->database;
    const Snapshot *current = instance->projections.current;
    if (!database) {
        return;
    }
    if (database->local_folder) {
        disk_cache_sweep(database); /* Only rank 0 has swept after dropping a projection. */
    }
    if (!current) {
        return;
    }
    uint64_t identity = current->manifest->identity;
    cache_clear(&instance->projections);
    if (database->has_written && arena_context(database->arena)->rank == 0) {
        sweep_unless_locked(database, identity);
    }
}

Session session_of(Instance *instance, Arena *arena) {
    Context *context = arena_context(arena);
    return (Session){context,
                     instance,
                     .variables = {{{arena}}},
                     .timeout = context->cancellation.timeout,
                     .quiet = context->quiet,
                     .messages = context->messages,
                     .output_guard = context->output_guard};
}

void session_begin_statement(Session *session) {
    Context *context = session->context;
    context_reset(context);
    context->cancellation.timeout = session->timeout;

    /* A statement that is skipped never begins, yet what is printed after it may have to wait. */
    context->cancellation.deadline = clock_seconds() + session->timeout;

    context->quiet = session->quiet;
    context->checkpoints = session->checkpoints;
    context->output_guard = session->output_guard;
    context->write_ban = session->write_ban;
    context->messages = session->messages;

    Transaction *transaction = session->instance->database->transaction;
    if (transaction) {
        transaction->is_entered = session->transaction == TRANSACTION_OPEN;
    }
}

void session_end_statement(Session *session) {
    cache_end_statement(&session->instance->projections);
    if (session->context->failure_agreed) {
        session_fail_transaction(session);
    }
}

bool session_begin_transaction(Session *session) {
    TRY(transaction_begin(session->instance->database));
    session->instance->database->transaction->shows_ids = true;
    session->transaction = TRANSACTION_OPEN;
    return true;
}

bool session_commit(Session *session, Arena *arena) {
    Database *database = session->instance->database;
    meter_enter(session->context, PHASE_WRITE);
    bool published = transaction_publish(database, arena) && catalog_publish(database, arena);
    if (published) {
        transaction_close(database);
        session->transaction = TRANSACTION_NONE;
    }
    session_roll_back(session);
    return published;
}

void session_roll_back(Session *session) {
    if (session->transaction == TRANSACTION_OPEN) {
        Database *database = session->instance->database;
        cache_forget_after(&session->instance->projections, database->transaction->version);
        transaction_close(database);
    }
    session->transaction = TRANSACTION_NONE;
}

void session_fail_transaction(Session *session) {
    if (session->transaction == TRANSACTION_OPEN) {
        session_roll_back(session);
        session->transaction = TRANSACTION_FAILED;
        warn(session->context, "the transaction was rolled back");
    }
}
