#include "compute/sorter.h"

#include "base/cluster.h"
#include "base/threads.h"
#include "compute/mail.h"
#include "compute/row_buffer.h"

enum {
    RUN_BATCHES = 32,
    ROUND_BATCHES = 32, /* For each thread, between two exchanges. */
    SAMPLES_PER_RANK = 64,
};

/* The best rows that one thread has seen. */
typedef struct Leaders {
    RowBuffer *candidates;
    Batch *best; /* In order. Once they are enough, nothing after their last is a candidate. */
    bool enough;
} Leaders;

/* A sorted run, being merged. */
typedef struct Run {
    size_t first; /* Of the unsorted packed batches that it is made of. */
    size_t end;
    RowBuffer *sorted;
    size_t taken;
    Batch *batch;
    size_t row;
} Run;

struct Sorter {
    Arena *arena;
    Context *context;
    SortPlan plan;
    Leaders *leaders; /* By thread; NULL if all rows are kept. */
    RowBuffer *row_buffer;

    Batch *splitters; /* Rank r + 1 begins at the row r. */
    Mail *mail;
    size_t dealt;

    VECTOR(Run) runs;
    VECTOR(Run *) heap;
    atomic_uint_fast64_t bulk;
};

static bool prepare(Sorter *sorter) {
    TRY(sorter->row_buffer = row_buffer_open(sorter->arena));
    if (sorter->plan.keep == 0 || sorter->plan.keep > SORTER_MOST_KEPT) {
        return true;
    }
    TRY(ALLOCATE_ZEROED(sorter->arena, sorter->leaders, (size_t)sorter->context->threads));
    for (int thread = 0; thread < sorter->context->threads; thread++) {
        TRY(sorter->leaders[thread].candidates = row_buffer_open(sorter->arena));
    }
    return true;
}

Sorter *sorter_open(Arena *arena, SortPlan plan) {
    Sorter *sorter;
    if (!ALLOCATE(arena, sorter, 1)) {
        return NULL;
    }
    *sorter = (Sorter){arena, arena_context(arena), plan};
    return prepare(sorter) ? sorter : NULL;
}

static void copy_row(Batch *to, size_t to_row, const Batch *from, size_t from_row) {
    to->bulks[to_row] = from->bulks[from_row];
    LANES_EACH(lane, to->filled) {
        to->lanes[lane][to_row] = batch_get(from, (Lane)lane, from_row);
    }
}

/* Takes packed batches out of a row buffer into one batch, and lists its rows in order. */
static bool join_sorted(const Sorter *sorter, RowBuffer *row_buffer, size_t first, size_t end,
                        Batch **joined, uint32_t **rows) {
    size_t count = 0;
    for (size_t i = first; i < end; i++) {
        count += packed_batch_rows(row_buffer->packed_batches.items[i]);
    }
    TRY((*joined = batch_open(sorter->arena, NULL, count)) &&
        batch_new_lanes(*joined, sorter->plan.lanes));
    for (size_t i = first, filled = 0; i < end; i++) {
        Batch *part;
        TRY(part = row_buffer_take(row_buffer, i, (*joined)->arena));
        for (size_t row = 0; row < part->count; row++) {
            copy_row(*joined, filled++, part, row);
        }
        LANES_EACH(lane, part->filled) {
            arena_release(part->lanes[lane]);
        }
        arena_release(part->bulks);
    }
    return (*rows = ordering_sort(&sorter->plan.ordering, *joined));
}

static bool prune(Sorter *sorter, Leaders *leaders) {
    TRY(!leaders->best || row_buffer_add(leaders->candidates, leaders->best, sorter->plan.lanes));
    batch_release(leaders->best);
    uint32_t *rows;
    TRY(join_sorted(sorter, leaders->candidates, 0, leaders->candidates->packed_batches.count,
                    &leaders->best, &rows));
    size_t kept = 0;
    uint64_t bulk = 0;
    while (kept < leaders->best->count && bulk < sorter->plan.keep) {
        bulk = add_saturating(bulk, leaders->best->bulks[rows[kept++]]);
    }
    leaders->enough = bulk >= sorter->plan.keep;
    arena_close(leaders->candidates->arena);
    return batch_select(leaders->best, rows, kept) &&
           (leaders->candidates = row_buffer_open(sorter->arena));
}

