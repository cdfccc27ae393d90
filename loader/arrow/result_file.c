#include "loader/arrow/result_file.h"

#include "base/atomic_file.h"
#include "base/cluster.h"
#include "loader/arrow/collector.h"
#include "loader/arrow/table_file.h"

struct ResultFile {
    Arena *arena;
    AtomicFile *atomic_file;
    TableFile file;
    TableCollector *collector;
    ResultTables tables;
    bool is_written;
};

static bool open_file(ResultFile *file) {
    Arena *arena = file->arena;
    Context *context = arena_context(arena);
    ChunkStore *store;
    TRY(table_file_check(context, file->file.name) &&
        (file->atomic_file = atomic_file_open(arena, file->file.name)));
    file->file.path = context->rank == 0 ? atomic_file_hidden_path(file->atomic_file) : NULL;
    return (store = chunk_store_open(arena, spill_allowance(context), NULL)) &&
           (file->collector = collector_open(arena, store, ROWS_ON_RANK_0));
}

ResultFile *result_file_open(Arena *arena, const char *path, shoal_arrow_format format) {
    ResultFile *file;
    if (!ALLOCATE(arena, file, 1)) {
        return NULL;
    }
    *file = (ResultFile){arena, .file = {.name = path, .format = format}};
    return open_file(file) ? file : NULL;
}

const ResultSink *result_file_sink(const ResultFile *file) {
    return &file->collector->sink;
}

/* A traversal that gave nothing has no column to add to those of others. */
bool result_file_end_statement(ResultFile *file) {
    const ResultTable *table;
    TRY(collector_finish(file->collector, &table));
    bool has_columns = table && (table->names.count || table->split || table->rows);
    return !has_columns || VECTOR_PUSH(file->arena, &file->tables, table);
}

/* Readers refuse a file without columns. */
static bool write_tables(ResultFile *file) {
    Arena *arena = file->arena;
    TableSchema schema = {0};
    InferredType nothing = {0};
    VECTOR_EACH(table, &file->tables) {
        TRY(table_add_to_schema(arena, *table, &schema));
    }
    TRY(schema.columns.count ||
        VECTOR_PUSH(arena, &schema.columns, (SchemaColumn){"value", &nothing}));
    return table_settle_schema(arena, &schema) &&
           table_file_write(arena, file->file, &schema, &file->tables);
}

bool result_file_write(ResultFile *file) {
    Context *context = arena_context(file->arena);
    Phase phase = meter_enter(context, PHASE_WRITE);
    TRY((context->rank != 0 || write_tables(file)) && cluster_agree(context));
    meter_enter(context, phase);
    file->is_written = true;
    return true;
}

bool result_file_publish(ResultFile *file) {
    return (file->is_written || result_file_write(file)) && atomic_file_publish(file->atomic_file);
}
