#include "command/session.h"

#include "projection/catalog.h"
#include "store/job.h"

/* With a context of its own, since a database that cannot be tidied can still be used. */
static void tidy(const Database *database) {
    Context apart;
    context_init(&apart);
    Arena *arena = arena_open(&apart);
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
    return database;
}

bool session_open(Session *session, Arena *arena, const char *path, bool create) {
    TRY(session->database =
            session_open_database(arena, path, (DatabaseOptions){.create = create}));
    session->projections = (ProjectionCache){arena_child(arena), session->database};
    return session->projections.arena;
}

void session_recover(Session *session) {
    /* Ranks may have got unequally far with a projection, and memory may be short. */
    if (session->context->error.kind >= ERROR_LIMIT) {
        cache_clear(&session->projections);
        database_forget_footers(session->database);
    }
    context_recover(session->context);
}
