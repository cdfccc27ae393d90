#include "programs/traversal/operators/dedup.h"

#include "base/threads.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/overflow.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/row_table.h"

static bool keep_rows(Batch *batch, const uint32_t *rows, size_t count) {
    return (count == batch->count || batch_select(batch, rows, count)) && batch_set_bulks(batch, 1);
}

/* The bitmap of seen vertices is shared by all levels of a loop. */
static bool open_bitmap(OperatorState *run) {
    OperatorState *shared;
    TRY(shared = run_shared_in_scope(run));
    return (run->state = shared->state =
                shared->state
                    ? shared->state
                    : arena_zeroed(shared->arena, bitmap_words(run->graph->projection->owned),
                                   sizeof(uint64_t)));
}

static bool dedup_vertices(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    uint64_t *seen = run->state;
    const Value *vertices = batch->lanes[__builtin_ctzll(run->op->reads)];
    uint32_t *rows;
    size_t count = 0;
    TRY(ALLOCATE(batch->arena, rows, batch->count));
    for (uint32_t row = 0; row < batch->count; row++) {
        rows[count] = row;
        count += bitmap_claim(seen, handle_index(value_reference(vertices[row]).word));
    }
    batch->filled &= run->op->live;
    return keep_rows(batch, rows, count);
}

typedef struct Seen {
    Arena *arena;      /* Holds the tables. */
    RowTable **tables; /* By share of the hashes. */
    Overflow *overflow;
} Seen;

static bool open_tables(OperatorState *run) {
    OperatorState *shared;
    TRY(shared = run_shared_in_scope(run));
    if (!shared->state) {
        Seen *seen;
        TRY((shared->state = ALLOCATE_ZEROED(shared->arena, seen, 1)) &&
            (seen->arena = arena_child(shared->arena)) &&
            ALLOCATE_ZEROED(shared->arena, seen->tables, (size_t)run->context->threads));
    }
    run->state = shared->state;
    return true;
}

typedef struct DedupWave {
    const OperatorState *run;
    const Batches *wave;
    uint64_t **firsts; /* By batch: a bit for each row whose key the tables did not have. */
} DedupWave;

/* Each thread goes through the whole wave in order, for its share of the hashes. */
static bool find_firsts_in_share(void *job, size_t share, int thread) {
    (void)thread;
    const DedupWave *dedup = job;
    const OperatorState *run = dedup->run;
    const Seen *seen = run->state;
    LaneSet keys = run->op->reads;
    bool full = overflow_is_on(seen->overflow);
    RowTable **table = &seen->tables[share];
    TRY(*table || (*table = row_table_open(seen->arena, keys, 0)));
    for (size_t i = 0; i < dedup->wave->count; i++) {
        const Batch *batch = dedup->wave->items[i];
        for (size_t row = 0; row < batch->count; row++) {
            uint64_t hash = row_hash(batch, row, keys);
            if (row_table_share(run->context, hash) != share) {
                continue;
            }
            uint32_t ordinal;
            bool is_new = full && row_table_find(*table, batch, row, hash) == NOT_FOUND;
            TRY(full || row_table_intern_hashed(*table, batch, row, hash, &ordinal, &is_new));
            if (is_new) {
                bitmap_claim(dedup->firsts[i], row);
            }
        }
    }
    return true;
}

static size_t list_firsts(const DedupWave *dedup, size_t piece, uint32_t *rows) {
    size_t count = 0;
    for (uint32_t row = 0; row < dedup->wave->items[piece]->count; row++) {
        rows[count] = row;
        count += bitmap_has(dedup->firsts[piece], row);
    }
    return count;
}

static bool make_firsts(const void *source, size_t piece, Arena *parent, Batch **output) {
    const DedupWave *dedup = source;
    const Batch *whole = dedup->wave->items[piece];
    uint32_t *rows;
    TRY((*output = batch_slice(parent, whole, 0, whole->count)) &&
        ALLOCATE((*output)->arena, rows, whole->count));
    (*output)->filled &= dedup->run->op->live;
    return keep_rows(*output, rows, list_firsts(dedup, piece, rows));
}

