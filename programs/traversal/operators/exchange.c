#include "programs/traversal/operators/exchange.h"

#include "base/cluster.h"
#include "base/threads.h"
#include "compute/batch.h"
#include "compute/mail.h"
#include "programs/traversal/row_table.h"

enum {
    /* Rows that stay on this rank are packed too, to be joined with others, if they fill less
     * than 1/SMALLEST_SHARE of a batch. */
    SMALLEST_SHARE = 4
};

typedef enum Destination {
    TO_OWNER,
    TO_PARENT,
    TO_HASH,
    TO_HOME,
} Destination;

typedef struct Exchange {
    Destination destination;
    LaneSet lanes;
} Exchange;

typedef struct ExchangeWave {
    OperatorState *run;
    Arena *arena;
    const Batches *wave;
    /* The rows that stay on this rank. At first there is a batch or NULL for each batch of the
     * wave. */
    Batches staying;
    VECTOR(Text) packed_batches;
    Words groups;
} ExchangeWave;

static int destination_of(const Exchange *exchange, const Context *context, const Batch *batch,
                          size_t row) {
    if (exchange->destination == TO_HASH) {
        return rank_of_hash(context, row_hash(batch, row, exchange->lanes));
    }
    Value value = batch_get(batch, __builtin_ctzll(exchange->lanes), row);
    if (exchange->destination == TO_HOME) {
        return value.type == VALUE_ABSENT ? context->rank : rank_of_home(context, value);
    }
    int rank = exchange->destination == TO_PARENT ? handle_rank(value.word) : graph_owner(value);
    return rank < 0 ? context->rank : rank;
}

/* A counting sort of the rows by destination. `ends` has one for each rank. */
static bool sort_by_destination(const OperatorState *run, const Batch *batch, Arena *arena,
                                uint32_t *rows, uint32_t *ends) {
    const Exchange exchange = *(const Exchange *)run->settings;
    int *destinations;
    TRY(ALLOCATE(arena, destinations, batch->count));
    for (size_t row = 0; row < batch->count; row++) {
        destinations[row] = destination_of(&exchange, run->context, batch, row);
    }
    for (size_t row = 0; row < batch->count; row++) {
        ends[destinations[row]]++;
    }
    for (uint32_t rank = 0, start = 0; rank < (uint32_t)run->context->ranks; rank++) {
        start += ends[rank];
        ends[rank] = start - ends[rank];
    }
    for (uint32_t row = 0; row < batch->count; row++) {
        rows[ends[destinations[row]]++] = row;
    }
    return true;
}

static bool dispatch(const ExchangeWave *exchanged, size_t index, int thread) {
    const OperatorState *run = exchanged->run;
    const Context *context = run->context;
    const Batch *whole = exchanged->wave->items[index];
    Batch *batch;
    uint32_t *rows;
    uint32_t *ends;
    TRY(batch = batch_slice(exchanged->arena, whole, 0, whole->count));
    batch->filled &= run->op->live;
    TRY(ALLOCATE(batch->arena, rows, whole->count) &&
        ALLOCATE_ZEROED(batch->arena, ends, (size_t)context->ranks));
    TRY(sort_by_destination(run, whole, batch->arena, rows, ends));
    for (uint32_t rank = 0, begin = 0; rank < (uint32_t)context->ranks; begin = ends[rank++]) {
        size_t count = ends[rank] - begin;
        if (rank == (uint32_t)context->rank &&
            (count == whole->count || count * SMALLEST_SHARE >= context->chunk_sizes.batch_rows)) {
            exchanged->staying.items[index] = batch;
            TRY(count == whole->count || batch_select(batch, rows + begin, count));
        } else if (count) {
            TRY(packed_batch_pack(mail_box(run->state, thread, (int)rank), whole, run->op->live,
                                  rows + begin, count));
        }
    }
    return true;
}

/* Each share of a wave has boxes of its own, so the mail is in the order of the wave. */
static bool dispatch_share(void *job, size_t share, int thread) {
    (void)thread;
    const ExchangeWave *exchanged = job;
    size_t count = exchanged->wave->count;
    size_t shares = SMALLER(count, (size_t)exchanged->run->context->threads);
    for (size_t index = count * share / shares; index < count * (share + 1) / shares; index++) {
        TRY(dispatch(exchanged, index, (int)share));
    }
    return true;
}

static bool make_received(const void *source, size_t piece, Arena *parent, Batch **batch) {
    const ExchangeWave *exchanged = source;
    if (piece < exchanged->staying.count) {
        const Batch *whole = exchanged->staying.items[piece];
        return (*batch = batch_slice(parent, whole, 0, whole->count));
    }
    const uint64_t *group = &exchanged->groups.items[piece - exchanged->staying.count];
    return (*batch = packed_batches_unpack(parent, exchanged->packed_batches.items + group[0],
                                           group[1] - group[0]));
}

