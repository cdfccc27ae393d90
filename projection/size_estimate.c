#include "projection/size_estimate.h"

#include "base/cluster.h"
#include "base/number.h"
#include "base/threads.h"
#include "projection/share.h"

#include <math.h>

enum {
    REGISTER_BITS = 10,
    REGISTERS = 1 << REGISTER_BITS,
    SAMPLED_PORTIONS = 16,
    PADDING_WORDS = 16, /* They keep the counts of two threads off one cache line. */
};

/* What one thread has counted. */
typedef struct ThreadCounts {
    uint64_t owned;
    uint64_t id_bytes;
    bool has_text_ids;
    uint64_t runs;
    uint64_t *edges_to;        /* By rank. */
    uint64_t pairs[REGISTERS]; /* A HyperLogLog sketch (Flajolet et al., 2007). */
} ThreadCounts;

/* What a rank tells a peer: how many of its edges lead there, and how many of its vertices the peer
 * mirrors. */
typedef struct PeerLink {
    uint64_t edges;
    uint64_t shared;
} PeerLink;

typedef struct Estimating {
    Projection *outline;
    Context *context;
    Arena *scratch;
    Portions portions;
    ThreadCounts *counts;

    /* These bitmaps have a bit for each slot of one rank. */
    uint64_t *shifts;   /* By rank and shard: a slot's bit less its place. */
    uint64_t *sizes;    /* By rank. */
    uint64_t **targets; /* By rank, its vertices that edges from here lead to... */
    uint64_t **sources; /* ...and the owned ones that those edges leave. */
} Estimating;

static uint64_t bit_of(const Estimating *job, int rank, Uuid uuid) {
    Sharding sharding = job->outline->ownership.sharding;
    return job->shifts[(size_t)rank * sharding.shards + uuid_shard(sharding, uuid)] +
           uuid_place(sharding, uuid);
}

static bool prepare(Estimating *job) {
    const Ownership *ownership = &job->outline->ownership;
    Arena *arena = job->scratch;
    size_t ranks = (size_t)ownership->ranks;
    size_t shards = ownership->sharding.shards;
    TRY(ALLOCATE(arena, job->shifts, ranks * shards) && ALLOCATE_ZEROED(arena, job->sizes, ranks));
    for (size_t rank = 0; rank < ranks; rank++) {
        for (uint32_t shard = 0; shard < shards; shard++) {
            const uint64_t *cuts = ownership_cuts(ownership, shard) + rank;
            job->shifts[rank * shards + shard] = job->sizes[rank] - cuts[0];
            job->sizes[rank] += cuts[1] - cuts[0];
        }
    }
    TRY(ALLOCATE(arena, job->targets, ranks) && ALLOCATE(arena, job->sources, ranks));
    for (size_t rank = 0; rank < ranks; rank++) {
        TRY(ALLOCATE_ZEROED(arena, job->targets[rank], bitmap_words(job->sizes[rank])) &&
            ALLOCATE_ZEROED(arena, job->sources[rank],
                            bitmap_words(job->sizes[job->context->rank])));
    }
    TRY(ALLOCATE_ZEROED(arena, job->counts, (size_t)job->context->threads));
    for (int thread = 0; thread < job->context->threads; thread++) {
        TRY(ALLOCATE_ZEROED(arena, job->counts[thread].edges_to, ranks + PADDING_WORDS));
    }
    return ALLOCATE_ZEROED(arena, job->outline->alive, bitmap_words(ownership->slots));
}

static bool count_vertices(void *untyped, size_t index, int thread) {
    const Estimating *job = untyped;
    const Ownership *ownership = &job->outline->ownership;
    ThreadCounts *count = &job->counts[thread];
    Portion portion = job->portions.items[index];
    Arena *scratch;
    TRY((scratch = arena_child(job->scratch)) &&
        share_read(job->outline, &portion, &(Wanted){.ids = true}, scratch, scratch));

    const Uuid *uuids = rows_words(&portion.rows, FACET_PLACE);
    for (size_t row = 0; row < portion.rows.count; row++) {
        bitmap_claim(job->outline->alive, ownership_slot(ownership, uuids[row]));
    }
    if (portion.rows.count) {
        count->owned += portion.rows.count;
        count->id_bytes += column_size(rows_find(&portion.rows, FACET_ID, ""));
        count->has_text_ids |= !rows_words(&portion.rows, FACET_ID);
    }
    arena_close(scratch);
    return true;
}

