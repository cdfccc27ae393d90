#include "base/cancellation.h"
#include "command/statement.h"
#include "shoal/embed.h"
#include "tests/unit.h"

#include <unistd.h>

#define TRIANGLE                                                       \
    "g.addV().as('a').addV().as('b').addV().as('c').addE('e').to('a')" \
    ".select('a').addE('e').to('b').select('b').addE('e').to('c').count()"
#define BRIEF "g.with('rewrites', false).V().out().has('never').path()"
#define ENDLESS "g.with('rewrites', false).V().repeat(out()).until(has('never'))"

/* On the last rank alone, a thread cancels the first statement that it sees after `earlier`. */
typedef struct Canceller {
    Process *process;
    shoal_database *database; /* If there is no process. */
    uint64_t earlier;
    pthread_t thread;
    bool refused_others;
    bool accepted;
} Canceller;

static bool request(const Canceller *canceller, uint64_t id) {
    return canceller->process ? cancellation_request(canceller->process, id)
                              : shoal_cancel(canceller->database, id);
}

static void *cancel_next(void *data) {
    Canceller *canceller = data;
    uint64_t id = 0;
    while (id <= canceller->earlier) {
        usleep(20000);
        id = canceller->process ? cancellation_running(canceller->process)
                                : shoal_running(canceller->database);
    }
    canceller->refused_others = !request(canceller, id - 1) && !request(canceller, id + 1);
    canceller->accepted = request(canceller, id);
    return NULL;
}

static bool is_last_rank(void) {
    return unit_context()->rank == unit_context()->ranks - 1;
}

static void start(Canceller *canceller) {
    require(!is_last_rank() ||
            pthread_create(&canceller->thread, NULL, cancel_next, canceller) == 0);
}

static void finish(Canceller *canceller) {
    require(!is_last_rank() || (pthread_join(canceller->thread, NULL) == 0 &&
                                canceller->refused_others && canceller->accepted));
}

static bool drop_columns(void *closure, const char *const *columns, size_t count) {
    (void)closure;
    (void)columns;
    (void)count;
    return true;
}

static bool drop_rows(void *closure, ResultRows rows) {
    (void)closure;
    (void)rows;
    return true;
}

static Session open_session(Instance *instance, Arena *arena) {
    static ResultSink sink = {drop_columns, drop_rows};
    Session session = session_of(instance, arena);
    session.quiet = true;
    session.options.sink = &sink;
    require(session.results = results_open(arena, session.options));
    return session;
}

static bool run(Session *session, Arena *parent, const char *text) {
    Arena *arena;
    session_begin_statement(session);
    require(arena = arena_child(parent));
    bool succeeded = statement_run(session, arena, &(Passage){text_of(text), "test", 1, 1});
    arena_close(arena);
    succeeded = results_end(session->results) && succeeded;
    session_end_statement(session);
    return succeeded;
}

static bool has_projected(void) {
    return unit_context()->meter.seconds[PHASE_PROJECT] > 0;
}

static void sessions_share_projections_and_keep_their_own_timeouts(void **state) {
    Instance instance = {0};
    require(instance_open(&instance, *state, "shared", true));
    Session patient = open_session(&instance, *state);
    Session hasty = open_session(&instance, *state);
    hasty.timeout = 0.05;
    require(run(&patient, *state, TRIANGLE));
    require(run(&patient, *state, BRIEF));
    assert_true(has_projected());

    assert_false(run(&hasty, *state, ENDLESS));
    expect_error(ERROR_STOPPED, "--timeout");
    assert_false(has_projected());

    Canceller canceller = {unit_context()->process, .earlier = unit_context()->id};
    start(&canceller);
    assert_false(run(&patient, *state, ENDLESS));
    finish(&canceller);
    expect_error(ERROR_STOPPED, "was cancelled");

    assert_false(cancellation_request(canceller.process, unit_context()->id));
    require(run(&patient, *state, BRIEF));
    assert_false(has_projected());
}

/* As a statement that cannot start again. It adds `kept` megabytes to the projection, and needs
 * `passing` more. */
static bool use_memory(Session *session, size_t kept, size_t passing) {
    ProjectionCache *cache = &session->instance->projections;
    Projection *projection;
    Arena *arena;
    session_begin_statement(session);
    session->context->budget.limit = 10 << 20;
    cancellation_begin(session->context);
    require(cache_snapshot(cache) && (projection = cache_private(cache, true)));
    require(arena_charge(projection->arena, kept << 20) && (arena = arena_child(cache->arena)));

    bool fits = !is_last_rank() || arena_charge(arena, passing << 20);
    fits = cluster_agree(session->context) && fits;
    cancellation_end(session->context);
    arena_close(arena);
    session_end_statement(session);
    return fits;
}

static void what_was_in_the_way_is_gone_when_a_statement_is_next_run(void **state) {
    Instance instance = {0};
    require(instance_open(&instance, *state, "crowded", true));
    Session session = open_session(&instance, *state);
    require(run(&session, *state, TRIANGLE) && use_memory(&session, 7, 0));
    assert_false(use_memory(&session, 0, 5));
    expect_error(ERROR_LIMIT, "out of memory");
    assert_true(use_memory(&session, 0, 5));
}

static bool read_count(void *count, const shoal_row *row) {
    *(int64_t *)count = row->cells->integer;
    return true;
}

static void a_cancelled_statement_changes_nothing(void **state) {
    (void)state;
    Canceller canceller = {0};
    require(shoal_open(unit_context()->process->cluster ? MPI_COMM_WORLD : MPI_COMM_NULL,
                       "embedded", NULL, &canceller.database));
    shoal_database *database = canceller.database;
    require(shoal_run(database, TRIANGLE, NULL, NULL));
    assert_int_equal(shoal_running(database), 0);
    assert_false(shoal_cancel(database, 0));

    start(&canceller);
    assert_false(shoal_run(database, "g.addV().V().repeat(out()).until(has('never'))", NULL, NULL));
    finish(&canceller);
    assert_string_equal(shoal_error(database), "statement 2 was cancelled");
    assert_string_equal(shoal_error_kind(database), "limit");

    int64_t count = 0;
    require(shoal_run(database, "g.V().count()", read_count, &count));
    assert_int_equal(count, unit_context()->rank ? 0 : 3);
    shoal_close(database);
}

UNIT_MAIN(UNIT(sessions_share_projections_and_keep_their_own_timeouts),
          UNIT(what_was_in_the_way_is_gone_when_a_statement_is_next_run),
          UNIT(a_cancelled_statement_changes_nothing))
