/* What the files that implement shoal/embed.h share: a session as `shoal run` has it, whose results
 * go to a function or into a table. */
#pragma once

#include "command/embed/result.h"
#include "command/session.h"
#include "shoal/embed.h"

struct shoal_database {
    Process process;
    Context *context;
    Arena *arena;
    Arena *statement;
    Instance instance;
    Session session;
    ResultPool *pool;

    shoal_listener *listener;
    void *listener_data;
    bool spreads_rows;
    bool is_open;
    Error error; /* Of the last call; its message is empty if there was none. */
};

static inline bool embed_is_open(const shoal_database *database) {
    return database && database->is_open;
}

/* Collective. Ends a call: the ranks agree, and are then ready for the next. */
bool embed_conclude(shoal_database *database, bool succeeded);

/* Where the rows of a script go. `begin` and `end` are collective, and surround each statement.
 * `begin` is optional, and `end` is called even if the statement has failed. */
typedef struct ScriptTarget {
    const ResultSink *sink;
    bool (*begin)(void *closure);
    bool (*end)(void *closure);
    void *closure;
} ScriptTarget;

/* Collective. Checks rank 0's script, and runs its statements up to the first that fails. */
MUST_CHECK bool embed_run_script(shoal_database *database, Arena *arena, const char *text,
                                 ScriptTarget target);
