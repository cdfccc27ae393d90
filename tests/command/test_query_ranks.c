/* shoal_query, and its results as streams and as objects. It needs no library of Arrow. */
#include "shoal/embed.h"
#include "tests/unit.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    VERTICES = 300
};

static shoal_database *open_numbers(const char *name, shoal_options options) {
    MPI_Comm communicator = unit_context()->process->cluster ? MPI_COMM_WORLD : MPI_COMM_NULL;
    shoal_database *database;
    setenv("SHOAL_BATCH_ROWS", "16", true);
    unsetenv("SHOAL_CHUNK_BYTES");
    require(shoal_open(communicator, name, &options, &database) &&
            shoal_run(database,
                      "g.inject(0..299).unfold().as('n').addV().property('n', select('n'))", NULL,
                      NULL));
    return database;
}

static shoal_result *query(shoal_database *database, const char *script,
                           shoal_placement placement) {
    shoal_result *result;
    if (!shoal_query(database, script, placement, &result)) {
        fail_msg("%s", shoal_error(database));
    }
    return result;
}

/* How many rows there are. The first column must be ints that count up, if `is_ordered`. */
static int64_t read_numbers(shoal_result *result, bool is_ordered) {
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    int64_t rows = 0;
    require(shoal_result_stream(result, &stream) && stream.get_schema(&stream, &schema) == 0);
    assert_string_equal(schema.children[0]->format, "i");
    schema.release(&schema);
    while (stream.get_next(&stream, &batch) == 0 && batch.release) {
        const int32_t *numbers = batch.children[0]->buffers[1];
        for (int64_t i = 0; is_ordered && i < batch.length; i++) {
            assert_int_equal(numbers[i], rows + i);
        }
        rows += batch.length;
        batch.release(&batch);
    }
    assert_string_equal(stream.get_last_error(&stream), "");
    stream.release(&stream);
    assert_int_equal(shoal_result_rows(result), rows);
    return rows;
}

static void rows_lie_where_they_are_asked_for(void **state) {
    (void)state;
    static const char ORDERED[] = "g.V().count(); g.V().values('n').order()";
    shoal_database *database = open_numbers("placed", (shoal_options){.threads = 2});
    shoal_result *everywhere = query(database, ORDERED, SHOAL_ON_ALL_RANKS);
    shoal_result *first = query(database, ORDERED, SHOAL_ON_RANK_0);
    shoal_result *spread = query(database, "g.V().values('n')", SHOAL_SPREAD);
    shoal_result *degrees = query(database, "algo(degree)", SHOAL_SPREAD);
    Reducer listed = {REDUCE_SUM, .word = shoal_result_rows(degrees)};
    require(cluster_reduce(unit_context(), &listed, 1));
    assert_int_equal(listed.word, VERTICES);
    shoal_result_close(degrees);
    require(shoal_run(database, "g.V().drop()", NULL, NULL));
    shoal_close(database);

    for (int pass = 0; pass < 2; pass++) {
        Reducer rows = {REDUCE_SUM, .word = (uint64_t)read_numbers(spread, false)};
        require(cluster_reduce(unit_context(), &rows, 1));
        assert_int_equal(rows.word, VERTICES);
        assert_int_equal(read_numbers(everywhere, true), VERTICES);
        assert_int_equal(read_numbers(first, true), unit_context()->rank == 0 ? VERTICES : 0);
    }
    shoal_result_close(everywhere);
    shoal_result_close(first);
    shoal_result_close(spread);
}

static void a_column_outlives_its_batch_and_all_else(void **state) {
    (void)state;
    shoal_database *database = open_numbers("outlived", (shoal_options){0});
    shoal_result *result = query(database, "g.inject(5, 6)", SHOAL_ON_ALL_RANKS);
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    require(shoal_result_stream(result, &stream));
    shoal_result_close(result);
    shoal_close(database);
    require(stream.get_next(&stream, &batch) == 0);
    struct ArrowArray column = *batch.children[0];
    batch.children[0]->release = NULL;
    batch.release(&batch);
    stream.release(&stream);
    assert_int_equal(((const int32_t *)column.buffers[1])[0], 5);
    column.release(&column);
}

static void results_may_be_larger_than_memory(void **state) {
    (void)state;
    shoal_database *database =
        open_numbers("large", (shoal_options){.threads = 1, .memory = 32 << 20});
    shoal_result *results[5];
    static char text[30000];
    memset(text, 'x', sizeof text);
    require(shoal_bind(database, "text",
                       (shoal_value){SHOAL_TEXT, .text = text, .length = sizeof text}));
    for (size_t i = 0; i < LENGTH(results); i++) {
        results[i] = query(database,
                           "g.V().values('n').order().project('n', 'text').by().by(constant(text))",
                           SHOAL_ON_RANK_0);
    }
    for (size_t i = 0; i < LENGTH(results); i++) {
        assert_int_equal(read_numbers(results[i], true), unit_context()->rank == 0 ? VERTICES : 0);
        shoal_result_close(results[i]);
    }

    /* Rows that repeat are kept once, and the stream is abandoned. */
    shoal_result *repeated =
        query(database, "g.V().barrier().V().barrier().V().barrier().V().barrier().values('n')",
              SHOAL_ON_ALL_RANKS);
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    assert_int_equal(shoal_result_rows(repeated),
                     (uint64_t)VERTICES * VERTICES * VERTICES * VERTICES);
    require(shoal_result_stream(repeated, &stream) && stream.get_next(&stream, &batch) == 0);
    assert_in_range(batch.length, 1, 1 << 16);
    batch.release(&batch);
    stream.release(&stream);
    shoal_result_close(repeated);
    shoal_close(database);
}

