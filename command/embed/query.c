/* shoal_query: the rows of a script's last statement are kept as a result. */
#include "base/cluster.h"
#include "command/embed/session.h"
#include "loader/arrow/collector.h"

typedef struct QueryRun {
    shoal_database *database;
    TableCollector *collector;
    shoal_result *result;
} QueryRun;

static bool begin_result(void *closure) {
    QueryRun *run = closure;
    shoal_result_close(run->result);
    TRY(run->result = result_open(run->database->pool, run->database->context));
    run->collector->store = run->result->store;
    return true;
}

static bool end_result(void *closure) {
    const QueryRun *run = closure;
    const ResultTable *table;
    return collector_finish(run->collector, &table) &&
           (!table || result_fill(run->result, run->database->context, table));
}

static bool run_query(QueryRun *run, Arena *arena, const char *script, shoal_placement placement) {
    Context *context = run->database->context;
    Reducer first = {REDUCE_OR, .word = context->rank == 0 ? placement : 0};
    TRY(placement <= SHOAL_SPREAD || fail(context, ERROR_INVALID, "there is no such placement"));
    TRY(cluster_reduce(context, &first, 1) &&
        (run->collector = collector_open(arena, NULL, (RowPlacement)first.word)));
    return begin_result(run) &&
           embed_run_script(run->database, arena, script,
                            (ScriptTarget){&run->collector->sink, begin_result, end_result, run});
}

bool shoal_query(shoal_database *database, const char *script, shoal_placement placement,
                 shoal_result **result) {
    *result = NULL;
    TRY(embed_is_open(database));
    QueryRun run = {database};
    Arena *arena = arena_child(database->arena);
    bool succeeded = embed_conclude(database, arena && run_query(&run, arena, script, placement));
    arena_close(arena);
    if (!succeeded) {
        shoal_result_close(run.result);
        return false;
    }
    *result = run.result;
    return true;
}
