/* Results are the same text on any number of ranks, on stdout and in a file. */
#include "base/file.h"
#include "loader/results/layout.h"
#include "tests/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define MAP(...) value_of_items(VALUE_MAP, (Value[]){__VA_ARGS__}, LENGTH(((Value[]){__VA_ARGS__})))
#define S value_of_string
#define L value_of_long

static Arena *arena; /* That of the test in hand. */

/* What a run prints: the statements that `script` writes. */
typedef void Script(Results *results);

static const char *printed_to(ResultOptions options, Script *script) {
    int terminal = dup(STDOUT_FILENO);
    fflush(stdout);
    if (!options.path && unit_context()->rank == 0) {
        File *file = file_open(arena, "out", O_WRONLY | O_CREAT | O_TRUNC);
        assert_true(file && dup2(file->descriptor, STDOUT_FILENO) >= 0);
    }
    unit_context()->threads = 2;
    Results *results = results_open(arena, options);
    script(results);
    dup2(terminal, STDOUT_FILENO);
    close(terminal);

    Text text = {0};
    assert_true(results_publish(results) && cluster_agree(unit_context()));
    assert_true(file_read_whole(arena, "out", &text) && cluster_agree(unit_context()));
    return arena_copy(arena, text);
}

static void expect(ResultFormat format, Script *script, const char *expected) {
    assert_string_equal(printed_to((ResultOptions){format}, script), expected);
    assert_string_equal(printed_to((ResultOptions){format, "out"}, script), expected);
}

/* Deals the rows out in order, and leaves rank 0 without any where there are few. */
static void write_shared(Results *results, ResultRows rows, size_t stride) {
    size_t begin = rows.count * (size_t)unit_context()->rank / (size_t)unit_context()->ranks;
    size_t end = rows.count * (size_t)(unit_context()->rank + 1) / (size_t)unit_context()->ranks;
    assert_true(
        results_write(results, (ResultRows){rows.cells + begin * stride,
                                            rows.bulks ? rows.bulks + begin : NULL, end - begin}));
}

static void write_plain(Results *results, ResultRows rows) {
    assert_true(results_begin(results, NULL, 0));
    write_shared(results, rows, 1);
    assert_true(results_end(results));
}

static void named_columns(Results *results) {
    Value cells[] = {S("日本"), value_of_double(10), S("=a,b"), ABSENT_VALUE};
    assert_true(results_begin(results, (const char *[]){"_id", "rank"}, 2));
    write_shared(results, (ResultRows){cells, NULL, 1}, 2);
    write_shared(results, (ResultRows){cells + 2, NULL, 1}, 2);
    assert_true(results_end(results));
}

static void named_columns_print_in_every_format(void **state) {
    arena = *state;
    expect(RESULTS_TABLE, named_columns, "_id   rank\n----  ----\n日本    10\n=a,b\n");
    expect(RESULTS_CSV, named_columns, "_id,rank\n日本,10\n\"'=a,b\",\n");
    expect(RESULTS_JSONL, named_columns,
           "{\"_id\":\"日本\",\"rank\":10}\n{\"_id\":\"=a,b\",\"rank\":null}\n");
    expect(RESULTS_GRAPHSON, named_columns,
           "{\"result\":[{\"@type\":\"g:Map\",\"@value\":[\"_id\",\"日本\",\"rank\","
           "{\"@type\":\"g:Double\",\"@value\":10.0}]},"
           "{\"@type\":\"g:Map\",\"@value\":[\"_id\",\"=a,b\",\"rank\",null]}]}\n");
    assert_string_equal(printed_to((ResultOptions){RESULTS_CSV, .verbatim = true}, named_columns),
                        "_id,rank\n日本,10\n\"=a,b\",\n");
}

static void records_then_counts(Results *results) {
    Value records[] = {MAP(S("name"), S("Al"), S("age"), L(9)),
                       MAP(S("lang"), S("C"), S("name"), S("lop"))};
    Value counts[] = {MAP(S("a"), L(1)), MAP(S("b"), L(2))};
    write_plain(results, (ResultRows){records, NULL, 2});
    write_plain(results, (ResultRows){counts, NULL, 2});
}