bool sorter_add(Sorter *sorter, int thread, Batch *batch) {
    if (!sorter->leaders) {
        return row_buffer_add(sorter->row_buffer, batch, sorter->plan.lanes);
    }
    Leaders *leaders = &sorter->leaders[thread];
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        if (!leaders->enough || ordering_compare(&sorter->plan.ordering, batch, row, leaders->best,
                                                 leaders->best->count - 1) < 0) {
            rows[count++] = row;
        }
    }
    TRY(row_buffer_add_rows(leaders->candidates, batch, sorter->plan.lanes, rows, count));
    return leaders->candidates->rows < 2 * sorter->plan.keep || prune(sorter, leaders);
}

bool sorter_leaders(Sorter *sorter, int thread, const Batch **best) {
    Leaders *leaders = &sorter->leaders[thread];
    TRY(leaders->candidates->rows == 0 || prune(sorter, leaders));
    *best = leaders->enough ? leaders->best : NULL;
    return true;
}

static bool take_sample(Sorter *sorter, uint64_t stride, Buffer *sample) {
    uint64_t next = SMALLER(stride, sorter->row_buffer->rows) / 2;
    VECTOR_EACH(packed_batch, &sorter->row_buffer->packed_batches) {
        size_t count = packed_batch_rows(*packed_batch);
        if (next < count) {
            Batch *batch;
            Indexes rows = {0};
            TRY(batch = packed_batch_unpack(sample->arena, *packed_batch));
            for (; next < count; next += stride) {
                TRY(VECTOR_PUSH(batch->arena, &rows, (uint32_t)next));
            }
            TRY(packed_batch_pack(sample, batch, sorter->plan.lanes, rows.items, rows.count));
            batch_release(batch);
        }
        next -= count;
    }
    return true;
}

static bool choose_splitters(Sorter *sorter, uint64_t total) {
    size_t ranks = (size_t)sorter->context->ranks;
    RowBuffer *samples;
    TRY(samples = row_buffer_open(sorter->arena));
    Buffer sample = {samples->arena};
    Text *all;
    TRY(take_sample(sorter, divide_up(total, SAMPLES_PER_RANK * ranks), &sample));
    TRY(cluster_gather_all(samples->arena, buffer_text(&sample), &all));
    for (size_t rank = 0; rank < ranks; rank++) {
        TRY(row_buffer_add_packed(samples, all[rank]));
    }

    uint32_t *rows;
    uint32_t *chosen;
    TRY(join_sorted(sorter, samples, 0, samples->packed_batches.count, &sorter->splitters, &rows));
    TRY(ALLOCATE(samples->arena, chosen, ranks));
    for (size_t rank = 1; rank < ranks; rank++) {
        chosen[rank - 1] = rows[sorter->splitters->count * rank / ranks];
    }
    TRY(batch_select(sorter->splitters, chosen, ranks - 1));
    arena_close(samples->arena);
    return true;
}