static bool defer_firsts(const DedupWave *dedup, Arena *scratch) {
    Overflow *overflow = ((const Seen *)dedup->run->state)->overflow;
    for (size_t i = 0; i < dedup->wave->count; i++) {
        const Batch *batch = dedup->wave->items[i];
        uint32_t *rows;
        TRY(ALLOCATE(scratch, rows, batch->count) &&
            overflow_add(overflow, batch, rows, list_firsts(dedup, i, rows)));
        arena_release(rows);
    }
    return true;
}

static bool overflow_if_full(const OperatorState *run) {
    Seen *seen = run->state;
    if (!run->op->kind->finish || run->op->stays_in_memory || overflow_is_on(seen->overflow) ||
        arena_usage(seen->arena).bytes <= overflow_allowance(run)) {
        return true;
    }
    return (seen->overflow ||
            (seen->overflow = overflow_open(run, run->op->reads, run->op->live, false))) &&
           overflow_begin(seen->overflow);
}

static bool dedup_wave(OperatorState *run, const Batches *wave) {
    DedupWave dedup = {run, wave};
    Arena *scratch;
    TRY((scratch = arena_child(run->arena)) && ALLOCATE(scratch, dedup.firsts, wave->count));
    for (size_t i = 0; i < wave->count; i++) {
        TRY(ALLOCATE_ZEROED(scratch, dedup.firsts[i], bitmap_words(wave->items[i]->count)));
    }
    TRY(threads_run(run->context, (size_t)run->context->threads, find_firsts_in_share, &dedup));
    bool full = overflow_is_on(((const Seen *)run->state)->overflow);
    TRY((!full || defer_firsts(&dedup, scratch)) &&
        run_emit_source(run, (BatchSource){full ? 0 : wave->count, make_firsts, &dedup}));
    arena_close(scratch);
    return !wave->count || overflow_if_full(run);
}

static bool forget_seen(OperatorState *run) {
    Seen *seen = run->state;
    arena_clear(seen->arena);
    memset((void *)seen->tables, 0, (size_t)run->context->threads * sizeof(RowTable *));
    return true;
}

static bool dedup_overflow(OperatorState *run) {
    Seen *seen = run->state;
    TRY(overflow_finish(seen->overflow, run, dedup_wave, forget_seen));
    seen->overflow = NULL;
    return true;
}

bool lower_dedup(Lowering *lowering, LaneSet keys) {
    static const OperatorKind BY_BITMAP = {"dedup vertices",
                                           OPERATOR_ORDER_SENSITIVE | OPERATOR_RACES,
                                           .transform = dedup_vertices, .open = open_bitmap};
    static const OperatorKind BY_TABLE = {
        "dedup", OPERATOR_ORDER_SENSITIVE | OPERATOR_FINISHES_SPILLED, .take = dedup_wave,
        .finish = dedup_overflow, .open = open_tables};

    /* The next level of a loop needs all that this one has seen, so nothing can spill. */
    static const OperatorKind IN_LOOP = {"dedup", OPERATOR_ORDER_SENSITIVE, .take = dedup_wave,
                                         .open = open_tables};
    PhysicalProperties *stream = &lowering->stream;
    Lane first = __builtin_ctzll(keys);
    bool elements = !(stream->types[first] & ~TYPES_ELEMENT);
    bool vertices = keys == LANE(first) && stream->types[first] == TYPE_BIT(VERTEX) &&
                    !lowering->scoped && !lowering->plan->topology_changed &&
                    !stream_is_keyed(stream);
    keys |= lowering->scoped ? LANE(LANE_TAG) : 0;
    TRY(elements ? lower_to_owner(lowering, first) : lower_to_hash(lowering, keys));

    /* Sorting is needed only if other lanes are live: the duplicates are equal in their keys. */
    TRY(lower_in_local_order(lowering, ~keys));
    stream->repeats = false;
    const OperatorKind *kind = vertices ? &BY_BITMAP : lowering->loops ? &IN_LOOP : &BY_TABLE;
    return lowering_add(lowering, (Operator){kind, .reads = keys}, NULL, 0);
}
