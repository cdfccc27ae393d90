#include "programs/traversal/operators/dedup.h"

#include "base/threads.h"
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/table.h"

static bool keep_rows(Batch *batch, const uint32_t *rows, size_t count) {
    return (count == batch->count || batch_select(batch, rows, count)) && batch_set_bulks(batch, 1);
}

static bool open_seen(OperatorState *run, size_t count, size_t size) {
    OperatorState *lasting;
    TRY(lasting = run_lasting(run));
    TRY(lasting->state || (lasting->state = arena_zeroed(lasting->arena, count, size)));
    run->state = lasting;
    return true;
}

static bool open_bitmap(OperatorState *run) {
    return open_seen(run, bitmap_words(run->graph->projection->owned), sizeof(uint64_t));
}

static bool dedup_vertices(OperatorState *run, Batch *batch, int thread) {
    (void)thread;
    uint64_t *seen = ((OperatorState *)run->state)->state;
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

static bool open_tables(OperatorState *run) {
    return open_seen(run, (size_t)run->context->threads, sizeof(Table *));
}

typedef struct Sifting {
    const OperatorState *run;
    const Batches *wave;
    uint64_t **firsts; /* By batch: a bit for each row that is the first of its kind. */
} Sifting;

/* Each thread goes through the whole wave in order, for its share of the hashes. */
static bool sift_share(void *job, size_t share, int thread) {
    (void)thread;
    const Sifting *sifting = job;
    const OperatorState *lasting = sifting->run->state;
    LaneSet keys = lasting->op->reads;
    Table **table = &((Table **)lasting->state)[share];
    TRY(*table || (*table = table_open(lasting->arena, keys, 0)));
    for (size_t i = 0; i < sifting->wave->count; i++) {
        const Batch *batch = sifting->wave->items[i];
        for (size_t row = 0; row < batch->count; row++) {
            uint64_t hash = row_hash(batch, row, keys);
            uint32_t ordinal;
            bool added = false;
            TRY(table_share(lasting->context, hash) != share ||
                table_intern_hashed(*table, batch, row, hash, &ordinal, &added));
            if (added) {
                bitmap_claim(sifting->firsts[i], row);
            }
        }
    }
    return true;
}

static bool make_sifted(const void *source, size_t piece, Arena *parent, Batch **output) {
    const Sifting *sifting = source;
    const Batch *whole = sifting->wave->items[piece];
    uint32_t *rows;
    size_t count = 0;
    TRY((*output = batch_slice(parent, whole, 0, whole->count)) &&
        ALLOCATE((*output)->arena, rows, whole->count));
    for (uint32_t row = 0; row < whole->count; row++) {
        rows[count] = row;
        count += bitmap_has(sifting->firsts[piece], row);
    }
    (*output)->filled &= sifting->run->op->live;
    return keep_rows(*output, rows, count);
}

static bool dedup_wave(OperatorState *run, const Batches *wave) {
    Sifting sifting = {run, wave};
    Arena *scratch;
    TRY((scratch = arena_child(run->arena)) && ALLOCATE(scratch, sifting.firsts, wave->count));
    for (size_t i = 0; i < wave->count; i++) {
        TRY(ALLOCATE_ZEROED(scratch, sifting.firsts[i], bitmap_words(wave->items[i]->count)));
    }
    TRY(threads_run(run->context, (size_t)run->context->threads, sift_share, &sifting));
    TRY(run_emit_source(run, (BatchSource){wave->count, make_sifted, &sifting}));
    arena_close(scratch);
    return true;
}

bool lower_dedup(Lowering *lowering, LaneSet keys) {
    static const OperatorKind BY_BITMAP = {"dedup vertices",
                                           OPERATOR_WATCHES | OPERATOR_RECOUNTS | OPERATOR_RACES,
                                           .transform = dedup_vertices, .open = open_bitmap};
    static const OperatorKind BY_TABLE = {"dedup", OPERATOR_WATCHES | OPERATOR_RECOUNTS,
                                          .take = dedup_wave, .open = open_tables};
    PhysicalProperties *stream = &lowering->stream;
    Lane first = __builtin_ctzll(keys);
    bool elements = !(stream->shapes[first] & ~TYPES_ELEMENT);
    bool vertices = keys == LANE(first) && stream->shapes[first] == TYPE_BIT(VERTEX) &&
                    !lowering->scoped && !lowering->plan->reshaped && !stream_is_keyed(stream);
    keys |= lowering->scoped ? LANE(LANE_TAG) : 0;
    TRY(elements ? lower_to_owner(lowering, first) : lower_to_hash(lowering, keys));

    /* Which of the duplicates is kept shows only in the other lanes. */
    TRY(lower_in_local_order(lowering, ~keys));
    stream->repeats = false;
    return lowering_add(lowering, (Operator){vertices ? &BY_BITMAP : &BY_TABLE, .reads = keys},
                        NULL, 0);
}