static void count_run(const Estimating *job, ThreadCounts *count, const EdgeRun *run,
                      const Uuid *targets) {
    int here = job->context->rank;
    for (const Uuid *target = targets; target < targets + run->count; target++) {
        int rank = ownership_rank(&job->outline->ownership, *target);
        count->edges_to[rank]++;
        if (rank != here) {
            bitmap_claim(job->targets[rank], bit_of(job, rank, *target));
            bitmap_claim(job->sources[rank], bit_of(job, here, run->source));
        }
        uint64_t hash = hash_combine(SMALLER(run->source, *target), LARGER(run->source, *target));
        uint64_t zeros = (uint64_t)__builtin_clzll(hash | REGISTERS) + 1;
        count->pairs[hash % REGISTERS] = LARGER(count->pairs[hash % REGISTERS], zeros);
    }
}

static bool count_edges(void *untyped, size_t index, int thread) {
    const Estimating *job = untyped;
    Portion portion = job->portions.items[index];
    Arena *scratch;
    TRY((scratch = arena_child(job->scratch)) &&
        share_read(job->outline, &portion, &(Wanted){.ends = true}, scratch, scratch));
    const Uuid *targets = rows_words(&portion.rows, FACET_TARGET);
    VECTOR_EACH(run, &portion.runs) {
        count_run(job, &job->counts[thread], run, targets + run->row);
    }
    job->counts[thread].runs += portion.runs.count;
    arena_close(scratch);
    return true;
}

static double count_distinct(const uint64_t *registers) {
    double sum = 0;
    double empty = 0;
    for (size_t i = 0; i < REGISTERS; i++) {
        sum += ldexp(1, -(int)registers[i]);
        empty += registers[i] == 0;
    }
    double estimate = 0.72 * REGISTERS * REGISTERS / sum;
    return estimate < 2.5 * REGISTERS && empty > 0 ? REGISTERS * log(REGISTERS / empty) : estimate;
}

static bool add_up_threads(const Estimating *job, SizeEstimate *sizes, PeerLink *links) {
    uint64_t *pairs = job->counts->pairs;
    for (const ThreadCounts *count = job->counts; count < job->counts + job->context->threads;
         count++) {
        sizes->owned += count->owned;
        sizes->id_bytes += count->id_bytes;
        sizes->has_text_ids |= count->has_text_ids;
        sizes->runs += count->runs;
        for (int rank = 0; rank < job->context->ranks; rank++) {
            links[rank].edges += count->edges_to[rank];
            sizes->edges[SIDE_OUT] += count->edges_to[rank];
        }
        for (size_t i = 0; i < REGISTERS; i++) {
            pairs[i] = LARGER(pairs[i], count->pairs[i]);
        }
    }
    Reducer all[] = {{REDUCE_SUM, .word = sizes->edges[SIDE_OUT]},
                     {REDUCE_OR, .word = sizes->has_text_ids}};
    TRY(cluster_reduce(job->context, all, LENGTH(all)) &&
        cluster_reduce_words(job->context, REDUCE_MAX, pairs, REGISTERS));
    sizes->simplicity = fmin(1, count_distinct(pairs) / (double)LARGER(all[0].word, 1));
    sizes->has_text_ids = all[1].word;
    return true;
}

/* A peer mirrors the vertices that it points to, and those that point to it. */
static bool count_mirrors(const Estimating *job, SizeEstimate *sizes, PeerLink *links) {
    int ranks = job->context->ranks;
    Text *outgoing;
    Text *incoming;
    TRY(ALLOCATE(job->scratch, outgoing, (size_t)ranks));
    for (int peer = 0; peer < ranks; peer++) {
        size_t words = bitmap_words(job->sizes[peer]);
        outgoing[peer] = (Text){(const char *)job->targets[peer], words * sizeof(uint64_t)};
        for (size_t i = 0; i < words; i++) {
            sizes->pointed += (uint64_t)__builtin_popcountll(job->targets[peer][i]);
        }
    }
    TRY(cluster_exchange(job->scratch, outgoing, &incoming));
    for (int peer = 0; peer < ranks; peer++) {
        const uint64_t *mentioned = (const uint64_t *)incoming[peer].data;
        for (size_t i = 0; i < incoming[peer].length / sizeof *mentioned; i++) {
            sizes->mentioned += (uint64_t)__builtin_popcountll(mentioned[i]);
            links[peer].shared +=
                (uint64_t)__builtin_popcountll(mentioned[i] | job->sources[peer][i]);
        }
        sizes->shared += links[peer].shared;
        outgoing[peer] = (Text){(const char *)&links[peer], sizeof(PeerLink)};
    }
    TRY(cluster_exchange(job->scratch, outgoing, &incoming));
    for (int peer = 0; peer < ranks; peer++) {
        const PeerLink *link = (const PeerLink *)incoming[peer].data;
        sizes->mirrors += link->shared;
        sizes->edges[SIDE_IN] += link->edges;
    }
    sizes->arriving = sizes->edges[SIDE_IN] - links[job->context->rank].edges;
    return true;
}

