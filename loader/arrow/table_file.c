#include "loader/arrow/table_file.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "loader/arrow/files.h"

#include <sys/stat.h>

typedef struct FileJob {
    Context *context;
    TableFile file;
    const TableSchema *schema;
    const shoal_arrow_files *library;
    void *writer;
    shoal_problem problem;
    Arena *scratch;
} FileJob;

bool table_file_check(Context *context, const char *path) {
    struct stat status;
    return context->rank != 0 || stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           fail(context, ERROR_INVALID, "Parquet and Arrow need a regular file, which %s is not",
                path);
}

static bool fail_writing(const FileJob *job) {
    return fail(job->context, ERROR_IO, "cannot write %s: %s", job->file.name, job->problem.text);
}

static bool open_owner(const FileJob *job, ArrowOwner **owner) {
    return (*owner = owner_open()) || fail(job->context, ERROR_LIMIT, "out of memory");
}

static bool discard_owner(const FileJob *job, ArrowOwner *owner) {
    Error error = arena_context(owner->arena)->error;
    owner_discard(owner);
    return fail(job->context, error.kind, "%s", error.message);
}

static bool create_file(FileJob *job) {
    ArrowOwner *owner;
    struct ArrowSchema schema;
    TRY((job->library = arrow_files_get(job->context, job->file.name)) && open_owner(job, &owner));
    TRY(schema_export(owner, job->schema, &schema) || discard_owner(job, owner));
    job->writer = job->library->create(job->file.path, job->file.format, &schema, &job->problem);
    return job->writer || fail_writing(job);
}

/* The file of --output is written after the last statement, when only a signal can stop it. */
static bool may_go_on(const FileJob *job) {
    return cancellation_poll(job->context) && cancellation_process_goes_on(job->context);
}

/* The library may hold a batch for as long as it likes, so a batch that borrows the chunk gets a
 * copy of it. */
static bool append_chunk(FileJob *job, const ResultTable *table, const Chunk *chunk) {
    for (ChunkPosition position = {0}; position.row < chunk->rows;) {
        ArrowOwner *owner;
        struct ArrowArray batch;
        TRY(may_go_on(job) && open_owner(job, &owner));
        const Chunk *source = table_batch_borrows_chunk(chunk)
                                  ? (const Chunk *)arena_copy(owner->arena, chunk_bytes(chunk))
                                  : chunk;
        TRY((source && table_read_batch(table, job->schema, source, &position, owner, &batch)) ||
            discard_owner(job, owner));
        TRY(job->library->append(job->writer, &batch, &job->problem) || fail_writing(job));
    }
    return true;
}

static bool append_table(FileJob *job, const ResultTable *table) {
    Context *context = job->context;
    bool is_shared = job->file.is_shared;
    Reducer chunks = {REDUCE_MAX, .word = table->chunks.count};
    TRY(!is_shared || cluster_reduce(context, &chunks, 1));
    for (size_t i = 0; i < chunks.word; i++) {
        const Chunk *chunk = NULL;
        TRY(i >= table->chunks.count ||
            (chunk = chunk_store_get(table->store, table->chunks.items[i], job->scratch)));
        Text mine = chunk ? chunk_bytes(chunk) : text_of("");
        Text *all = &mine;
        TRY(!is_shared || cluster_gather(job->scratch, mine, &all));
        for (int rank = 0; job->writer && rank < (is_shared ? context->ranks : 1); rank++) {
            TRY(!all[rank].length || append_chunk(job, table, (const Chunk *)all[rank].data));
        }
        arena_clear(job->scratch);
    }
    return true;
}

bool table_file_write(Arena *arena, TableFile file, const TableSchema *schema,
                      const ResultTables *tables) {
    FileJob job = {arena_context(arena), file, schema, .scratch = arena_child(arena)};
    bool written = job.scratch && (!file.path || create_file(&job));
    for (size_t i = 0; written && i < tables->count; i++) {
        written = append_table(&job, tables->items[i]);
    }
    bool finished = !job.writer || job.library->finish(job.writer, &job.problem);
    arena_close(job.scratch);
    return written && (finished || fail_writing(&job));
}
