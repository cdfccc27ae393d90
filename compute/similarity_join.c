/* A wave takes the next sources in the order of ids. Each source's set goes to the ranks that hold
 * any of its neighbours, each of them finds its own best matches, and those are merged on the rank
 * that will write the source's rows. So a pair is scored on one rank, and never travels unless it
 * is among that rank's best. */
#include "compute/similarity_join.h"

#include "base/progress.h"
#include "base/threads.h"
#include "compute/mail.h"

enum {
    /* What a wave may bring to a rank, for each row of a batch. */
    MATCHES_PER_ROW = 16,
    NEIGHBOURS_PER_ROW = 128,

    SEARCHES_PER_TASK = 16,
    BYTES_PER_MATCH = 320, /* In mail, in the wave, and as a row that is being written. */
};

typedef struct Join {
    Engine *engine;
    const SimilarSets *similar;
    IdOrder order;
    uint64_t most_sources; /* Of a wave. */
    Mail *probes;
    Mail *matches;

    /* The wave has the positions from `begin` up to `end`, and those sources of this rank. */
    uint64_t begin;
    uint64_t end;
    size_t first_source;
    size_t end_source;
    uint64_t slots_per_rank;
    VECTOR(struct ProbeMessage *) received;
} Join;

/* It is followed by the handles of `count` neighbours, and then by their weights if they have any.
 */
typedef struct ProbeMessage {
    VertexHandle source;
    uint32_t slot; /* The source's place in the wave. */
    uint32_t count;
    double size;
} ProbeMessage;

typedef struct MatchMessage {
    VertexHandle source;
    uint32_t slot;
    uint32_t count;
    Match matches[];
} MatchMessage;

static bool choose_wave(Join *join) {
    const Context *context = join->engine->context;
    const IdOrder *order = &join->order;
    join->begin = join->end;
    join->first_source = join->end_source;
    Reducer end = {REDUCE_MIN, .word = SMALLER(order->total, join->begin + join->most_sources)};
    uint64_t room = context->chunk_sizes.batch_rows * NEIGHBOURS_PER_ROW / (size_t)context->ranks;
    uint64_t neighbours = 0;
    for (size_t i = join->first_source;
         context->ranks > 1 && i < order->vertices.count && order->positions[i] < end.word; i++) {
        neighbours += similar_sets_probe(join->similar, order->vertices.items[i]).count;
        end.word = neighbours > room ? order->positions[i] + 1 : end.word;
    }
    TRY(engine_end_superstep(join->engine, &end, 1));

    join->end = end.word;
    join->slots_per_rank = divide_up(join->end - join->begin, (uint64_t)context->ranks);
    while (join->end_source < order->vertices.count &&
           order->positions[join->end_source] < join->end) {
        join->end_source++;
    }
    return true;
}

static Probe own_probe(const Join *join, size_t source, ProbeMessage *header) {
    VertexIndex vertex = join->order.vertices.items[source];
    Probe probe = similar_sets_probe(join->similar, vertex);
    *header =
        (ProbeMessage){handle_of(join->engine->context->rank, vertex),
                       (uint32_t)(join->order.positions[source] - join->begin), 0, probe.size};
    return probe;
}

static bool send_probe(const Join *join, const Probe *probe, ProbeMessage header, int rank,
                       Buffer *box) {
    const Mirrors mirrors = join->engine->projection->mirrors;
    const uint64_t *holding = join->similar->index.holding_ranks;
    TRY(buffer_reserve(box, sizeof header + (2 * probe->count + 1) * sizeof(VertexHandle)));
    ProbeMessage *message = (ProbeMessage *)(box->items + box->count);
    VertexHandle *handles = (VertexHandle *)(message + 1);
    for (size_t i = 0; i < probe->count; i++) {
        handles[header.count] = mirrors_handle(&mirrors, probe->neighbours[i]);
        header.count += holding[probe->neighbours[i]] >> rank % 64 & 1;
    }
    size_t words = header.count;
    for (size_t i = 0; probe->weights && i < probe->count; i++) {
        memcpy(&handles[words], &probe->weights[i], sizeof(double));
        words += holding[probe->neighbours[i]] >> rank % 64 & 1;
    }
    *message = header;
    box->count += header.count ? sizeof header + words * sizeof(VertexHandle) : 0;
    return true;
}