static void maps_become_columns_if_they_share_a_key(void **state) {
    arena = *state;
    expect(RESULTS_CSV, records_then_counts, "name,age,lang\nAl,9,\nlop,,C\n{a=1}\n{b=2}\n");
    expect(RESULTS_TABLE, records_then_counts,
           "name  age  lang\n----  ---  ----\nAl      9\nlop        C\n{a=1}\n{b=2}\n");
}

static void late_key(Results *results) {
    Value rows[] = {MAP(S("a"), L(1)), MAP(S("a"), L(2), S("b"), L(3))};
    write_plain(results, (ResultRows){rows, (uint64_t[]){LAYOUT_SAMPLE_ROWS + 1, 1}, 2});
}

static void a_key_that_comes_after_the_header_is_not_lost(void **state) {
    arena = *state;
    Buffer expected = {arena};
    for (int line = 0; line <= LAYOUT_SAMPLE_ROWS + 1; line++) {
        assert_true(buffer_add_string(&expected, line ? "1\n" : "a\n"));
    }
    assert_true(buffer_format(&expected, "2,\"{a=2, b=3}\"\n"));
    expect(RESULTS_CSV, late_key, expected.items);
}

enum {
    MANY = 3000,
    HUGE_BULK = 300000
};

static uint64_t bulk_at(size_t row) {
    return row % 1000 == 700 ? HUGE_BULK : row % 3;
}

static void many_rows(Results *results) {
    static Value cells[MANY];
    static uint64_t bulks[MANY];
    for (size_t row = 0; row < MANY; row++) {
        cells[row] = L((int64_t)row);
        bulks[row] = bulk_at(row);
    }
    write_plain(results, (ResultRows){cells, bulks, MANY});
    write_plain(results, (ResultRows){cells, NULL, MANY});
}

static void bulks_expand_in_order_across_rounds(void **state) {
    arena = *state;
    Buffer expected = {arena};
    for (size_t row = 0; row < 2 * (size_t)MANY; row++) {
        char line[8];
        snprintf(line, sizeof line, "%zu\n", row % MANY);
        for (uint64_t left = row < MANY ? bulk_at(row) : 1; left; left--) {
            assert_true(buffer_add_string(&expected, line));
        }
    }
    assert_true(buffer_add_byte(&expected, '\0'));
    size_t chunk_bytes = unit_context()->chunk_sizes.chunk_bytes;
    unit_context()->chunk_sizes.chunk_bytes = 1 << 16;
    expect(RESULTS_CSV, many_rows, expected.items);
    unit_context()->chunk_sizes.chunk_bytes = chunk_bytes;
}

static void end_with_error(Results *results) {
    if (unit_context()->rank == unit_context()->ranks - 1) {
        context_record_error(unit_context(), ERROR_INVALID, 0, "no \"x\"");
    }
    assert_false(cluster_agree(unit_context()));
    assert_false(results_end(results));
    context_recover(unit_context());
}

static void failing_statements(Results *results) {
    assert_true(results_end(results));
    end_with_error(results);
    assert_true(results_begin(results, NULL, 0));
    write_shared(results, (ResultRows){(Value[]){S("a")}, (uint64_t[]){2}, 1}, 1);
    end_with_error(results);
}

static void an_error_follows_the_rows_that_were_written(void **state) {
    arena = *state;
    expect(RESULTS_GRAPHSON, failing_statements,
           "{\"result\":[]}\n"
           "{\"error\":{\"kind\":\"invalid\",\"message\":\"no \\\"x\\\"\"}}\n"
           "{\"result\":[\"a\",\"a\"],"
           "\"error\":{\"kind\":\"invalid\",\"message\":\"no \\\"x\\\"\"}}\n");
    expect(RESULTS_TABLE, failing_statements, "a\na\n");
}

UNIT_MAIN(UNIT(named_columns_print_in_every_format), UNIT(maps_become_columns_if_they_share_a_key),
          UNIT(a_key_that_comes_after_the_header_is_not_lost),
          UNIT(bulks_expand_in_order_across_rounds),
          UNIT(an_error_follows_the_rows_that_were_written))
