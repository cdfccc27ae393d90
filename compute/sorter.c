#include "compute/sorter.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/threads.h"
#include "compute/mail.h"
#include "compute/run_merge.h"

enum {
    RUN_BATCHES = 32,
    ROUND_BATCHES = 8, /* For each thread, between two exchanges. */
    SAMPLES_PER_RANK = 64,
    MOST_PIECES = 128,        /* A run is cut so fine, if that lets more runs be merged at once. */
    SMALLEST_PIECE = 1 << 15, /* But no finer, since the place of each piece stays in memory. */
    FEWEST_MERGED = 4,
    SORTING_BYTES = 32,   /* For each row: its bulk, and two copies of its number and radix key. */
    UNPACKING_FACTOR = 4, /* A guess at how much larger text and items are once unpacked. */
};

/* The best rows that one thread has seen. */
typedef struct TopRows {
    RowBuffer *candidates;
    /* Sorted. Once they are `enough` for `keep`, no row after their last is a candidate. */
    Batch *best;
    bool enough;
} TopRows;

struct Sorter {
    Arena *arena;
    Context *context;
    SortPlan plan;
    TopRows *top_rows; /* By thread; NULL if all rows are kept. */
    RowBuffer *row_buffer;

    Batch *splitters; /* Rank r + 1 begins at the row r. */
    Mail *mail;
    size_t dealt;

    Words run_starts; /* The first unsorted packed batch of each run, and the end. */
    size_t pieces;    /* The fewest packed batches that a run is cut into. */
    Spill *run_spill;
    RowBuffer **runs;
    size_t run_count;
    RunMerge *merge;
    atomic_uint_fast64_t bulk;
};

/* About how much memory it takes to sort rows that are so large when packed. */
static size_t sorting_bytes(const SortPlan *plan, size_t rows, size_t packed_bytes) {
    return rows * (SORTING_BYTES + (size_t)__builtin_popcountll(plan->lanes) * sizeof(Value)) +
           packed_bytes * UNPACKING_FACTOR;
}

bool sorter_can_keep(const Context *context, SortPlan plan) {
    size_t kept = SMALLER(plan.keep, (uint64_t)SORTER_MOST_KEPT) * (size_t)context->threads;
    return sorting_bytes(&plan, 2 * kept, 0) <= spill_allowance(context);
}

static bool open_unsorted(const Sorter *sorter, RowBuffer **row_buffer) {
    return (*row_buffer =
                (sorter->plan.spills ? row_buffer_open_spilling : row_buffer_open)(sorter->arena));
}

