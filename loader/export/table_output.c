#include "loader/export/table_output.h"

#include "base/cluster.h"
#include "loader/arrow/collector.h"
#include "loader/arrow/files.h"
#include "loader/arrow/records.h"
#include "loader/arrow/table_file.h"

#include <fcntl.h>

struct TableOutput {
    Arena *arena;
    TableFile file;
    TableCollector *collector;
    TableSchema schema;
};

bool table_output_check(Context *context, const Writer *writer, const char *path) {
    if (!writer->writes_cells) {
        return true;
    }
    Text name = path_without_slashes(path);
    TRY(compressor_of(name) == COMPRESSOR_NONE ||
        fail(context, ERROR_SYNTAX, "the format %s cannot be written as %s; leave out that ending",
             writer->name, compressor_ending(compressor_of(name))));
    return context->rank != 0 || arrow_files_get(context, path);
}

static bool begin_table(TableOutput *table, ExportOutput *output, OutputFile file,
                        const Values *names) {
    Arena *arena = table->arena;
    OutputPlace place;
    ChunkStore *store;
    const char **columns;
    TRY(output_place(output, file, &place) && ALLOCATE(arena, columns, names->count));
    table->file = (TableFile){place.path, place.name, .is_shared = !place.is_part};
    arrow_format_of_name(place.path, &table->file.format);
    for (size_t i = 0; i < names->count; i++) {
        TRY(columns[i] = arena_copy(arena, value_text(names->items[i])));
    }
    return (store = chunk_store_open(arena, spill_allowance(arena_context(arena)), place.folder)) &&
           (table->collector = collector_open(arena, store, ROWS_WHERE_MADE)) &&
           table->collector->sink.begin(table->collector, columns, names->count);
}

TableOutput *table_output_begin(Arena *arena, ExportOutput *output, OutputFile file,
                                const Values *names, bool is_undirected) {
    TableOutput *table;
    if (!ALLOCATE(arena, table, 1)) {
        return NULL;
    }
    *table = (TableOutput){arena_child(arena), .schema.is_undirected = is_undirected};
    return table->arena && begin_table(table, output, file, names) ? table : NULL;
}

typedef struct AddedBuffers {
    WriteBuffer *const *buffers;
    size_t width;
} AddedBuffers;

static bool make_piece(const void *closure, size_t index, Arena *scratch, ResultPiece *piece) {
    const AddedBuffers *added = closure;
    const Values *cells = &added->buffers[index]->cells;
    return collector_transpose(scratch,
                               (ResultRows){cells->items, NULL, cells->count / added->width},
                               added->width, piece);
}

bool table_output_append(TableOutput *table, WriteBuffer *const *buffers, size_t count) {
    TableCollector *collector = table->collector;
    AddedBuffers added = {buffers, collector->table->names.count};
    return collector->sink.write_source(collector, (ResultSource){count, make_piece, &added});
}

/* Columns are exact (see schema_settle), with two exceptions. Integers of several widths become the
 * widest, as ids may. Big integers become decimals if the heading names their type. */
static bool settle_columns(TableOutput *table) {
    VECTOR_EACH(column, &table->schema.columns) {
        uint32_t types = column->type->types;
        bool has_heading = strchr(column->name, ':');
        bool is_loose =
            !(types & ~TYPES_OF_INTEGERS) || (has_heading && types == VALUE_BIT(VALUE_BIGINT));
        TRY(schema_settle(table->arena, column->type, !is_loose));
    }
    return true;
}

bool table_output_end(TableOutput *table) {
    Arena *arena = table->arena;
    Context *context = arena_context(arena);
    const ResultTable *rows;
    TRY(collector_finish(table->collector, &rows) &&
        table_add_to_schema(arena, rows, &table->schema) && settle_columns(table));
    Reducer any = {REDUCE_OR, .word = rows->rows};
    TRY(cluster_reduce(context, &any, 1));
    bool writes = table->file.is_shared || !any.word ? context->rank == 0 : rows->rows > 0;
    table->file.path = writes ? table->file.path : NULL;

    File *written;
    TRY(table_file_write(arena, table->file, &table->schema, &(ResultTables){&rows, 1}));
    TRY(!writes ||
        ((written = file_open(arena, table->file.path, O_WRONLY)) && file_sync(written)));
    arena_close(arena);
    return true;
}
