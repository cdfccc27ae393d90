/* shoal_import. Its tables are the results of another database, so it needs no library of Arrow. */
#include "shoal/import.h"
#include "tests/unit.h"

#include <stdio.h>
#include <stdlib.h>

static const char RING[] = "g.inject(1..200).unfold().project('a', 'b', 'name').by().by(math('_ % "
                           "200 + 1')).by(asString())";

static shoal_database *open_database(const char *name) {
    MPI_Comm communicator = unit_context()->process->cluster ? MPI_COMM_WORLD : MPI_COMM_NULL;
    shoal_database *database;
    setenv("SHOAL_BATCH_ROWS", "16", true);
    setenv("SHOAL_PIECE_BYTES", "500", true);
    require(shoal_open(communicator, name, &(shoal_options){.threads = 2}, &database));
    return database;
}

static bool take_first(void *data, const shoal_row *row) {
    *(int64_t *)data = row->cells[0].integer;
    return true;
}

static void expect(shoal_database *database, const char *script, int64_t expected) {
    int64_t given = -1;
    require(shoal_run(database, script, take_first, &given));
    assert_int_equal(given, unit_context()->rank == 0 ? expected : -1);
}

static bool add_loaded(void *data, const shoal_row *row) {
    assert_string_equal(row->columns[3], "loaded");
    *(int64_t *)data += row->cells[3].integer;
    return true;
}

/* Returns how many records were loaded, or -1. */
static int64_t import_edges(shoal_database *database, const char *script,
                            shoal_placement placement) {
    shoal_database *source = open_database("source");
    shoal_result *result;
    struct ArrowArrayStream stream;
    int64_t loaded = 0;
    require(shoal_query(source, script, placement, &result) &&
            shoal_result_stream(result, &stream));
    shoal_table table = {"ring", shoal_result_rows(result) ? &stream : NULL};
    bool imported = shoal_import(database, (const char *[]){"--holds", "edges", "ring"}, 3, &table,
                                 1, add_loaded, &loaded);
    stream.release(&stream);
    shoal_result_close(result);
    shoal_close(source);
    return imported ? loaded : -1;
}

static void each_rank_loads_its_part(void **state) {
    (void)state;
    shoal_database *database = open_database("parts");
    int64_t ranks = unit_context()->ranks;
    assert_int_equal(import_edges(database, RING, SHOAL_ON_RANK_0), 200);
    expect(database, "g.V(200).out().id()", 1);
    assert_int_equal(import_edges(database, RING, SHOAL_ON_ALL_RANKS), 200 * ranks);
    expect(database, "g.V(7).outE().has('name', '7').inV().hasId(8).count()", 1 + ranks);
    shoal_close(database);
}

static void an_import_is_part_of_a_transaction(void **state) {
    (void)state;
    shoal_database *database = open_database("transaction");
    require(shoal_run(database, "g.tx().begin()", NULL, NULL));
    assert_int_equal(import_edges(database, RING, SHOAL_SPREAD), 200);
    expect(database, "g.E().count()", 200);

    assert_int_equal(
        import_edges(database, "g.inject(1, 2.5d).project('a', 'b').by().by()", SHOAL_ON_RANK_0),
        -1);
    assert_non_null(strstr(shoal_error(database), ":2: the column \"a\""));
    assert_int_equal(import_edges(database, RING, SHOAL_SPREAD), -1);
    assert_non_null(strstr(shoal_error(database), "g.tx().rollback()"));
    require(shoal_run(database, "g.tx().rollback()", NULL, NULL));
    expect(database, "g.E().count()", 0);
    shoal_close(database);
}

static void the_files_are_those_that_any_rank_names(void **state) {
    (void)state;
    const Context *context = unit_context();
    char own[32];
    snprintf(own, sizeof own, "part-%d.txt", context->rank);
    FILE *file = fopen(own, "w");
    require(file && fprintf(file, "%d 100\n", context->rank) > 0 && fclose(file) == 0);

    shoal_database *database = open_database("files");
    const char *words[] = {"--label", own, "part-0.txt", own};
    size_t count = context->rank ? 2 : 1;
    require(shoal_import(database, words + 2, count, NULL, 0, NULL, NULL));
    expect(database, "g.E().count()", context->ranks);
    assert_int_equal(shoal_import(database, words, 2 + count, NULL, 0, NULL, NULL),
                     context->ranks == 1);
    assert_true(context->ranks == 1 || strstr(shoal_error(database), "different flags"));
    shoal_close(database);
}

UNIT_MAIN(UNIT(each_rank_loads_its_part), UNIT(an_import_is_part_of_a_transaction),
          UNIT(the_files_are_those_that_any_rank_names))