static bool prepare(Sorter *sorter) {
    TRY(open_unsorted(sorter, &sorter->row_buffer));
    if (sorter->plan.keep == 0 || sorter->plan.keep > SORTER_MOST_KEPT) {
        return true;
    }
    TRY(ALLOCATE_ZEROED(sorter->arena, sorter->top_rows, (size_t)sorter->context->threads));
    for (int thread = 0; thread < sorter->context->threads; thread++) {
        TRY(sorter->top_rows[thread].candidates = row_buffer_open(sorter->arena));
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

/* Takes packed batches out of a row buffer into one batch, and lists its rows in order. */
static bool join_sorted(const Sorter *sorter, RowBuffer *row_buffer, size_t first, size_t end,
                        Batch **joined, uint32_t **rows) {
    size_t count = 0;
    for (size_t i = first; i < end; i++) {
        count += row_buffer_batch_rows(row_buffer, i);
    }
    TRY((*joined = batch_open(sorter->arena, NULL, count)) &&
        batch_new_lanes(*joined, sorter->plan.lanes));
    for (size_t i = first, filled = 0; i < end; i++) {
        Batch *part;
        TRY(part = row_buffer_take(row_buffer, i, (*joined)->arena));
        for (size_t row = 0; row < part->count; row++) {
            batch_copy_row(*joined, filled++, part, row);
        }
        LANES_EACH(lane, part->filled) {
            arena_release(part->lanes[lane]);
        }
        arena_release(part->bulks);
    }
    return (*rows = ordering_sort(&sorter->plan.ordering, *joined));
}

/* Merges a thread's candidates into its best rows, and keeps only the first `keep`. */
static bool prune(Sorter *sorter, TopRows *top_rows) {
    TRY(!top_rows->best ||
        row_buffer_add(top_rows->candidates, top_rows->best, sorter->plan.lanes));
    batch_release(top_rows->best);
    uint32_t *rows;
    TRY(join_sorted(sorter, top_rows->candidates, 0, top_rows->candidates->packed_batches.count,
                    &top_rows->best, &rows));
    size_t kept = 0;
    uint64_t bulk = 0;
    while (kept < top_rows->best->count && bulk < sorter->plan.keep) {
        bulk = add_saturating(bulk, top_rows->best->bulks[rows[kept++]]);
    }
    top_rows->enough = bulk >= sorter->plan.keep;
    arena_close(top_rows->candidates->arena);
    return batch_select(top_rows->best, rows, kept) &&
           (top_rows->candidates = row_buffer_open(sorter->arena));
}

bool sorter_add(Sorter *sorter, int thread, Batch *batch) {
    if (!sorter->top_rows) {
        return row_buffer_add(sorter->row_buffer, batch, sorter->plan.lanes);
    }
    TopRows *top_rows = &sorter->top_rows[thread];
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        if (!top_rows->enough || ordering_compare(&sorter->plan.ordering, batch, row,
                                                  top_rows->best, top_rows->best->count - 1) < 0) {
            rows[count++] = row;
        }
    }
    TRY(row_buffer_add_rows(top_rows->candidates, batch, sorter->plan.lanes, rows, count));
    return top_rows->candidates->rows < 2 * sorter->plan.keep || prune(sorter, top_rows);
}

bool sorter_top_rows(Sorter *sorter, int thread, const Batch **best) {
    TopRows *top_rows = &sorter->top_rows[thread];
    TRY(top_rows->candidates->rows == 0 || prune(sorter, top_rows));
    *best = top_rows->enough ? top_rows->best : NULL;
    return true;
}

static bool take_sample(Sorter *sorter, uint64_t stride, Buffer *sample) {
    uint64_t next = SMALLER(stride, sorter->row_buffer->rows) / 2;
    for (size_t i = 0; i < sorter->row_buffer->packed_batches.count; i++) {
        size_t count = row_buffer_batch_rows(sorter->row_buffer, i);
        if (next < count) {
            Batch *batch;
            Indexes rows = {0};
            TRY(batch = row_buffer_read(sorter->row_buffer, i, sample->arena));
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
    TRY(open_unsorted(sorter, &received) && (sorter->mail = mail_open(sorter->row_buffer->arena)));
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

/* The runs of one pass share a file, in an arena of its own. */
static bool open_run_spill(Sorter *sorter) {
    Arena *arena;
    return !sorter->plan.spills ||
           ((arena = arena_child(sorter->arena)) && (sorter->run_spill = spill_open(arena, NULL)));
}

static bool open_run(const Sorter *sorter, RowBuffer **run) {
    TRY(*run = row_buffer_open(sorter->arena));
    (*run)->spill = sorter->run_spill;
    return true;
}

static bool sort_run(void *job, size_t index, int thread) {
    (void)thread;
    Sorter *sorter = job;
    const uint64_t *start = &sorter->run_starts.items[index];
    Batch *joined;
    uint32_t *rows;
    TRY(join_sorted(sorter, sorter->row_buffer, start[0], start[1], &joined, &rows) &&
        open_run(sorter, &sorter->runs[index]));
    size_t stride =
        SMALLER(sorter->context->chunk_sizes.batch_rows, divide_up(joined->count, sorter->pieces));
    for (size_t done = 0; done < joined->count; done += stride) {
        TRY(row_buffer_add_rows(sorter->runs[index], joined, sorter->plan.lanes, rows + done,
                                SMALLER(stride, joined->count - done)));
    }
    uint64_t bulk = batch_bulk(joined);
    for (uint_fast64_t old = sorter->bulk;
         !atomic_compare_exchange_weak(&sorter->bulk, &old, add_saturating(old, bulk));) {
    }
    batch_release(joined);
    return true;
}

/* The threads together sort no more at once than `allowance` has room for. */
static bool sort_runs(Sorter *sorter, size_t allowance) {
    const RowBuffer *row_buffer = sorter->row_buffer;
    size_t most_rows = sorter->context->chunk_sizes.batch_rows * RUN_BATCHES;
    size_t most_bytes = allowance / (size_t)sorter->context->threads;
    for (size_t i = 0, rows = 0, bytes = 0; i < row_buffer->packed_batches.count; i++) {
        if (i == 0 || rows >= most_rows || sorting_bytes(&sorter->plan, rows, bytes) > most_bytes) {
            TRY(VECTOR_PUSH(sorter->arena, &sorter->run_starts, i));
            rows = bytes = 0;
        }
        rows += row_buffer_batch_rows(row_buffer, i);
        bytes += row_buffer->packed_batches.items[i].length;
    }
    size_t total = sorting_bytes(&sorter->plan, row_buffer->rows, row_buffer->bytes);
    size_t finest = SMALLER(most_bytes / SMALLEST_PIECE + 1, (size_t)MOST_PIECES);
    sorter->pieces = SMALLER(total / allowance + 1, finest);
    sorter->run_count = sorter->run_starts.count;
    return VECTOR_PUSH(sorter->arena, &sorter->run_starts, row_buffer->packed_batches.count) &&
           ALLOCATE(sorter->arena, sorter->runs, sorter->run_count) && open_run_spill(sorter) &&
           threads_run(sorter->context, sorter->run_count, sort_run, sorter);
}

/* How many runs there is room to merge at once. */
static size_t fan_in(const Sorter *sorter, size_t allowance) {
    size_t total = 0;
    for (size_t i = 0; i < sorter->run_count; i++) {
        const RowBuffer *run = sorter->runs[i];
        total += sorting_bytes(&sorter->plan, run->rows, run->bytes) / run->packed_batches.count;
    }
    return total <= allowance
               ? sorter->run_count
               : LARGER(allowance / divide_up(total, sorter->run_count), (size_t)FEWEST_MERGED);
}

static bool merge_into_run(const Sorter *sorter, RowBuffer *const *runs, size_t count,
                           RowBuffer **merged) {
    size_t stride = row_buffer_batch_rows(runs[0], 0);
    Arena *scratch;
    RunMerge *merge;
    TRY((scratch = arena_child(sorter->arena)) &&
        (merge = run_merge_open(scratch, sorter->plan.ordering, sorter->plan.lanes, runs, count)) &&
        open_run(sorter, merged));
    for (;;) {
        Batch *batch;
        TRY(cancellation_poll(sorter->context) && run_merge_next(merge, scratch, stride, &batch));
        if (!batch) {
            arena_close(scratch);
            return true;
        }
        TRY(row_buffer_add(*merged, batch, sorter->plan.lanes));
        batch_release(batch);
    }
}

/* Merges neighbouring runs, which keeps ties in order, until all can be merged at once. */
static bool reduce_runs(Sorter *sorter, size_t allowance) {
    for (size_t most; (most = fan_in(sorter, allowance)) < sorter->run_count;) {
        const Spill *former = sorter->run_spill;
        size_t count = 0;
        TRY(open_run_spill(sorter));
        for (size_t first = 0; first < sorter->run_count; first += most) {
            TRY(merge_into_run(sorter, sorter->runs + first,
                               SMALLER(most, sorter->run_count - first), &sorter->runs[count++]));
        }
        sorter->run_count = count;
        arena_close(former->arena);
    }
    return true;
}

bool sorter_finish(Sorter *sorter, SortTotals *totals) {
    Context *context = sorter->context;
    for (int thread = 0; sorter->top_rows && thread < context->threads; thread++) {
        TRY(prune(sorter, &sorter->top_rows[thread]));
        TRY(row_buffer_add(sorter->row_buffer, sorter->top_rows[thread].best, sorter->plan.lanes));
    }
    TRY(sorter->plan.local || context->ranks == 1 || redistribute(sorter));
    size_t allowance = sorter->plan.spills ? spill_allowance(context) : SIZE_MAX;
    TRY(sort_runs(sorter, allowance));

    uint64_t mine[] = {sorter->row_buffer->rows, sorter->bulk};
    uint64_t *all;
    arena_close(sorter->row_buffer->arena);
    TRY(reduce_runs(sorter, allowance) &&
        (sorter->merge = run_merge_open(sorter->arena, sorter->plan.ordering, sorter->plan.lanes,
                                        sorter->runs, sorter->run_count)));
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

bool sorter_next(Sorter *sorter, Arena *parent, Batch **batch) {
    return run_merge_next(sorter->merge, parent, sorter->context->chunk_sizes.batch_rows, batch);
}
