/* A result and its batches have memory apart from the statement's, which starved.c does not reach.
 * Here the system refuses one allocation after another. The linker wraps malloc and calloc. */
#include "shoal/embed.h"
#include "tests/unit.h"

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *wrap_malloc(size_t size) __asm__("__wrap_malloc");
void *wrap_calloc(size_t count, size_t size) __asm__("__wrap_calloc");

static int64_t countdown; /* The allocation that brings it to 0 fails. */

void *wrap_malloc(size_t size) {
    return --countdown ? real_malloc(size) : NULL;
}

void *wrap_calloc(size_t count, size_t size) {
    return --countdown ? real_calloc(count, size) : NULL;
}

static bool tells_of_memory(const char *message) {
    assert_non_null(strstr(message, "out of memory"));
    return false;
}

static bool read_stream(shoal_result *result, int64_t *rows) {
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    TRY(shoal_result_stream(result, &stream));
    int status = stream.get_schema(&stream, &schema);
    if (status == 0) {
        schema.release(&schema);
    }
    while (status == 0 && (status = stream.get_next(&stream, &batch)) == 0 && batch.release) {
        *rows += batch.length;
        batch.release(&batch);
    }
    bool read = status == 0 || tells_of_memory(stream.get_last_error(&stream));
    stream.release(&stream);
    return read;
}

static bool read_objects(shoal_result *result, int64_t *rows) {
    shoal_cursor *cursor;
    TRY(cursor = shoal_cursor_open(result));
    while (shoal_cursor_next(cursor)) {
        ++*rows;
    }
    bool read = !*shoal_cursor_error(cursor) || tells_of_memory(shoal_cursor_error(cursor));
    shoal_cursor_close(cursor);
    return read;
}

static void sweep(shoal_database *database, const char *script, int64_t expected) {
    int64_t refusals = 0;
    for (int64_t trial = 1; trial == 1 || countdown <= 0; trial++) {
        shoal_result *result;
        int64_t rows = 0;
        countdown = trial;
        bool read = shoal_query(database, script, SHOAL_ON_ALL_RANKS, &result)
                        ? read_stream(result, &rows) && read_objects(result, &rows)
                        : tells_of_memory(shoal_error(database));
        shoal_result_close(result);
        assert_true(read ? rows == expected : countdown <= 0);
        refusals += !read;
    }
    countdown = 0;
    assert_true(refusals > 20);
}

static void any_allocation_of_a_result_can_fail(void **state) {
    (void)state;
    shoal_database *database;
    require(shoal_open(MPI_COMM_NULL, "db", &(shoal_options){.threads = 1}, &database));
    sweep(database, "g.inject([a: 1, b: [[x: 1.5m]], c: [(1): 'x']], [a: 'y'])", 2 + 2);
    sweep(database, "g.inject([(1): 'a', (2): 'b', (3): 'c'])", 3 + 1);
    shoal_close(database);
}

UNIT_MAIN(UNIT(any_allocation_of_a_result_can_fail))
