#include "loader/arrow/table.h"

#include "loader/arrow/arrays.h"
#include "loader/arrow/records.h"

enum {
    BATCH_ROWS = 1 << 16, /* The limits of a batch that is picked from a chunk. */
    BATCH_BYTES = 1 << 24,
};

/* The index of the column, or the number of columns if there is none. The search begins at
 * `guess`. */
static size_t find_column(const SchemaColumns *columns, const char *name, size_t guess) {
    for (size_t tried = 0; tried < columns->count; tried++) {
        size_t column = (guess + tried) % columns->count;
        if (strcmp(columns->items[column].name, name) == 0) {
            return column;
        }
    }
    return columns->count;
}

bool table_add_to_schema(Arena *arena, const ResultTable *table, TableSchema *schema) {
    SchemaColumns *columns = &schema->columns;
    for (size_t i = 0; i < table->columns.count; i++) {
        SchemaColumn added = {table->columns.items[i].name};
        size_t column = find_column(columns, added.name, i);
        TRY(column < columns->count ||
            (ALLOCATE_ZEROED(arena, added.type, 1) && VECTOR_PUSH(arena, columns, added)));
        TRY(inferred_merge(arena, columns->items[column].type, table->columns.items[i].type));
    }
    return true;
}

bool table_settle_schema(Arena *arena, TableSchema *schema) {
    VECTOR_EACH(column, &schema->columns) {
        TRY(schema_settle(arena, column->type, false));
    }
    return true;
}

/* A batch in the making. */
typedef struct BatchJob {
    const ResultTable *table;
    const Chunk *chunk;
    ArrowOwner *owner;
    Arena *scratch;
    size_t count;
    size_t *rows; /* The chunk's rows that were picked; NULL for each of them once. */
    Value keys;   /* Of a chunk of records. */
    Value *parts; /* Column after column, if the chunk had to be reshaped; see align_columns. */
} BatchJob;

bool table_batch_borrows_chunk(const Chunk *chunk) {
    return !chunk->bulks && chunk->size <= BATCH_BYTES;
}

static bool pick_rows(BatchJob *job, ChunkPosition *position) {
    const Chunk *chunk = job->chunk;
    if (table_batch_borrows_chunk(chunk)) {
        job->count = position->row = chunk->rows;
        return true;
    }
    size_t most = SMALLER(BATCH_ROWS, chunk->total);
    TRY(ALLOCATE(job->scratch, job->rows, most));
    for (uint64_t bytes = 0; position->row < chunk->rows;) {
        uint64_t size = chunk_row_size(chunk, position->row);
        if (position->repeats == chunk_bulk(chunk, position->row)) {
            *position = (ChunkPosition){position->row + 1};
        } else if (job->count == 0 || (job->count < most && bytes + size <= BATCH_BYTES)) {
            job->rows[job->count++] = position->row;
            position->repeats++;
            bytes += size;
        } else {
            break;
        }
    }
    return true;
}

static bool build_picked(const BatchJob *job, const InferredType *type, const Value *values,
                         struct ArrowArray *array) {
    Value *picked = NULL;
    TRY((values && !job->rows) || ALLOCATE_ZEROED(job->scratch, picked, job->count));
    for (size_t i = 0; values && job->rows && i < job->count; i++) {
        picked[i] = values[job->rows[i]];
    }
    return array_of_values(job->owner, job->scratch, type, picked ? picked : values, job->count,
                           array);
}

static bool build_from_chunk(const BatchJob *job, const InferredType *type, size_t column,
                             struct ArrowArray *array) {
    const ChunkColumn *stored = &job->chunk->columns[column];
    if (!job->rows && type->form == FORM_FLAT && type->flat == stored->type) {
        return array_of_buffers(job->owner, chunk_buffers(job->chunk, column), job->count,
                                stored->missing, array);
    }
    Value *values;
    return chunk_column(job->chunk, column, job->scratch, &values) &&
           build_picked(job, type, values, array);
}

/* `column` is the table's, or one past its last. */
static bool build_column(const BatchJob *job, const InferredType *type, size_t column,
                         struct ArrowArray *array) {
    const ResultTable *table = job->table;
    if (column == table->columns.count) {
        return build_picked(job, type, NULL, array);
    }
    if (job->parts) {
        return build_picked(job, type, job->parts + column * job->chunk->rows, array);
    }
    if (!table->split) {
        return build_from_chunk(job, type, column, array);
    }
    for (size_t i = 0; i < job->keys.length; i++) {
        if (record_same_key(job->keys.items[i], table->split->fields.items[column].key)) {
            return build_from_chunk(job, type, i, array);
        }
    }
    return build_picked(job, type, NULL, array);
}

/* A chunk may have taken apart values that its table leaves whole, or the reverse. */
static bool align_columns(BatchJob *job) {
    const ResultTable *table = job->table;
    const Chunk *chunk = job->chunk;
    Value *values;
    if (!table->split == !chunk->record_type) {
        return chunk_keys(chunk, job->scratch, &job->keys);
    }
    TRY(chunk_values(chunk, &table->names, job->scratch, &values));
    job->parts = values;
    return !table->split ||
           array_split_fields(job->scratch, table->split, values, chunk->rows, &job->parts);
}

bool table_read_batch(const ResultTable *table, const TableSchema *schema, const Chunk *chunk,
                      ChunkPosition *position, ArrowOwner *owner, struct ArrowArray *batch) {
    BatchJob job = {table, chunk, owner, arena_unshared(owner->arena)};
    TRY(job.scratch && pick_rows(&job, position) && align_columns(&job) &&
        owner_add_array(owner, job.count, 1, schema->columns.count, batch));
    for (size_t i = 0; i < schema->columns.count; i++) {
        const SchemaColumn *column = &schema->columns.items[i];
        TRY(build_column(&job, column->type, find_column(&table->columns, column->name, i),
                         batch->children[i]));
    }
    arena_close(job.scratch);
    return true;
}