static bool send_probes(void *job, size_t begin, size_t end, int thread) {
    const Join *join = job;
    const Context *context = join->engine->context;
    for (size_t i = begin; i < end; i++) {
        ProbeMessage header;
        Probe probe = own_probe(join, join->first_source + i, &header);
        for (int rank = 0; rank < context->ranks; rank++) {
            TRY(rank == context->rank ||
                send_probe(join, &probe, header, rank, mail_box(join->probes, thread, rank)));
        }
    }
    return true;
}

static bool exchange_probes(Join *join) {
    Context *context = join->engine->context;
    size_t per_neighbour =
        sizeof(VertexHandle) + (join->similar->sets.weights ? sizeof(double) : 0);
    Text *incoming;
    TRY(threads_run_ranges(context, join->end_source - join->first_source, SEARCHES_PER_TASK,
                           send_probes, join) &&
        mail_deliver(join->probes, &incoming));
    join->received.count = 0;
    for (int rank = 0; rank < context->ranks; rank++) {
        for (Text rest = incoming[rank]; rest.length;) {
            ProbeMessage *message = (ProbeMessage *)rest.data;
            TRY(VECTOR_PUSH(join->engine->arena, &join->received, message));
            rest = text_from(rest, sizeof *message + message->count * per_neighbour);
        }
    }
    return true;
}

/* Turns the handles into indexes, in their place. */
static Probe received_probe(const Join *join, ProbeMessage *message) {
    const Mirrors mirrors = join->engine->projection->mirrors;
    char *items = (char *)(message + 1);
    size_t sent = message->count;
    double *weights = join->similar->sets.weights ? (double *)items + sent : NULL;
    size_t count = 0;
    for (size_t i = 0; i < sent; i++) {
        VertexHandle handle;
        memcpy(&handle, items + i * sizeof handle, sizeof handle);
        VertexIndex neighbour = mirrors_find(&mirrors, handle);
        memcpy(items + count * sizeof neighbour, &neighbour, sizeof neighbour);
        if (weights) {
            weights[count] = weights[i];
        }
        count += neighbour != NOT_FOUND;
    }
    return (Probe){(const VertexIndex *)items, weights, count, message->size, NOT_FOUND};
}

static bool search(void *job, size_t begin, size_t end, int thread) {
    const Join *join = job;
    size_t own = join->end_source - join->first_source;
    ProbeMessage headers[SEARCHES_PER_TASK];
    Probe probes[SEARCHES_PER_TASK];
    for (size_t i = begin; i < end; i++) {
        if (i < own) {
            probes[i - begin] = own_probe(join, join->first_source + i, &headers[i - begin]);
        } else {
            headers[i - begin] = *join->received.items[i - own];
            probes[i - begin] = received_probe(join, join->received.items[i - own]);
        }
    }
    TRY(similar_sets_locate(join->similar, probes, end - begin, thread));
    for (size_t i = 0; i < end - begin; i++) {
        ProbeMessage header = headers[i];
        Buffer *box = mail_box(join->matches, thread, (int)(header.slot / join->slots_per_rank));
        size_t start = box->count;
        TRY(buffer_append(box, &(MatchMessage){header.source, header.slot}, sizeof(MatchMessage)) &&
            similar_sets_search(join->similar, &probes[i], thread, box));
        size_t count = (box->count - start - sizeof(MatchMessage)) / sizeof(Match);
        ((MatchMessage *)(box->items + start))->count = (uint32_t)count;
        box->count = count ? box->count : start;
    }
    return true;
}

/* The matches that one rank found for one source, from the best that is left. */
typedef struct MatchList {
    const Match *next;
    const Match *end;
} MatchList;

typedef struct Merge {
    size_t ranks;
    MatchList *lists; /* By this rank's slot, and then by rank. */
    VertexHandle *sources;
    uint64_t *starts; /* Of each slot's rows. */
    RowWave *wave;
} Merge;

static bool merge_slots(void *job, Visit visit) {
    const Merge *merge = job;
    for (size_t slot = visit.begin; slot < visit.end; slot++) {
        MatchList *lists = merge->lists + slot * merge->ranks;
        for (uint64_t row = merge->starts[slot]; row < merge->starts[slot + 1]; row++) {
            MatchList *best = lists;
            for (MatchList *list = lists + 1; list < lists + merge->ranks; list++) {
                bool wins = best->next == best->end ||
                            (list->next != list->end && match_precedes(list->next, best->next));
                best = wins ? list : best;
            }
            merge->wave->vertices[2 * row] = merge->sources[slot];
            merge->wave->vertices[2 * row + 1] = best->next->vertex;
            merge->wave->scores[row] = best->next++->score;
        }
    }
    return true;
}

