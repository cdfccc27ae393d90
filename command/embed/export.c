/* shoal_export: the command, as a statement of the session. */
#include "base/cancellation.h"
#include "base/cluster.h"
#include "command/command.h"
#include "command/embed/session.h"

static bool run_export(shoal_database *database, const char *const *arguments, size_t count) {
    Invocation invocation = {database->statement, .database = database->instance.database};
    const char **words;
    TRY(ALLOCATE_ZEROED(invocation.arena, words, count + 1));
    for (size_t i = 0; i < count; i++) {
        words[i] = arguments[i];
    }
    return arguments_parse(invocation.arena, (char *const *)words,
                           (const Flag *[]){EXPORT_COMMAND.flags, NULL}, &invocation.arguments) &&
           EXPORT_COMMAND.run(&invocation);
}

bool shoal_export(shoal_database *database, const char *const *arguments, size_t count) {
    TRY(embed_is_open(database));
    session_begin_statement(&database->session);
    cancellation_begin(database->context);
    bool succeeded = run_export(database, arguments, count);
    succeeded = cluster_agree(database->context) && succeeded;
    cancellation_end(database->context);
    session_end_statement(&database->session);
    return embed_conclude(database, succeeded);
}
