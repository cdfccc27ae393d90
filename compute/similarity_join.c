/* A wave takes the next sources in the order of ids. A source's owner finds its own best matches,
 * and sends the set to the ranks that hold any of its neighbours, with the score to beat. The best
 * of all are merged on the rank that will write the source's rows. So a pair is scored on one rank,
 * and never travels unless it is among that rank's best. */
#include "compute/similarity_join.h"

#include "base/progress.h"
#include "base/threads.h"
#include "compute/mail.h"

enum {
    /* What a wave may bring to a rank, for each row of a batch. */
    MATCHES_PER_ROW = 16,
    NEIGHBOURS_PER_ROW = 128,

    /* A set is large if it has more neighbours than a batch has rows, divided by this. */
    LARGE_SET_SHARE = 8,
    LOOK_AHEAD = 32,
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

/* The header of a probe as it travels. The handles of `count` neighbours follow, and then any
 * weights of theirs. A probe that a rank sends to itself has no neighbours. */
typedef struct ProbeMessage {
    VertexHandle source;
    uint32_t slot; /* The source's place in the wave. */
    uint32_t count;
    double size;
    double least_score;
} ProbeMessage;

typedef struct MatchMessage {
    VertexHandle source;
    uint32_t slot;
    uint32_t count;
    SimilarMatch matches[];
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
    *header = (ProbeMessage){handle_of(join->engine->context->rank, vertex),
                             (uint32_t)(join->order.positions[source] - join->begin), 0, probe.size,
                             probe.least_score};
    return probe;
}

static bool send_probe(const Join *join, const Probe *probe, ProbeMessage header, int rank,
                       Buffer *box) {
    const PostingRanks *posting_ranks = join->similar->index.posting_ranks;
    const VertexIndex *neighbours = probe->neighbours;
    ASSUME(posting_ranks);
    TRY(buffer_reserve(box, sizeof header + (2 * probe->count + 1) * sizeof(VertexHandle)));
    ProbeMessage *message = (ProbeMessage *)(box->items + box->count);
    VertexHandle *handles = (VertexHandle *)(message + 1);
    for (size_t i = 0, count = probe->count; i < count; i++) {
        __builtin_prefetch(&posting_ranks[neighbours[SMALLER(i + LOOK_AHEAD, count - 1)]]);
        handles[header.count] = posting_ranks[neighbours[i]].vertex;
        header.count += posting_ranks[neighbours[i]].ranks >> rank % 64 & 1;
    }
    size_t words = header.count;
    for (size_t i = 0; probe->weights && i < probe->count; i++) {
        memcpy(&handles[words], &probe->weights[i], sizeof(double));
        words += posting_ranks[neighbours[i]].ranks >> rank % 64 & 1;
    }
    *message = header;
    box->count += header.count ? sizeof header + words * sizeof(VertexHandle) : 0;
    return true;
}

/* Mails the matches that this rank has for a probe. If they are `top_k`, no other rank need look at
 * lower scores. */
static bool search(const Join *join, const Probe *probe, ProbeMessage *header, int thread) {
    Buffer *box = mail_box(join->matches, thread, (int)(header->slot / join->slots_per_rank));
    size_t start = box->count;
    TRY(buffer_append(box, &(MatchMessage){header->source, header->slot}, sizeof(MatchMessage)) &&
        similar_sets_search(join->similar, probe, thread, box));
    MatchMessage *message = (MatchMessage *)(box->items + start);
    message->count = (uint32_t)((box->count - start - sizeof *message) / sizeof(SimilarMatch));
    if (message->count == join->similar->query.top_k) {
        header->least_score = message->matches[message->count - 1].score;
    }
    box->count = message->count ? box->count : start;
    return true;
}

/* A rank searches for its own large sets only after the exchange, with the probes that it receives.
 * The other ranks would otherwise wait for it. */
static bool is_deferred(const Join *join, const Probe *probe) {
    const Context *context = join->engine->context;
    return context->ranks > 1 && probe->count > context->chunk_sizes.batch_rows / LARGE_SET_SHARE;
}

static bool search_own(void *job, size_t begin, size_t end, int thread) {
    const Join *join = job;
    const Context *context = join->engine->context;
    const PostingRanks *posting_ranks = join->similar->index.posting_ranks;
    ProbeMessage header;
    Probe probes[SEARCHES_PER_TASK];
    size_t count = 0;
    for (size_t i = begin; i < end; i++) {
        probes[count] = own_probe(join, join->first_source + i, &header);
        count += !is_deferred(join, &probes[count]);
    }
    TRY(similar_sets_locate(join->similar, probes, count, thread));
    for (size_t i = begin, located = 0; i < end; i++) {
        Probe probe = own_probe(join, join->first_source + i, &header);
        bool deferred = is_deferred(join, &probe);
        for (size_t k = 0; posting_ranks && k < SMALLER(probe.count, LOOK_AHEAD); k++) {
            __builtin_prefetch(&posting_ranks[probe.neighbours[k]]);
        }
        TRY(deferred || search(join, &probes[located++], &header, thread));
        for (int rank = 0; rank < context->ranks; rank++) {
            Buffer *box = mail_box(join->probes, thread, rank);
            TRY(rank != context->rank ? send_probe(join, &probe, header, rank, box)
                                      : !deferred || buffer_append(box, &header, sizeof header));
        }
    }
    return true;
}

static bool exchange_probes(Join *join) {
    Context *context = join->engine->context;
    size_t per_neighbour =
        sizeof(VertexHandle) + (join->similar->sets.weights ? sizeof(double) : 0);
    Text *incoming;
    TRY(mail_deliver(join->probes, &incoming));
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

/* Makes a probe of a message, whose handles it overwrites with local indexes. */
static Probe received_probe(const Join *join, ProbeMessage *message) {
    const Mirrors mirrors = join->engine->projection->mirrors;
    if (handle_rank(message->source) == mirrors.rank) {
        return similar_sets_probe(join->similar, handle_index(message->source));
    }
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
    return (Probe){(const VertexIndex *)items, weights,  count, message->size,
                   message->least_score,       NOT_FOUND};
}

static bool search_received(void *job, size_t begin, size_t end, int thread) {
    const Join *join = job;
    ProbeMessage *const *messages = join->received.items + begin;
    Probe probes[SEARCHES_PER_TASK];
    for (size_t i = 0; i < end - begin; i++) {
        probes[i] = received_probe(join, messages[i]);
    }
    TRY(similar_sets_locate(join->similar, probes, end - begin, thread));
    for (size_t i = 0; i < end - begin; i++) {
        TRY(search(join, &probes[i], messages[i], thread));
    }
    return true;
}

/* The matches that one rank found for one source, from the best that is left. */
typedef struct MatchList {
    const SimilarMatch *next;
    const SimilarMatch *end;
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
            rest = text_from(rest, sizeof *message + message->count * sizeof(SimilarMatch));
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
    TRY(choose_wave(join) && threads_run_ranges(context, join->end_source - join->first_source,
                                                SEARCHES_PER_TASK, search_own, join));
    TRY(exchange_probes(join) && threads_run_ranges(context, join->received.count,
                                                    SEARCHES_PER_TASK, search_received, join));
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
    TRY(id_order_number(engine, sources ? &candidates : &similar->vertices, &join->order));
    join->most_sources = sources_per_wave(
        engine->context, SMALLER(similar->query.top_k, engine->projection->totals[KIND_VERTEX]));
    progress_begin_with_rate(engine->context, "comparing", join->order.total, join->order.total,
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
