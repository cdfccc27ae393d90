#include "shoal/embed.h"
#include "tests/unit.h"

#include <stdio.h>

typedef struct RowLog {
    size_t rows;
    size_t stop_at;
    char text[4096];
} RowLog;

static bool note_row(void *data, const shoal_row *row) {
    RowLog *logged = data;
    for (size_t i = 0; i < row->count; i++) {
        shoal_value cell = row->cells[i];
        size_t used = strlen(logged->text);
        snprintf(logged->text + used, sizeof logged->text - used, "%zu%s=%g%.*s ", row->statement,
                 row->columns ? row->columns[i] : "", cell.real, (int)cell.length,
                 cell.text ? cell.text : "");
    }
    return ++logged->rows != logged->stop_at;
}

/* The even ranks and the odd ones each have a database of their own. */
typedef struct Half {
    MPI_Comm communicator;
    int rank;
    shoal_database *database;
} Half;

static Half open_half(const char *name, shoal_options options) {
    const Context *context = unit_context();
    Half half = {MPI_COMM_NULL};
    if (context->process->cluster) {
        MPI_Comm_split(MPI_COMM_WORLD, context->rank % 2, 0, &half.communicator);
        MPI_Comm_rank(half.communicator, &half.rank);
    }
    char path[64];
    snprintf(path, sizeof path, "%s%d", name, context->rank % 2);
    require(shoal_open(half.communicator, path, &options, &half.database));
    require(shoal_run(half.database,
                      "insert().into(@default).nodes([{_id: 1}, {_id: 2}, {_id: 3}, {_id: 'x'}]);"
                      "insert().into(@default).edges([{_from: 1, _to: 2}, {_from: 3, _to: 2}])",
                      NULL, NULL));
    return half;
}

static void close_half(Half half) {
    shoal_close(half.database);
    if (half.communicator != MPI_COMM_NULL) {
        MPI_Comm_free(&half.communicator);
    }
}

static void expect_rows(Half half, const char *script, const char *expected) {
    RowLog logged = {0};
    if (!shoal_run(half.database, half.rank ? NULL : script, note_row, &logged)) {
        fail_msg("%s", shoal_error(half.database));
    }
    assert_string_equal(logged.text, half.rank ? "" : expected);
    assert_string_equal(shoal_error_kind(half.database), "");
}

static void rows_reach_the_first_rank_in_order(void **state) {
    (void)state;
    Half half = open_half("rows", (shoal_options){0});
    expect_rows(half, "g.V().id().order(); algo(degree).params({order: 'desc', limit: 1})",
                "0=1 0=2 0=3 0=0x 1_id=2 1degree_centrality=2 ");
    expect_rows(half, "g.V().out().barrier().id()", "0=2 0=2 ");
    expect_rows(half, "g.V().out().id().fold(); g.V().out().groupCount().by(id)",
                "0=0[2,2] 1=0{\"2\":2} ");
    close_half(half);
}

static void spread_rows_are_each_read_once(void **state) {
    (void)state;
    Half half = open_half("spread", (shoal_options){.threads = 2, .spread_rows = true});
    RowLog logged = {0};
    require(shoal_run(half.database, "g.V().union(id(), both().id())", note_row, &logged));
    if (half.communicator != MPI_COMM_NULL) {
        MPI_Allreduce(MPI_IN_PLACE, &logged.rows, 1, MPI_UINT64_T, MPI_SUM, half.communicator);
    }
    assert_int_equal(logged.rows, 8);
    close_half(half);
}

static void variables_are_copied_and_may_change(void **state) {
    (void)state;
    Half half = open_half("bound", (shoal_options){0});
    char text[] = "x')";
    require(shoal_bind(half.database, "v", (shoal_value){SHOAL_TEXT, .text = text, .length = 3}));
    text[0] = 'y';
    expect_rows(half, "g.inject(v)", "0=0x') ");
    require(shoal_bind(half.database, "v", (shoal_value){SHOAL_INTEGER, 3 + half.rank}));
    expect_rows(half, "g.V(v).out().id()", "0=2 ");
    require(shoal_run(half.database, "v = g.V(v).out().next()", NULL, NULL));
    assert_false(shoal_run(half.database, "v = g.V(77).next()", NULL, NULL));
    expect_rows(half, "v.id() + 5", "0=7 ");
    assert_false(shoal_bind(half.database, "two words", (shoal_value){SHOAL_NONE}));
    assert_string_equal(shoal_error_kind(half.database), "invalid");
    close_half(half);
}

static void an_error_reaches_all_ranks_and_changes_nothing(void **state) {
    (void)state;
    Half half = open_half("errors", (shoal_options){0});
    assert_false(shoal_run(half.database, "g.addV(); g.V(; g.addV()", NULL, NULL));
    assert_string_equal(shoal_error_kind(half.database), "syntax");
    assert_false(shoal_run(half.database, "g.V().addV()", note_row, &(RowLog){.stop_at = 2}));
    assert_non_null(strstr(shoal_error(half.database), "stopped by the reader"));
    assert_false(shoal_add_plugin(half.database, "none.so"));
    expect_rows(half, "g.V().count()", "0=4 ");
    close_half(half);

    shoal_database *database;
    assert_false(shoal_open(MPI_COMM_NULL, "", NULL, &database));
    assert_false(shoal_run(database, "g.V()", NULL, NULL));
    assert_non_null(strstr(shoal_error(database), "needs a path"));
    shoal_close(database);
}

static void double_degrees(const shoal_job *job, shoal_block *block) {
    (void)job;
    for (size_t vertex = 0; vertex < shoal_count(block); vertex++) {
        shoal_words(block, 0)[vertex].real = 2 * shoal_degrees(block)[vertex];
    }
}

static void a_program_needs_no_plugin(void **state) {
    (void)state;
    static const shoal_property PROPERTIES[] = {{"twice", SHOAL_REAL}, {NULL}};
    static const shoal_program PROGRAM = {"twice", .properties = PROPERTIES,
                                          .execute = double_degrees};
    Half half = open_half("own", (shoal_options){0});
    require(shoal_add_program(half.database, &PROGRAM));
    assert_false(shoal_add_program(half.database, &PROGRAM));
    expect_rows(half, "g.V().program('twice').values('twice').sum()", "0=4 ");
    close_half(half);
}

UNIT_MAIN(UNIT(rows_reach_the_first_rank_in_order), UNIT(spread_rows_are_each_read_once),
          UNIT(variables_are_copied_and_may_change),
          UNIT(an_error_reaches_all_ranks_and_changes_nothing), UNIT(a_program_needs_no_plugin))