static bool merge_matches(const Join *join, Arena *arena, RowWave *wave) {
    size_t slots = join->slots_per_rank;
    Merge merge = {(size_t)join->engine->context->ranks, .wave = wave};
    Text *incoming;
    TRY(mail_deliver(join->matches, &incoming) &&
        ALLOCATE_ZEROED(arena, merge.lists, slots * merge.ranks) &&
        ALLOCATE(arena, merge.sources, slots) && ALLOCATE_ZEROED(arena, merge.starts, slots + 1));
    for (size_t rank = 0; rank < merge.ranks; rank++) {
        for (Text rest = incoming[rank]; rest.length;) {
            const MatchMessage *message = (const MatchMessage *)rest.data;
            size_t slot = message->slot - (size_t)join->engine->context->rank * slots;
            merge.lists[slot * merge.ranks + rank] =
                (MatchList){message->matches, message->matches + message->count};
            merge.sources[slot] = message->source;
            merge.starts[slot + 1] += message->count;
            rest = text_from(rest, sizeof *message + message->count * sizeof(Match));
        }
    }
    for (size_t slot = 0; slot < slots; slot++) {
        merge.starts[slot + 1] =
            merge.starts[slot] + SMALLER(merge.starts[slot + 1], join->similar->query.top_k);
    }
    wave->count = merge.starts[slots];
    return ALLOCATE(arena, wave->vertices, 2 * wave->count) &&
           ALLOCATE(arena, wave->scores, wave->count) &&
           engine_visit_rows(join->engine, slots, merge_slots, &merge, NULL, 0);
}

static bool next_wave(void *program, Arena *arena, RowWave *wave) {
    Join *join = program;
    Context *context = join->engine->context;
    TRY(choose_wave(join) && (context->ranks == 1 || exchange_probes(join)));
    TRY(threads_run_ranges(context, join->end_source - join->first_source + join->received.count,
                           SEARCHES_PER_TASK, search, join));
    progress_add(context, join->end - join->begin);
    *wave = (RowWave){.is_last = join->end == join->order.total};
    return merge_matches(join, arena, wave);
}

/* Enough for each thread to have a task, even if their matches are many. */
static uint64_t sources_per_wave(const Context *context, uint64_t top_k) {
    return LARGER(context->chunk_sizes.batch_rows * MATCHES_PER_ROW / LARGER(top_k, 1),
                  (uint64_t)context->threads * SEARCHES_PER_TASK);
}

bool similarity_join_open(Engine *engine, const SimilarSets *similar, const Indexes *sources,
                          RowStream *stream) {
    Join *join;
    Indexes candidates = {0};
    TRY(ALLOCATE(engine->arena, join, 1));
    *join = (Join){engine, similar};
    *stream = (RowStream){next_wave, join, .has_pairs = true};
    for (size_t i = 0; sources && i < sources->count; i++) {
        TRY(similar->numbers[sources->items[i]] == NOT_FOUND ||
            VECTOR_PUSH(engine->arena, &candidates, sources->items[i]));
    }
    TRY(id_order_number(engine, similar->keys, sources ? &candidates : &similar->vertices,
                        &join->order));
    join->most_sources = sources_per_wave(
        engine->context, SMALLER(similar->query.top_k, engine->projection->totals[KIND_VERTEX]));
    progress_begin_over(engine->context, "comparing", join->order.total, join->order.total,
                        "vertices");
    return (join->probes = mail_open(engine->arena)) && (join->matches = mail_open(engine->arena));
}

void estimate_similarity_join(MemoryEstimate *estimate, uint64_t top_k) {
    const Context *context = arena_context(estimate->sizes.outline->arena);
    uint64_t vertices = snapshot_count(estimate->sizes.outline->snapshot, KIND_VERTEX);
    top_k = SMALLER(top_k, vertices);
    uint64_t sources = SMALLER(sources_per_wave(context, top_k), vertices);
    estimate_pieces(estimate, estimate->sizes.owned * (sizeof(VertexIndex) + sizeof(uint64_t)));
    uint64_t ranks = (uint64_t)context->ranks;
    estimate_pieces(estimate, sources * top_k * BYTES_PER_MATCH / ranks);
    estimate_wave_ids(estimate, 2 * sources * top_k / ranks);

    uint64_t edges = snapshot_count(estimate->sizes.outline->snapshot, KIND_EDGE);
    uint64_t probed = SMALLER(context->chunk_sizes.batch_rows * NEIGHBOURS_PER_ROW,
                              edges / LARGER(vertices, 1) * sources);
    estimate_pieces(estimate, probed / ranks * (ranks - 1) * sizeof(VertexHandle));
}
