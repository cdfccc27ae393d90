/* shoal/result.h: the lifetime of a result, and its Arrow streams. */
#include "command/embed/result.h"

#include <errno.h>
#include <stdlib.h>

enum {
    POOL_SHARE = 8 /* All results together keep at most one part in this many of a rank's memory. */
};

static void *allocate_outside(Context *context, size_t size) {
    void *memory = calloc(1, size);
    if (!memory) {
        fail(context, ERROR_LIMIT, "out of memory");
    }
    return memory;
}

ResultPool *result_pool_open(Context *context) {
    ResultPool *pool = allocate_outside(context, sizeof *pool);
    if (pool) {
        process_init(&pool->process);
        pool->holders = 1;
    }
    return pool;
}

void result_pool_release(ResultPool *pool) {
    if (pool && atomic_fetch_sub(&pool->holders, 1) == 1) {
        free(pool);
    }
}

shoal_result *result_open(ResultPool *pool, Context *context) {
    static const ResultTable NO_TABLE = {0};
    shoal_result *result = allocate_outside(context, sizeof *result);
    if (!result) {
        return NULL;
    }
    context_recover(&pool->process.context);
    pool->holders++;
    *result = (shoal_result){pool, arena_open(&pool->process.context), 1, .table = &NO_TABLE};
    if (!result->arena ||
        !(result->store = chunk_store_open(result->arena, context->chunk_sizes.spill_bytes,
                                           context->process->spill_folder))) {
        fail(context, ERROR_LIMIT, "out of memory");
        shoal_result_close(result);
        return NULL;
    }
    result->store->spill->threshold = context->budget.limit / POOL_SHARE;
    return result;
}

bool result_fill(shoal_result *result, Context *context, const ResultTable *table) {
    result->table = table;
    return (table_add_to_schema(result->arena, table, &result->schema) &&
            table_settle_schema(result->arena, &result->schema)) ||
           copy_arena_error(context, result->arena);
}

uint64_t shoal_result_rows(const shoal_result *result) {
    return result->table->rows;
}

void shoal_result_close(shoal_result *result) {
    if (result && atomic_fetch_sub(&result->holders, 1) == 1) {
        arena_close(result->arena);
        result_pool_release(result->pool);
        free(result);
    }
}

typedef struct ResultStream {
    shoal_result *result;
    size_t chunk;
    ChunkPosition position;
    Error error;
} ResultStream;

/* Records the error, and returns the errno that Arrow expects. `owner` is NULL if there was no
 * memory for one. */
static int fail_stream(ResultStream *stream, ArrowOwner *owner) {
    stream->error = owner ? arena_context(owner->arena)->error
                          : (Error){ERROR_LIMIT, .message = "out of memory"};
    owner_discard(owner);
    return stream->error.kind == ERROR_IO ? EIO : ENOMEM;
}

static int get_schema(struct ArrowArrayStream *exported, struct ArrowSchema *schema) {
    ResultStream *stream = exported->private_data;
    ArrowOwner *owner = owner_open();
    if (!owner || !schema_export(owner, &stream->result->schema, schema)) {
        schema->release = NULL;
        return fail_stream(stream, owner);
    }
    return 0;
}

static void release_result(void *result) {
    shoal_result_close(result);
}

static int get_next(struct ArrowArrayStream *exported, struct ArrowArray *batch) {
    ResultStream *stream = exported->private_data;
    shoal_result *result = stream->result;
    const ResultTable *table = result->table;
    batch->release = NULL;
    if (stream->chunk == table->chunks.count) {
        return 0;
    }
    StoredChunk stored = table->chunks.items[stream->chunk];
    ChunkPosition position = stream->position;
    ArrowOwner *owner = owner_open();
    const Chunk *chunk = owner ? chunk_store_get(table->store, stored, owner->arena) : NULL;
    if (!chunk || !table_read_batch(table, &result->schema, chunk, &position, owner, batch)) {
        batch->release = NULL;
        return fail_stream(stream, owner);
    }
    if (stored.kept) {
        result->holders++;
        owner->after = release_result;
        owner->closure = result;
    }
    stream->chunk += position.row == chunk->rows;
    stream->position = position.row == chunk->rows ? (ChunkPosition){0} : position;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *exported) {
    return ((const ResultStream *)exported->private_data)->error.message;
}

static void release_stream(struct ArrowArrayStream *exported) {
    ResultStream *stream = exported->private_data;
    shoal_result_close(stream->result);
    free(stream);
    exported->release = NULL;
}

bool shoal_result_stream(shoal_result *result, struct ArrowArrayStream *exported) {
    ResultStream *stream;
    TRY(stream = calloc(1, sizeof *stream));
    stream->result = result;
    result->holders++;
    *exported =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, stream};
    return true;
}
