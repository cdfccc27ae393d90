/* Arrow tables, whose groups of rows are shared among the ranks. A thread takes a group, and then
 * one slice of its batches after another. When no group is left to begin, threads share those that
 * are open, so that a table of one group keeps them all busy. */
#include "loader/input/open_file.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/progress.h"
#include "base/threads.h"
#include "loader/arrow/import_rows.h"
#include "loader/arrow/read_value.h"
#include "loader/formats/csv/table.h"

enum {
    SLICES_PER_PIECE =
        4, /* So that a slice stays in the cache until its rows are in their shards. */
    /* The size of a row is estimated from this many at the start of a slice. */
    MEASURED_ROWS = 256,
};

/* A batch that threads take slices of. It is released when its group and all those threads are
 * done. */
typedef struct SharedBatch {
    struct ArrowArray array;
    Origin first;
    int64_t taken; /* Of its rows. */
    size_t users;
} SharedBatch;

/* A group of rows that this rank reads. All but the first two fields are under the lock. */
typedef struct LocalGroup {
    const OpenFile *file;
    size_t number;
    pthread_mutex_t lock;
    ArrowGroup *group;
    SharedBatch *batch;
    size_t busy; /* The threads that are reading a slice of it. */
    atomic_bool has_ended;
} LocalGroup;

typedef struct GroupScheduler {
    FileGroup *files;
    VECTOR(LocalGroup) groups;
    atomic_size_t begun;
    LocalGroup **current;   /* By thread. */
    atomic_llong allowance; /* Slices until the next exchange. */
} GroupScheduler;

static void release_batch(SharedBatch *batch) {
    if (batch && --batch->users == 0 && batch->array.release) {
        batch->array.release(&batch->array);
    }
}

/* Makes sure that the group has a batch with rows left to take, or else ends the group. */
static bool advance(LocalGroup *local) {
    if (local->has_ended || (local->batch && local->batch->taken < local->batch->array.length)) {
        return true;
    }
    const ArrowTable *table = local->file->table;
    release_batch(local->batch);
    local->batch = NULL;
    SharedBatch *batch;
    TRY((local->group || (local->group = arrow_group_open(table, local->number))) &&
        ALLOCATE(local->group->arena, batch, 1));
    *batch =
        (SharedBatch){.first = origin_of(table->source->number, local->group->row), .users = 1};
    local->batch = batch;
    TRY(arrow_group_next(local->group, &batch->array));
    local->has_ended = !batch->array.release;
    return true;
}

static size_t slice_rows(const LocalGroup *local) {
    const struct ArrowArray *array = &local->batch->array;
    const ArrowTable *table = local->file->table;
    int64_t rest = array->length - local->batch->taken;
    int64_t measured = SMALLER(rest, MEASURED_ROWS);
    size_t bytes = 0;
    for (size_t i = 0; i < table->columns; i++) {
        bytes += arrow_size(&local->group->fields[i], array->children[i],
                            array->offset + local->batch->taken, measured);
    }
    size_t room = arena_context(table->arena)->chunk_sizes.piece_bytes / SLICES_PER_PIECE;
    return SMALLER((size_t)rest, 1 + room / (1 + bytes / (size_t)measured));
}

/* The last thread to leave a group that has ended frees it. */
static void leave(LocalGroup *local) {
    if (--local->busy == 0 && local->has_ended && local->group) {
        const ArrowTable *table = local->file->table;
        progress_add(arena_context(table->arena), local->file->size / table->first_rows.count);
        release_batch(local->batch);
        arena_close(local->group->arena);
        local->batch = NULL;
        local->group = NULL;
    }
}

static bool read_slice(const GroupScheduler *scheduler, LocalGroup *local, int thread) {
    pthread_mutex_lock(&local->lock);
    local->busy++;
    bool succeeded = advance(local);
    local->has_ended |= !succeeded;
    if (!local->has_ended) {
        SharedBatch *batch = local->batch;
        ASSUME(batch);
        Arena *scratch = scheduler->files->scratches[thread];
        int64_t begin = batch->taken;
        size_t count = slice_rows(local);
        batch->taken += (int64_t)count;
        batch->users++;
        pthread_mutex_unlock(&local->lock);

        succeeded = arrow_rows_import(local->group, &batch->array, batch->first, begin, count,
                                      load_appender(scheduler->files->load, thread), scratch);
        arena_clear(scratch);

        pthread_mutex_lock(&local->lock);
        release_batch(batch);
    }
    leave(local);
    pthread_mutex_unlock(&local->lock);
    return succeeded;
}

/* The group that a thread should read next; NULL once all have ended. */
static LocalGroup *choose_group(GroupScheduler *scheduler, int thread) {
    if (scheduler->current[thread] && !scheduler->current[thread]->has_ended) {
        return scheduler->current[thread];
    }
    size_t count = scheduler->groups.count;
    size_t next = scheduler->begun++;
    for (size_t i = 0; i < count; i++) {
        LocalGroup *local = &scheduler->groups.items[(next + i) % count];
        if (!local->has_ended) {
            return local;
        }
    }
    return NULL;
}

static bool read_slices(void *job, size_t lane, int thread) {
    (void)thread;
    GroupScheduler *scheduler = job;
    while (scheduler->allowance-- > 0 &&
           (scheduler->current[lane] = choose_group(scheduler, (int)lane))) {
        TRY(read_slice(scheduler, scheduler->current[lane], (int)lane) &&
            cancellation_poll(arena_context(scheduler->files->arena)));
    }
    return true;
}

/* The owner of a table gets its first group, which it may have begun. */
static bool assign_groups(GroupScheduler *scheduler) {
    const FileGroup *files = scheduler->files;
    const Context *context = arena_context(files->arena);
    for (const OpenFile *file = files->files; file < files->files + files->count; file++) {
        for (size_t i = 0; file->access == ACCESS_ROW_GROUPS && i < file->table->first_rows.count;
             i++) {
            if (((size_t)file->source->owner + i) % (size_t)context->ranks ==
                (size_t)context->rank) {
                TRY(arrow_table_open(file->table) &&
                    VECTOR_PUSH(files->arena, &scheduler->groups,
                                (LocalGroup){file, i, PTHREAD_MUTEX_INITIALIZER}));
            }
        }
    }
    return true;
}

bool group_read_row_groups(FileGroup *group) {
    Context *context = arena_context(group->arena);
    size_t threads = (size_t)context->threads;
    Reducer more = {REDUCE_OR};
    for (const OpenFile *file = group->files; file < group->files + group->count; file++) {
        if (file->access == ACCESS_ROW_GROUPS) {
            more.word = true;
            TRY(table_allow_repeats(group->arena, file->table->header, file->source, group->load));
        }
    }

    GroupScheduler scheduler = {group};
    bool succeeded =
        ALLOCATE_ZEROED(group->arena, scheduler.current, threads) && assign_groups(&scheduler);
    while (succeeded && more.word) {
        scheduler.allowance = (long long)(threads * PIECES_PER_THREAD * SLICES_PER_PIECE);
        succeeded = threads_run(context, threads, read_slices, &scheduler);
        more.word = false;
        VECTOR_EACH(local, &scheduler.groups) {
            more.word |= !local->has_ended;
        }
        succeeded = succeeded && load_flush(group->load) && cluster_reduce(context, &more, 1);
    }
    VECTOR_EACH(local, &scheduler.groups) {
        release_batch(local->batch);
    }
    return succeeded;
}