static bool exchange_wave(OperatorState *run, const Batches *wave) {
    ExchangeWave exchanged = {run, .wave = wave};
    Text *incoming;
    TRY(run->state || (run->state = mail_open(run->arena)));
    TRY((exchanged.arena = arena_child(run->arena)) &&
        ALLOCATE_ZEROED(exchanged.arena, exchanged.staying.items, wave->count));
    TRY(threads_run(run->context, SMALLER(wave->count, (size_t)run->context->threads),
                    dispatch_share, &exchanged) &&
        mail_deliver(run->state, &incoming));
    run->context->meter.supersteps++;

    for (size_t i = 0; i < wave->count; i++) {
        exchanged.staying.items[exchanged.staying.count] = exchanged.staying.items[i];
        exchanged.staying.count += exchanged.staying.items[i] != NULL;
    }
    for (int rank = 0; rank < run->context->ranks; rank++) {
        while (incoming[rank].length) {
            TRY(VECTOR_PUSH(exchanged.arena, &exchanged.packed_batches,
                            packed_batch_next(&incoming[rank])));
        }
    }
    TRY(packed_batches_group(exchanged.arena, exchanged.packed_batches.items,
                             exchanged.packed_batches.count, &exchanged.groups));
    TRY(run_emit_source(run, (BatchSource){exchanged.staying.count + exchanged.groups.count - 1,
                                           make_received, &exchanged}));
    arena_close(exchanged.arena);
    return true;
}

static const OperatorKind EXCHANGES[] = {
    {"exchange to owner", OPERATOR_STREAMING | OPERATOR_MOVES | OPERATOR_TO_OWNER,
     .take = exchange_wave},
    {"exchange to parent", OPERATOR_STREAMING | OPERATOR_MOVES, .take = exchange_wave},
    {"exchange by key", OPERATOR_STREAMING | OPERATOR_MOVES, .take = exchange_wave},
    {"exchange by value", OPERATOR_STREAMING | OPERATOR_MOVES, .take = exchange_wave},
};

static bool lower_exchange(Lowering *lowering, Exchange exchange) {
    bool known = exchange.destination < TO_HASH;
    LaneSet untagged = lowering->scoped ? 0 : LANE(LANE_TAG);
    if (lowering->context->ranks == 1 || (known && (lowering->stream.owned & exchange.lanes))) {
        return true;
    }
    lowering->stream.owned = known ? exchange.lanes : 0;
    return lowering_add_inlinable(
        lowering, (Operator){&EXCHANGES[exchange.destination], .reads = exchange.lanes & ~untagged},
        &exchange, sizeof exchange);
}

bool lower_to_owner(Lowering *lowering, Lane lane) {
    return !(lowering->stream.types[lane] & (TYPES_ELEMENT | TYPES_PROPERTIES)) ||
           lower_exchange(lowering, (Exchange){TO_OWNER, LANE(lane)});
}

bool lower_to_parent(Lowering *lowering) {
    return lower_exchange(lowering, (Exchange){TO_PARENT, LANE(LANE_TAG)});
}

bool lower_to_hash(Lowering *lowering, LaneSet lanes) {
    return lower_exchange(lowering, (Exchange){TO_HASH, lanes});
}

bool lower_to_home(Lowering *lowering, Lane lane) {
    return lowering->stream.types[lane] & ~TYPES_ELEMENT
               ? lower_exchange(lowering, (Exchange){TO_HOME, LANE(lane)})
               : lower_to_owner(lowering, lane);
}

bool lower_rebalance(Lowering *lowering) {
    static const OperatorKind REBALANCE = {"rebalance", OPERATOR_STREAMING, .take = run_emit};
    for (size_t i = lowering->subplan->operators.count;
         lowering->context->threads > 1 && i-- > 0;) {
        const OperatorKind *kind = lowering->subplan->operators.items[i]->kind;
        if (!kind->transform) {
            return !kind->expand || lowering_add(lowering, (Operator){&REBALANCE}, NULL, 0);
        }
    }
    return true;
}

static bool gather_all(Arena *arena, const Batches *wave, LaneSet lanes, Batch **all) {
    Buffer mine = {arena};
    Text *incoming;
    VECTOR(Text) packed_batches = {0};
    VECTOR_EACH(batch, wave) {
        TRY(packed_batch_pack(&mine, *batch, lanes, NULL, (*batch)->count));
    }
    TRY(cluster_gather_all(arena, buffer_text(&mine), &incoming));
    for (int rank = 0; rank < arena_context(arena)->ranks; rank++) {
        while (incoming[rank].length) {
            TRY(VECTOR_PUSH(arena, &packed_batches, packed_batch_next(&incoming[rank])));
        }
    }
    return (*all = packed_batches_unpack(arena, packed_batches.items, packed_batches.count));
}

Batch *wave_gather_all(Arena *arena, const Batches *wave, LaneSet lanes) {
    Batch *all;
    return gather_all(arena, wave, lanes, &all) ? all : NULL;
}
