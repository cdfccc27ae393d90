/* shoal_run: the rows of a script go to a function. */
#include "base/cancellation.h"
#include "base/cluster.h"
#include "command/embed/session.h"
#include "programs/plugin/values.h"

typedef struct RowRun {
    shoal_database *database;
    shoal_reader *reader;
    void *data;
    shoal_row row;
} RowRun;

static bool begin_rows(void *closure, const char *const *columns, size_t count) {
    RowRun *run = closure;
    const char **names = NULL;
    TRY(count == 0 || ALLOCATE(run->database->statement, names, count));
    for (size_t i = 0; i < count; i++) {
        TRY(names[i] = arena_copy(run->database->statement, text_of(columns[i])));
    }
    run->row.columns = names;
    run->row.count = LARGER(count, 1);
    return true;
}

static bool read_row(RowRun *run, Arena *arena, const Value *cells, uint64_t bulk) {
    shoal_value *exported;
    TRY(run->row.cells = ALLOCATE(arena, exported, run->row.count));
    for (size_t i = 0; i < run->row.count; i++) {
        TRY(value_export(arena, cells[i], &exported[i]));
    }
    for (uint64_t i = 0; run->reader && i < bulk; i++) {
        TRY(run->reader(run->data, &run->row) ||
            fail(run->database->context, ERROR_STOPPED, "stopped by the reader of its rows"));
        TRY(cancellation_poll(run->database->context));
    }
    return true;
}

static bool read_packed(RowRun *run, Cursor cursor) {
    while (cursor.rest.length) {
        uint64_t bulk;
        Value *cells;
        TRY(cursor_varint(&cursor, &bulk) && ALLOCATE(cursor.arena, cells, run->row.count));
        for (size_t i = 0; i < run->row.count; i++) {
            TRY(value_decode(&cursor, &cells[i]));
        }
        TRY(read_row(run, cursor.arena, cells, bulk));
    }
    return true;
}

static bool write_rows(void *closure, ResultRows rows) {
    RowRun *run = closure;
    bool stay = run->database->spreads_rows || run->database->context->rank == 0;
    Buffer packed = {arena_child(run->database->statement)};
    TRY(packed.arena);
    for (size_t row = 0; row < rows.count; row++) {
        const Value *cells = rows.cells + row * run->row.count;
        uint64_t bulk = rows.bulks ? rows.bulks[row] : 1;
        TRY(stay ? read_row(run, packed.arena, cells, bulk) : buffer_add_varint(&packed, bulk));
        for (size_t i = 0; !stay && i < run->row.count; i++) {
            TRY(value_encode(&packed, cells[i]));
        }
    }
    Text *all;
    TRY(cluster_gather(packed.arena, buffer_text(&packed), &all));
    for (int rank = 0; run->database->context->rank == 0 && rank < run->database->context->ranks;
         rank++) {
        TRY(read_packed(run, (Cursor){packed.arena, all[rank]}));
    }
    arena_close(packed.arena);
    return true;
}

static bool count_statement(void *closure) {
    ((RowRun *)closure)->row.statement++;
    return true;
}

bool shoal_run(shoal_database *database, const char *script, shoal_reader *reader, void *data) {
    TRY(embed_is_open(database));
    RowRun run = {database, reader, data};
    ResultSink sink = {begin_rows, write_rows, &run};
    ScriptTarget target = {&sink, NULL, count_statement, &run};
    Arena *arena = arena_child(database->arena);
    bool succeeded =
        embed_conclude(database, arena && embed_run_script(database, arena, script, target));
    arena_close(arena);
    return succeeded;
}
