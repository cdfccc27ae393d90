/* An expansion fused with the merge after it. Rows that are only a vertex and a bulk are a vector,
 * and a hop multiplies that by the adjacency matrix. It reads the projection's lists in place, and
 * exchanges one value for each mirror. While the rows are few they stay a list, and a hop costs
 * only what their edges do. */
#include "base/cluster.h"
#include "base/threads.h"
#include "compute/count_spmv.h"
#include "compute/flow.h"
#include "programs/traversal/physical/operators.h"

enum {
    /* Rows stay a list while they, and their edges, are fewer than the vertices over this. */
    SPARSE_SHARE = 32,
    /* Pulling over all edges pays once the senders have one in this many of them. */
    PULLED_SHARE = 32,
    PIECE_BATCHES = 2,
    WAVE_PIECES = 8, /* The size of a wave of output, in pieces for each thread. */
};

typedef struct Multiplication {
    const VectorState *state;
    Engine engine;
    RecordBuffer *few; /* The sparse form, by thread: records of a vertex and its bulk. */
    pthread_mutex_t lock;
    /* The dense form, by owned vertex of the projection; NULL while the rows are sparse. */
    uint64_t *_Atomic bulks;

    /* The rest is used while the receiving vertices are passed on. */
    /* If not 0, all senders had this bulk, and `bulks` counts each receiver's edges from vertices
     * that did not send. */
    uint64_t uniform;
    uint64_t first_slot;
    RecordBlock *pieces;
    Code *records;
} Multiplication;

