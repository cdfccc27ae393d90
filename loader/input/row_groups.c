/* Arrow tables, whose groups of rows are dealt to the ranks. A thread takes a group, and then one
 * slice of its batches after another. When no group is left to begin, threads share those that are
 * open, so that a table of one group keeps them all busy. */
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
    MEASURED_ROWS = 256, /* At the start of a slice, which tell how long it may be. */
};

/* It lasts until its group and every thread have let go of it. */
typedef struct SharedBatch {
    struct ArrowArray array;
    Origin first;
    int64_t taken; /* Of its rows. */
    size_t users;
} SharedBatch;

/* A group of rows that this rank reads. All but the first two fields are under the lock. */
typedef struct Share {
    const OpenFile *file;
    size_t number;
    pthread_mutex_t lock;
    ArrowGroup *group;
    SharedBatch *batch;
    size_t busy; /* Threads that are at a slice of it. */
    atomic_bool has_ended;
} Share;

typedef struct Dealer {
    FileGroup *files;
    VECTOR(Share) shares;
    atomic_size_t begun;
    Share **current;        /* By thread. */
    atomic_llong allowance; /* Slices until the next exchange. */
} Dealer;

static void let_go(SharedBatch *batch) {
    if (batch && --batch->users == 0 && batch->array.release) {
        batch->array.release(&batch->array);
    }
}

/* Leaves the share with a batch that has rows to take, or else ends it. */
static bool advance(Share *share) {
    if (share->has_ended || (share->batch && share->batch->taken < share->batch->array.length)) {
        return true;
    }
    const ArrowTable *table = share->file->table;
    let_go(share->batch);
    share->batch = NULL;
    SharedBatch *batch;
    TRY((share->group || (share->group = arrow_group_open(table, share->number))) &&
        ALLOCATE(share->group->arena, batch, 1));
    *batch =
        (SharedBatch){.first = origin_of(table->source->number, share->group->row), .users = 1};
    share->batch = batch;
    TRY(arrow_group_next(share->group, &batch->array));
    share->has_ended = !batch->array.release;
    return true;
}

static size_t slice_rows(const Share *share) {
    const struct ArrowArray *array = &share->batch->array;
    const ArrowTable *table = share->file->table;
    int64_t rest = array->length - share->batch->taken;
    int64_t measured = SMALLER(rest, MEASURED_ROWS);
    size_t bytes = 0;
    for (size_t i = 0; i < table->columns; i++) {
        bytes += arrow_size(&share->group->fields[i], array->children[i],
                            array->offset + share->batch->taken, measured);
    }
    size_t room = arena_context(table->arena)->chunk_sizes.piece_bytes / SLICES_PER_PIECE;
    return SMALLER((size_t)rest, 1 + room / (1 + bytes / (size_t)measured));
}

/* The last thread to leave a group that has ended frees it. */
static void leave(Share *share) {
    if (--share->busy == 0 && share->has_ended && share->group) {
        const ArrowTable *table = share->file->table;
        progress_add(arena_context(table->arena), share->file->size / table->first_rows.count);
        let_go(share->batch);
        arena_close(share->group->arena);
        share->batch = NULL;
        share->group = NULL;
    }
}

static bool read_slice(const Dealer *dealer, Share *share, int thread) {
    pthread_mutex_lock(&share->lock);
    share->busy++;
    bool succeeded = advance(share);
    share->has_ended |= !succeeded;
    if (!share->has_ended) {
        SharedBatch *batch = share->batch;
        ASSUME(batch);
        Arena *scratch = dealer->files->scratches[thread];
        int64_t begin = batch->taken;
        size_t count = slice_rows(share);
        batch->taken += (int64_t)count;
        batch->users++;
        pthread_mutex_unlock(&share->lock);

        succeeded = arrow_rows_import(share->group, &batch->array, batch->first, begin, count,
                                      load_appender(dealer->files->load, thread), scratch);
        arena_clear(scratch);

        pthread_mutex_lock(&share->lock);
        let_go(batch);
    }
    leave(share);
    pthread_mutex_unlock(&share->lock);
    return succeeded;
}

/* NULL once all have ended. */
static Share *choose_share(Dealer *dealer, int thread) {
    if (dealer->current[thread] && !dealer->current[thread]->has_ended) {
        return dealer->current[thread];
    }
    size_t count = dealer->shares.count;
    size_t next = dealer->begun++;
    for (size_t i = 0; i < count; i++) {
        Share *share = &dealer->shares.items[(next + i) % count];
        if (!share->has_ended) {
            return share;
        }
    }
    return NULL;
}

static bool read_slices(void *job, size_t lane, int thread) {
    (void)thread;
    Dealer *dealer = job;
    while (dealer->allowance-- > 0 && (dealer->current[lane] = choose_share(dealer, (int)lane))) {
        TRY(read_slice(dealer, dealer->current[lane], (int)lane) &&
            cancellation_poll(arena_context(dealer->files->arena)));
    }
    return true;
}

/* The owner of a table gets its first group, which it may have begun. */
static bool deal_groups(Dealer *dealer) {
    const FileGroup *files = dealer->files;
    const Context *context = arena_context(files->arena);
    for (const OpenFile *file = files->files; file < files->files + files->count; file++) {
        for (size_t i = 0; file->access == ACCESS_ROW_GROUPS && i < file->table->first_rows.count;
             i++) {
            if (((size_t)file->source->owner + i) % (size_t)context->ranks ==
                (size_t)context->rank) {
                TRY(arrow_table_open(file->table) &&
                    VECTOR_PUSH(files->arena, &dealer->shares,
                                (Share){file, i, PTHREAD_MUTEX_INITIALIZER}));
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

    Dealer dealer = {group};
    bool succeeded = ALLOCATE_ZEROED(group->arena, dealer.current, threads) && deal_groups(&dealer);
    while (succeeded && more.word) {
        dealer.allowance = (long long)(threads * PIECES_PER_THREAD * SLICES_PER_PIECE);
        succeeded = threads_run(context, threads, read_slices, &dealer);
        more.word = false;
        VECTOR_EACH(share, &dealer.shares) {
            more.word |= !share->has_ended;
        }
        succeeded = succeeded && load_flush(group->load) && cluster_reduce(context, &more, 1);
    }
    VECTOR_EACH(share, &dealer.shares) {
        let_go(share->batch);
    }
    return succeeded;
}