static void spell(FILE *file, const shoal_object *object) {
    static const char *const NAMES[] = {"null",     "bool", "",    "real",    "datetime", "local",
                                        "date",     "",     "big", "decimal", "uuid",     "token",
                                        "graphson", "list", "set", "map",     "entry",    "path",
                                        "v",        "e",    "vp",  "p",       "graph"};
    fputs(NAMES[object->type], file);
    if (object->type >= SHOAL_OBJECT_LIST) {
        for (size_t i = 0; i < object->length; i++) {
            fputc(i ? ' ' : '(', file);
            spell(file, &object->items[i]);
        }
        fputs(object->length ? ")" : "", file);
    } else if (object->type >= SHOAL_OBJECT_TEXT) {
        fprintf(file, "'%.*s'", (int)object->length, object->text);
    } else if (object->type >= SHOAL_OBJECT_DATETIME) {
        fprintf(file, "%ld.%zu%+d", object->integer, object->nanoseconds, object->offset);
    } else if (object->type != SHOAL_OBJECT_NULL) {
        fprintf(file, "%g",
                object->type == SHOAL_OBJECT_REAL ? object->real : (double)object->integer);
    }
}

static void expect_objects(shoal_database *database, const char *script, const char *expected) {
    char text[1024] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    shoal_result *result = query(database, script, SHOAL_ON_ALL_RANKS);
    shoal_cursor *cursor = shoal_cursor_open(result);
    shoal_result_close(result);
    require(file && cursor);
    for (const shoal_object *object; (object = shoal_cursor_next(cursor));) {
        spell(file, object);
        fputc(';', file);
    }
    fclose(file);
    assert_null(shoal_cursor_next(cursor));
    assert_string_equal(shoal_cursor_error(cursor), "");
    assert_string_equal(text, expected);
    shoal_cursor_close(cursor);
}

static void objects_are_what_the_statement_gave(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"g.V().drop()", ""},
        {"g.addV('a').property(id, 1).property('k', 'x', 'm', 2).as('a').addV('b').property(id, "
         "'z')"
         ".addE('r').from('a').property(id, 7).property('w', 0.5d)",
         "e(7 'r' v(1 'a') v('z' 'b'));"},
        {"g.inject(1, 'a', null, 2.5d, true, 3n, 1.50m)",
         "1;'a';null;real2.5;bool1;big'3';decimal'1.50';"},
        {"g.inject(datetime('1970-01-01T01:00:01.000000002+01:00'), "
         "datetime('1969-12-31T23:59:59.5Z'))",
         "datetime1.2+60;datetime-1.500000000+0;"},
        {"g.inject([a: 1, b: null], [a: 2], [b: 3])", "map('a' 1 'b' null);map('a' 2);map('b' 3);"},
        {"g.inject([a: 1, b: 2], [b: 3, a: 4], [:])", "map('a' 1 'b' 2);map('b' 3 'a' 4);map;"},
        {"g.V().order().by(label)", "v(1 'a');v('z' 'b');"},
        {"g.V(1).elementMap()", "map(token'T.id' 1 token'T.label' 'a' 'k' 'x');"},
        {"g.V(1).as('s').out().path()", "path(v(1 'a') set('s') v('z' 'b') set);"},
        {"g.E().properties()", "p('w' real0.5);"},
        {"g.V(1).properties().valueMap()", "map('m' 2);"},
        {"g.inject(5, 5).groupCount()", "map(5 2);"},
        {"g.inject([(5): 2])", "map(5 2);"},
        {"g.inject(5, 5).groupCount().unfold()", "entry(5 2);"},
        {"g.V().has('none').groupCount()", "map;"},
        {"g.inject(5, 5).barrier()", "5;5;"},
        {"g.inject(5, 5).aggregate('x').cap('x')", "list(5 5);"},
        {"algo(degree).params({limit: 1})", "map('_id' 1 'degree_centrality' 1);"},
        {"g.V(); x = 1;[]", ""},
        {"", ""},
    };
    shoal_database *database = open_numbers("objects", (shoal_options){0});
    for (size_t i = 0; i < LENGTH(CASES); i++) {
        expect_objects(database, CASES[i][0], CASES[i][1]);
    }

    shoal_object items[] = {{SHOAL_OBJECT_DATE, .integer = 86400},
                            {SHOAL_OBJECT_DECIMAL, .length = 3, .text = "1.5"},
                            {SHOAL_OBJECT_DATE, .integer = 86400}};
    require(shoal_bind_object(database, "x",
                              (shoal_object){SHOAL_OBJECT_MAP, .length = 2, .items = items}));
    assert_false(shoal_bind_object(database, "x",
                                   (shoal_object){SHOAL_OBJECT_SET, .length = 3, .items = items}));
    assert_false(shoal_bind_object(database, "x",
                                   (shoal_object){SHOAL_OBJECT_UUID, .length = 1, .text = "a"}));
    expect_objects(database, "g.inject(x)", "map(date86400.0+0 decimal'1.5');");

    shoal_result *result;
    assert_false(shoal_query(database, "g.V(); g.V().fail('late')", SHOAL_ON_ALL_RANKS, &result));
    assert_null(result);
    assert_non_null(strstr(shoal_error(database), "late"));
    expect_objects(database, "g.V().count()", "2;");
    shoal_close(database);
}

UNIT_MAIN(UNIT(rows_lie_where_they_are_asked_for), UNIT(a_column_outlives_its_batch_and_all_else),
          UNIT(results_may_be_larger_than_memory), UNIT(objects_are_what_the_statement_gave))