static bool open_multiplication(VectorState *state) {
    Multiplication *multiplication;
    Arena *arena;
    TRY((arena = arena_child(state->arena)) && (state->data = ALLOCATE(arena, multiplication, 1)));
    *multiplication =
        (Multiplication){state, engine_of(arena, state->execution->plan->access->projection),
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    return ALLOCATE_ZEROED(arena, multiplication->few, (size_t)state->context->threads);
}

static bool make_dense(Multiplication *multiplication) {
    pthread_mutex_lock(&multiplication->lock);
    if (!multiplication->bulks) {
        multiplication->bulks =
            arena_zeroed(multiplication->engine.arena, multiplication->engine.projection->owned,
                         sizeof(uint64_t));
    }
    pthread_mutex_unlock(&multiplication->lock);
    return multiplication->bulks != NULL;
}

static void add_atomically(uint64_t *sum, uint64_t term) {
    uint64_t before = __atomic_load_n(sum, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(sum, &before, add_saturating(before, term), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

static bool add_senders(VectorState *state, Frame *frame, size_t worker) {
    Multiplication *multiplication = state->data;
    const Numbering numbering = *state->execution->numbering;
    const Code *vertices = frame_read(frame, state->op->key);
    const Code *weights =
        expressions_have(state->op->live_before, BULK_ID) ? frame_read(frame, BULK_ID) : NULL;
    size_t count = frame->count;
    uint64_t *bulks = multiplication->bulks;
    if (!bulks) {
        RecordBuffer *few = &multiplication->few[worker];
        Code *records;
        TRY(records = record_buffer_extend(multiplication->engine.arena, few, 2, count));
        for (size_t i = 0; i < count; i++) {
            records[2 * i] = vertices[i];
            records[2 * i + 1] = weights ? weights[i] : 1;
        }
        return few->count * (size_t)state->context->threads * SPARSE_SHARE <=
                   multiplication->engine.projection->owned ||
               make_dense(multiplication);
    }

    /* Ascending vertices are distinct, so no other thread adds to their sums. */
    bool is_shared =
        state->context->threads > 1 && !expressions_have(frame->ascending, state->op->key);
    for (size_t i = 0; i < count; i++) {
        uint64_t *sum = &bulks[numbering.indexes[vertices[i] >> numbering.rank_bits]];
        if (is_shared) {
            add_atomically(sum, weights ? weights[i] : 1);
        } else {
            *sum = add_saturating(*sum, weights ? weights[i] : 1);
        }
    }
    return true;
}

static bool add_receiver(Arena *arena, HashTable *seen, Indexes *places, RecordBuffer *outgoing,
                         Code vertex, uint64_t bulk) {
    uint32_t ordinal;
    TRY(hash_table_intern(seen, vertex, &ordinal));
    if (ordinal == places->count) {
        Code *record;
        TRY(VECTOR_PUSH(arena, places, (uint32_t)outgoing->words.count) &&
            (record = record_buffer_extend(arena, outgoing, 2, 1)));
        record[0] = 0;
        record[1] = vertex;
    }
    ASSUME(places->items && outgoing->words.items);
    Code *sum = &outgoing->words.items[places->items[ordinal]];
    *sum = add_saturating(*sum, bulk);
    return true;
}

/* Sends along each sender's edges. A receiver gets one row from each rank that reaches it. */
static bool send_sparsely(VectorState *state, const RecordBlocks *senders) {
    const Multiplication *multiplication = state->data;
    const Numbering *numbering = state->execution->numbering;
    Projection *projection = multiplication->engine.projection;
    Arena *arena = multiplication->engine.arena;
    EdgeSelection selection = {state->op->relation->direction};
    RecordTable receivers = {state->op->writes};
    RecordBuffer *outgoing;
    HashTable seen = {arena};
    Indexes places = {0};
    TRY(projection_require(projection, selection.direction) &&
        ALLOCATE_ZEROED(arena, outgoing, (size_t)state->context->ranks));
    VECTOR_EACH(block, senders) {
        for (const Code *sender = block->words; sender < block->words + 2 * block->count;
             sender += 2) {
            for (size_t i = 0; i < edge_selection_slices(&selection); i++) {
                Slice slice = edge_selection_slice(
                    &selection, projection, numbering->indexes[*sender >> numbering->rank_bits], i);
                for (size_t k = 0; k < slice.count; k++) {
                    Code vertex = numbering->codes[slice.items[k]];
                    TRY(add_receiver(arena, &seen, &places,
                                     &outgoing[numbering_owner(numbering, vertex)], vertex,
                                     sender[1]));
                }
            }
        }
    }
    return records_exchange(arena, outgoing, 1, 2, &receivers.blocks) &&
           vector_emit(state, &receivers);
}

enum {
    EDGES,
    LEAST_BULK, /* Among the senders that have edges. */
    MOST_BULK,
    SENDER_FIGURES,
};

VECTORISED static bool summarise_senders(void *closure, Visit visit) {
    const Multiplication *multiplication = closure;
    const Relation *relation = multiplication->state->op->relation;
    const VertexIndex *indexes =
        multiplication->state->execution->numbering->indexes + relation->first_slot;
    const uint32_t *starts = relation->starts;
    const uint64_t *bulks = multiplication->bulks;
    uint64_t edges = 0;
    uint64_t below_least = UINT64_MAX - 1;
    uint64_t most = 0;
    for (size_t row = visit.begin; row < visit.end; row++) {
        uint64_t degree = starts[row + 1] - starts[row];
        uint64_t bulk =
            (indexes[row] == NOT_FOUND ? 0 : bulks[indexes[row]]) & -(uint64_t)(degree > 0);
        edges += degree & -(uint64_t)(bulk > 0);
        below_least = SMALLER(below_least, bulk - 1);
        most = LARGER(most, bulk);
    }
    visit.reducers[EDGES].word = edges;
    visit.reducers[LEAST_BULK].word = below_least + 1;
    visit.reducers[MOST_BULK].word = most;
    return true;
}

static bool send_by_flow(Multiplication *multiplication, const EdgeSelection *selection,
                         const Combiner *combiner) {
    const uint64_t *bulks = multiplication->bulks;
    Flow *flow;
    uint64_t senders;
    TRY(flow = flow_open(&multiplication->engine, combiner, *selection));
    for (VertexIndex vertex = 0; vertex < multiplication->engine.projection->owned; vertex++) {
        TRY(!bulks[vertex] || flow_post(flow, 0, vertex, (Message){bulks[vertex]}));
    }
    arena_release(bulks);
    multiplication->bulks = &flow->inbox->word;
    return flow_deliver(flow, &senders);
}

/* Replaces each vertex's bulk by the sum of those that it receives. */
static bool send_densely(const VectorState *state) {
    Multiplication *multiplication = state->data;
    Engine *engine = &multiplication->engine;
    const Relation *relation = state->op->relation;
    EdgeSelection selection = {relation->direction};
    Reducer sent[SENDER_FIGURES] = {{REDUCE_SUM}, reducer_empty(REDUCE_MIN), {REDUCE_MAX}};
    TRY(engine_visit(engine, relation->slots, summarise_senders, multiplication, sent,
                     SENDER_FIGURES));
    uint64_t edges = sent[EDGES].word;
    uint64_t most = sent[MOST_BULK].word;

    /* If nearly all edges carry the same bulk, a vertex receives that bulk times its degree, less
     * the edges that carry none. Only those are then followed. */
    bool can_push =
        !direction_has(selection.direction, SIDE_IN) || engine->projection->sides[SIDE_IN].starts;
    if (sent[LEAST_BULK].word == most &&
        (edges == relation->size || (can_push && relation->size - edges <= edges / PULLED_SHARE))) {
        multiplication->uniform = most;
        if (edges == relation->size) {
            multiplication->bulks = NULL;
            return true;
        }
        multiplication->bulks = count_spmv_missing(engine, &selection, multiplication->bulks);
        return multiplication->bulks != NULL;
    }

    bool pulls = (edges >= relation->size / PULLED_SHARE || !can_push) &&
                 edge_selection_can_reverse(&selection, engine->projection);
    if (pulls && !expressions_have(state->op->live, BULK_ID)) {
        return count_spmv_reach(engine, &selection, multiplication->bulks);
    }
    if (multiply_saturating(most, edges) == UINT64_MAX) {
        return send_by_flow(multiplication, &selection, &COMBINE_SATURATING_SUM);
    }
    return pulls && most <= UINT32_MAX
               ? count_spmv_extend(engine, &selection, most, multiplication->bulks)
               : send_by_flow(multiplication, &selection, &COMBINE_SUM);
}

static size_t piece_slots(const Context *context) {
    return PIECE_BATCHES * context->chunk_sizes.batch_rows;
}

static bool list_receivers(void *job, size_t begin, size_t end, int thread) {
    (void)thread;
    const Multiplication *multiplication = job;
    const Numbering numbering = *multiplication->state->execution->numbering;
    const Relation *reverse = multiplication->state->op->other_relation;
    const uint32_t *starts = reverse->starts + (multiplication->first_slot - reverse->first_slot);
    const VertexIndex *indexes = numbering.indexes + multiplication->first_slot;
    const uint64_t *bulks = multiplication->bulks;
    uint64_t uniform = multiplication->uniform;
    Code vertex = numbering_code(&numbering, multiplication->first_slot + begin);
    Code *records = multiplication->records + 2 * begin;
    size_t count = 0;
    for (size_t i = begin; i < end; i++, vertex += (Code)1 << numbering.rank_bits) {
        uint64_t bulk = bulks && indexes[i] != NOT_FOUND ? bulks[indexes[i]] : 0;
        bulk = uniform ? multiply_saturating(uniform, starts[i + 1] - starts[i] - bulk) : bulk;
        records[2 * count] = bulk;
        records[2 * count + 1] = vertex;
        count += bulk > 0;
    }
    multiplication->pieces[begin / piece_slots(multiplication->state->context)] =
        (RecordBlock){records, count};
    return true;
}

/* Passes the receiving vertices on, in waves that fit the caches. All ranks have the same slots,
 * and so the same number of waves. */
static bool emit_receivers(VectorState *state) {
    Multiplication *multiplication = state->data;
    const Relation *reverse = state->op->other_relation;
    size_t stride = piece_slots(state->context);
    size_t pieces = WAVE_PIECES * (size_t)state->context->threads;
    uint64_t end = reverse->first_slot + reverse->slots;
    TRY(ALLOCATE(multiplication->engine.arena, multiplication->pieces, pieces) &&
        ALLOCATE(multiplication->engine.arena, multiplication->records,
                 2 * SMALLER(pieces * stride, reverse->slots)));
    for (multiplication->first_slot = reverse->first_slot; multiplication->first_slot < end;
         multiplication->first_slot += pieces * stride) {
        size_t count = SMALLER(pieces * stride, end - multiplication->first_slot);
        RecordTable receivers = {state->op->writes,
                                 {multiplication->pieces, divide_up(count, stride)},
                                 .ascending = state->op->writes & ~ONLY(BULK_ID)};
        TRY(threads_run_ranges(state->context, count, stride, list_receivers, multiplication) &&
            vector_emit(state, &receivers));
    }
    return true;
}

static bool finish_multiplication(VectorState *state) {
    Multiplication *multiplication = state->data;
    const Numbering *numbering = state->execution->numbering;
    RecordBlocks few = {0};
    Reducer sizes[] = {{REDUCE_SUM}, {REDUCE_OR, .word = multiplication->bulks != NULL}};
    TRY(record_blocks_add(multiplication->engine.arena, &few, multiplication->few,
                          (size_t)state->context->threads));
    VECTOR_EACH(block, &few) {
        for (size_t i = 0; i < block->count; i++) {
            sizes[0].word += relation_degree(state->op->relation, block->words[2 * i]);
        }
    }
    TRY(cluster_reduce(state->context, sizes, LENGTH(sizes)));

    if (!sizes[1].word &&
        sizes[0].word * SPARSE_SHARE <= multiplication->engine.projection->totals[KIND_VERTEX]) {
        TRY(!sizes[0].word || send_sparsely(state, &few));
    } else {
        TRY(make_dense(multiplication));
        uint64_t *bulks = multiplication->bulks;
        VECTOR_EACH(block, &few) {
            for (size_t i = 0; i < block->count; i++) {
                uint64_t *sum =
                    &bulks[numbering->indexes[block->words[2 * i] >> numbering->rank_bits]];
                *sum = add_saturating(*sum, block->words[2 * i + 1]);
            }
        }
        TRY(send_densely(state) && emit_receivers(state));
    }
    arena_close(multiplication->engine.arena);
    return true;
}

const VectorKind MULTIPLY = {"expand and merge", .absorb = add_senders, .open = open_multiplication,
                             .finish = finish_multiplication};
