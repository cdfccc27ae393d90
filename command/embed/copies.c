#include "command/embed/copies.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/compare.h"
#include "base/threads.h"
#include "loader/arrow/read_value.h"

typedef struct HeldTable {
    struct ArrowArrayStream stream;
    struct ArrowArrayStream *source;
    Arena *arena;
    VECTOR(struct ArrowArray) batches;
    size_t next;
    uint64_t rows;
    int status;        /* What the source's last get_next returned. */
    const char *cause; /* A copy of the source's error message, which the source may forget. */

    /* Used while the table is hashed. */
    ArrowField *fields;
    const struct ArrowArray *batch;
    _Atomic uint64_t hash;
} HeldTable;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    const HeldTable *table = stream->private_data;
    return table->source->get_schema(table->source, schema);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch) {
    HeldTable *table = stream->private_data;
    batch->release = NULL;
    if (table->next == table->batches.count) {
        return table->status;
    }
    *batch = table->batches.items[table->next];
    table->batches.items[table->next++].release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const HeldTable *table = stream->private_data;
    return table->cause ? table->cause : table->source->get_last_error(table->source);
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static void release_batches(void *data) {
    const HeldTable *table = data;
    VECTOR_EACH(batch, &table->batches) {
        if (batch->release) {
            batch->release(batch);
        }
    }
}

static bool hold_batches(HeldTable *table) {
    TRY(arena_defer(table->arena, release_batches, table));
    while (table->source) {
        TRY(cancellation_poll(arena_context(table->arena)) &&
            VECTOR_RESERVE(table->arena, &table->batches, 1));
        struct ArrowArray *batch = &table->batches.items[table->batches.count];
        if ((table->status = table->source->get_next(table->source, batch)) || !batch->release) {
            break;
        }
        table->batches.count++;
        table->rows += (uint64_t)batch->length;
    }
    const char *cause = table->status ? get_last_error(&table->stream) : NULL;
    return !cause || (table->cause = arena_copy(table->arena, text_of(cause)));
}

/* A column that cannot be read counts as null. The import refuses it, or is told to ignore it. */
static bool parse_fields(HeldTable *table) {
    struct ArrowSchema schema;
    if (get_schema(&table->stream, &schema) != 0) {
        return true;
    }
    bool parsed = ALLOCATE(table->arena, table->fields, (size_t)schema.n_children);
    for (int64_t i = 0; parsed && i < schema.n_children; i++) {
        const char *problem;
        parsed =
            arrow_field_parse(table->arena, schema.children[i], true, &table->fields[i], &problem);
        if (parsed && problem) {
            table->fields[i] = (ArrowField){.layout = LAYOUT_NULL};
        }
    }
    schema.release(&schema);
    return parsed;
}

/* The rows' hashes are summed, so that their order does not matter. */
static bool hash_rows(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    HeldTable *table = job;
    const struct ArrowArray *batch = table->batch;
    ArrowDecoder decoder = {arena_unshared(table->arena)};
    TRY(decoder.arena);
    uint64_t sum = 0;
    for (size_t row = begin; row < end; row++) {
        uint64_t hash = 0;
        for (int64_t i = 0; i < batch->n_children; i++) {
            Value value;
            TRY(arrow_value(&decoder, &table->fields[i], batch->children[i],
                            batch->offset + (int64_t)row, &value));
            hash = hash_combine(hash, value_hash(value));
        }
        sum += hash;
    }
    table->hash += sum;
    arena_close(decoder.arena);
    return true;
}

static bool hash_batches(HeldTable *table) {
    Context *context = arena_context(table->arena);
    TRY(parse_fields(table));
    for (size_t i = 0; table->fields && i < table->batches.count; i++) {
        table->batch = &table->batches.items[i];
        TRY(threads_run_ranges(context, (size_t)table->batch->length,
                               context->chunk_sizes.batch_rows, hash_rows, table));
    }
    return true;
}

static bool is_same_everywhere(Context *context, uint64_t word, bool *is_same) {
    Reducer extremes[] = {{REDUCE_MIN, .word = word}, {REDUCE_MAX, .word = word}};
    TRY(cluster_reduce(context, extremes, LENGTH(extremes)));
    *is_same = word && extremes[0].word == extremes[1].word;
    return true;
}

static bool drop_copies(Arena *arena, shoal_table *given) {
    Context *context = arena_context(arena);
    HeldTable *table;
    TRY(ALLOCATE(arena, table, 1));
    *table = (HeldTable){{get_schema, get_next, get_last_error, release_stream, table},
                         given->stream,
                         arena,
                         .hash = hash_text(text_of(given->name))};
    given->stream = given->stream ? &table->stream : NULL;

    bool is_copy;
    TRY(hold_batches(table) &&
        is_same_everywhere(context, table->status ? 0 : table->rows, &is_copy));
    TRY(!is_copy || (hash_batches(table) && is_same_everywhere(context, table->hash, &is_copy)));
    if (is_copy) {
        notify(context, "every rank has the same rows in %s, so they are loaded once", given->name);
        table->next = context->rank == 0 ? 0 : table->batches.count;
    }
    return true;
}

bool tables_drop_copies(Arena *arena, shoal_table *tables, size_t count) {
    Context *context = arena_context(arena);
    Reducer fewest = {REDUCE_MIN, .word = 0};
    for (size_t i = 0; i < count; i++) {
        fewest.word += tables[i].may_be_copy;
    }
    TRY(cluster_reduce(context, &fewest, 1));
    for (shoal_table *table = tables; context->ranks > 1 && fewest.word; table++) {
        TRY(!table->may_be_copy || drop_copies(arena, table));
        fewest.word -= table->may_be_copy;
    }
    return true;
}