static bool scan(Estimating *job, ElementKind kind, Task *task) {
    return share_list(job->outline, kind, job->scratch, &job->portions) &&
           threads_run(job->context, job->portions.count, task, job);
}

bool size_estimate_take(Snapshot *snapshot, bool edges, SizeEstimate *sizes) {
    *sizes = (SizeEstimate){projection_new(snapshot)};
    Estimating job = {sizes->outline, arena_context(snapshot->arena), arena_child(snapshot->arena)};
    PeerLink *links;
    TRY(job.outline && job.scratch && share_choose_owners(job.outline) && prepare(&job));
    TRY(ALLOCATE_ZEROED(job.scratch, links, (size_t)job.context->ranks));
    TRY(scan(&job, KIND_VERTEX, count_vertices));
    TRY(cluster_reduce_words(job.context, REDUCE_OR, job.outline->alive,
                             bitmap_words(job.outline->ownership.slots)));
    TRY(!edges || scan(&job, KIND_EDGE, count_edges));
    TRY(add_up_threads(&job, sizes, links) && count_mirrors(&job, sizes, links));
    job.outline->alive = NULL;
    arena_close(job.scratch);
    return true;
}

static bool measure_row(const SizeEstimate *sizes, Portion portion, const Wanted *wanted,
                        Arena *scratch, double *bytes) {
    TRY(share_read(sizes->outline, &portion, wanted, scratch, scratch));
    Rows rows = portion.rows;
    *bytes = 0;
    VECTOR_EACH(field, &rows.fields) {
        if (facet_is_property((*field)->facet)) {
            *bytes += (double)column_size(&(*field)->column) / (double)LARGER(rows.count, 1);
        }
    }
    arena_clear(scratch);
    return true;
}

bool size_estimate_properties(const SizeEstimate *sizes, ElementKind kind, const Wanted *wanted,
                              uint64_t *bytes) {
    Arena *arena;
    Arena *scratch;
    Portions portions;
    TRY((arena = arena_child(sizes->outline->arena)) && (scratch = arena_child(arena)) &&
        share_list(sizes->outline, kind, arena, &portions));
    size_t stride = portions.count / SAMPLED_PORTIONS + 1;
    double *by_label; /* The bytes of a row in its latest sample, plus one. */
    TRY(ALLOCATE_ZEROED(arena, by_label,
                        sizes->outline->snapshot->manifest->elements[kind]->n_labels));
    double total = 0;
    double rows = 0;
    for (size_t i = 0; i < portions.count; i++) {
        const Portion *portion = &portions.items[i];
        double *known = &by_label[portion->parts[0]->label_index];
        double each = *known - 1;
        if (i % stride == 0 || portion->part_count > 1 || *known == 0) {
            TRY(measure_row(sizes, *portion, wanted, scratch, &each));
            *known = portion->part_count > 1 ? *known : each + 1;
        }
        total += each * (double)portion->stored_rows;
        rows += (double)portion->stored_rows;
    }
    uint64_t own = kind == KIND_VERTEX ? sizes->owned : sizes->edges[SIDE_OUT];
    *bytes = (uint64_t)(total / fmax(rows, 1) * (double)own);
    arena_close(arena);
    return true;
}

bool size_estimate_weight_width(const SizeEstimate *sizes, const Wanted *wanted, uint64_t *width) {
    Arena *arena;
    Portions portions;
    Rows rows = {0};
    TRY((arena = arena_child(sizes->outline->arena)) &&
        share_list(sizes->outline, KIND_EDGE, arena, &portions));
    TRY(!portions.count ||
        snapshot_read(sizes->outline->snapshot, portions.items->parts[0], wanted, arena, &rows));
    *width = 1;
    VECTOR_EACH(field, &rows.fields) {
        for (size_t row = 0; (*field)->facet == FACET_VALUES && row < rows.count; row++) {
            Value value;
            TRY(column_get(&(*field)->column, row, arena, &value));
            double real = value_is_number(value) ? number_to_real(value) : 0;
            *width = LARGER(*width, reals_exact_width(&real, 1));
        }
    }
    arena_close(arena);
    return true;
}