/* How many splitters come before the row or, `inclusive`, not after it. */
static int count_splitters(const Sorter *sorter, const Batch *batch, size_t row, bool inclusive) {
    int low = 0;
    for (int high = sorter->context->ranks - 1; low < high;) {
        int middle = (low + high) / 2;
        if (ordering_compare(&sorter->plan.ordering, sorter->splitters, (size_t)middle, batch,
                             row) < inclusive) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool deal_packed_batch(Sorter *sorter, size_t index, int thread) {
    Batch *batch;
    Indexes *rows;
    TRY(batch = row_buffer_take(sorter->row_buffer, sorter->dealt + index, sorter->arena));
    TRY(ALLOCATE_ZEROED(batch->arena, rows, (size_t)sorter->context->ranks));
    for (uint32_t row = 0; row < batch->count; row++) {
        /* Rows that tie with splitters are spread over the ranks between them. */
        int first = count_splitters(sorter, batch, row, false);
        int spread = count_splitters(sorter, batch, row, true) - first + 1;
        TRY(VECTOR_PUSH(batch->arena, &rows[first + (int)((row + index) % (size_t)spread)], row));
    }
    for (int rank = 0; rank < sorter->context->ranks; rank++) {
        TRY(rows[rank].count == 0 ||
            packed_batch_pack(mail_box(sorter->mail, thread, rank), batch, sorter->plan.lanes,
                              rows[rank].items, rows[rank].count));
    }
    batch_release(batch);
    return true;
}

/* Each share of a round has boxes of its own, so that ties fall alike in every run. */
static bool deal_share(void *job, size_t share, int thread) {
    (void)thread;
    Sorter *sorter = job;
    size_t threads = (size_t)sorter->context->threads;
    size_t count =
        SMALLER(threads * ROUND_BATCHES, sorter->row_buffer->packed_batches.count - sorter->dealt);
    for (size_t index = share; index < count; index += threads) {
        TRY(deal_packed_batch(sorter, index, (int)share));
    }
    return true;
}

static bool redistribute(Sorter *sorter) {
    Context *context = sorter->context;
    size_t stride = (size_t)context->threads * ROUND_BATCHES;
    size_t packed_batches = sorter->row_buffer->packed_batches.count;
    Reducer sizes[] = {{REDUCE_SUM, .word = sorter->row_buffer->rows},
                       {REDUCE_MAX, .word = divide_up(packed_batches, stride)}};
    TRY(cluster_reduce(context, sizes, LENGTH(sizes)));
    if (sizes[0].word == 0) {
        return true;
    }
    RowBuffer *received;
    TRY(choose_splitters(sorter, sizes[0].word));
    TRY((received = row_buffer_open(sorter->arena)) &&
        (sorter->mail = mail_open(sorter->row_buffer->arena)));
    for (uint64_t round = 0; round < sizes[1].word; round++) {
        size_t count = SMALLER(stride, packed_batches - sorter->dealt);
        Text *incoming;
        TRY(threads_run(context, SMALLER(count, (size_t)context->threads), deal_share, sorter) &&
            mail_deliver(sorter->mail, &incoming));
        sorter->dealt += count;
        for (int rank = 0; rank < context->ranks; rank++) {
            TRY(row_buffer_add_packed(received, incoming[rank]));
        }
    }
    arena_close(sorter->row_buffer->arena);
    sorter->row_buffer = received;
    return true;
}

static bool sort_run(void *job, size_t index, int thread) {
    (void)thread;
    Sorter *sorter = job;
    Run *run = &sorter->runs.items[index];
    size_t stride = sorter->context->chunk_sizes.batch_rows;
    Batch *joined;
    uint32_t *rows;
    TRY(join_sorted(sorter, sorter->row_buffer, run->first, run->end, &joined, &rows));
    TRY(run->sorted = row_buffer_open(sorter->arena));
    for (size_t done = 0; done < joined->count; done += stride) {
        TRY(row_buffer_add_rows(run->sorted, joined, sorter->plan.lanes, rows + done,
                                SMALLER(stride, joined->count - done)));
    }
    uint64_t bulk = batch_bulk(joined);
    for (uint_fast64_t old = sorter->bulk;
         !atomic_compare_exchange_weak(&sorter->bulk, &old, add_saturating(old, bulk));) {
    }
    batch_release(joined);
    return (run->batch = row_buffer_take(run->sorted, run->taken++, sorter->arena));
}

/* Of equal rows, that of the earlier run goes first. */
static bool precedes(const Sorter *sorter, const Run *a, const Run *b) {
    int order = ordering_compare(&sorter->plan.ordering, a->batch, a->row, b->batch, b->row);
    return order ? order < 0 : a < b;
}

static void sift_down(Sorter *sorter, size_t place) {
    Run **heap = sorter->heap.items;
    Run *run = heap[place];
    for (size_t child; (child = 2 * place + 1) < sorter->heap.count; place = child) {
        child += child + 1 < sorter->heap.count && precedes(sorter, heap[child + 1], heap[child]);
        if (!precedes(sorter, heap[child], run)) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = run;
}

static bool sort_runs(Sorter *sorter) {
    const RowBuffer *row_buffer = sorter->row_buffer;
    for (size_t end = 0; end < row_buffer->packed_batches.count;) {
        Run run = {end};
        for (size_t rows = 0; end < row_buffer->packed_batches.count &&
                              rows < sorter->context->chunk_sizes.batch_rows * RUN_BATCHES;) {
            rows += packed_batch_rows(row_buffer->packed_batches.items[end++]);
        }
        run.end = end;
        TRY(VECTOR_PUSH(sorter->arena, &sorter->runs, run));
    }
    TRY(threads_run(sorter->context, sorter->runs.count, sort_run, sorter));
    VECTOR_EACH(run, &sorter->runs) {
        TRY(VECTOR_PUSH(sorter->arena, &sorter->heap, run));
    }
    for (size_t place = sorter->heap.count; place-- > 0;) {
        sift_down(sorter, place);
    }
    return true;
}

bool sorter_finish(Sorter *sorter, SortTotals *totals) {
    Context *context = sorter->context;
    for (int thread = 0; sorter->leaders && thread < context->threads; thread++) {
        TRY(prune(sorter, &sorter->leaders[thread]));
        TRY(row_buffer_add(sorter->row_buffer, sorter->leaders[thread].best, sorter->plan.lanes));
    }
    TRY(sorter->plan.local || context->ranks == 1 || redistribute(sorter));
    TRY(sort_runs(sorter));

    uint64_t mine[] = {sorter->row_buffer->rows, sorter->bulk};
    uint64_t *all;
    arena_close(sorter->row_buffer->arena);
    TRY(ALLOCATE(sorter->arena, all, 2 * (size_t)context->ranks));
    TRY(cluster_gather_fixed(context, mine, sizeof mine, all));
    *totals = (SortTotals){0};
    for (int rank = 0; rank < context->ranks; rank++) {
        totals->bulk = add_saturating(totals->bulk, all[2 * rank + 1]);
        if (rank < context->rank) {
            totals->rows_before += all[2 * rank];
            totals->bulk_before = totals->bulk;
        }
    }
    return true;
}

/* Moves the first run on by a row. */
static bool advance(Sorter *sorter) {
    Run *run = sorter->heap.items[0];
    if (++run->row == run->batch->count) {
        batch_release(run->batch);
        run->row = 0;
        if (run->taken < run->sorted->packed_batches.count) {
            TRY(run->batch = row_buffer_take(run->sorted, run->taken++, sorter->arena));
        } else {
            sorter->heap.items[0] = sorter->heap.items[--sorter->heap.count];
        }
    }
    if (sorter->heap.count > 1) {
        sift_down(sorter, 0);
    }
    return true;
}

bool sorter_next(Sorter *sorter, Arena *parent, Batch **batch) {
    *batch = NULL;
    if (sorter->heap.count == 0) {
        return true;
    }
    size_t most = sorter->context->chunk_sizes.batch_rows;
    Batch *merged;
    TRY((merged = batch_open(parent, NULL, most)) && batch_new_lanes(merged, sorter->plan.lanes));
    for (merged->count = 0; merged->count < most && sorter->heap.count; merged->count++) {
        const Run *run = sorter->heap.items[0];
        copy_row(merged, merged->count, run->batch, run->row);
        LANES_EACH(lane, merged->filled) {
            Value *value = &merged->lanes[lane][merged->count];
            TRY(value_is_integer(*value) || value_keep(merged->arena, value));
        }
        TRY(advance(sorter));
    }
    *batch = merged;
    return true;
}
