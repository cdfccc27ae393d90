/* A rank sums the rows of its members of each community. If another rank owns the coarse vertex,
 * that partial row is sent there, to be summed with the rest. */
#include "compute/coarsening.h"

#include "base/threads.h"
#include "compute/remote.h"
#include "compute/weight_tally.h"

enum {
    /* Rank 0 takes a level with at most so many batches of vertices and entries. */
    GATHERED_BATCHES = 16,
    STRETCH = 1024,   /* The most coarse vertices of a task. */
    STRETCH_WORK = 8, /* The entries that a task reads, in batches. */
    MEMBER_LOOK_AHEAD = 4,
};

#define UNUSED_LABEL UINT64_MAX

/* A partial row is a header, whose vertex is the row's and whose weight is its length, and then its
 * entries. */
typedef struct RowEntry {
    VertexHandle vertex;
    uint64_t weight;
} RowEntry;

typedef struct PartialRow {
    const RowEntry *header;
    struct PartialRow *next;
} PartialRow;

/* The owned vertices of the finer graph, grouped by their label or by their coarse vertex. */
typedef struct Groups {
    VertexIndex *starts;
    VertexIndex *members;
} Groups;

/* The rows that a thread has summed, before it knows where they go. */
typedef struct RowStretch {
    Indexes neighbours;
    Words weights;
    char padding[80];
} RowStretch;

typedef struct Coarsening {
    const Membership *membership;
    const WeightedGraph *fine;
    WeightedGraph *coarse;
    Engine scratch;
    WeightTally *tallies;

    VertexHandle *handles; /* By label, the coarse vertex. */
    VertexIndex *indexes;  /* By label, the coarse vertex's local index. */
    VertexIndex *parents; /* By local vertex of the finer graph, the coarse vertex's local index. */
    Groups groups;

    Mail *mail;
    Text *received;
    PartialRow **partial_rows; /* By owned coarse vertex; NULL if the finer graph is not spread. */
    RowStretch *stretches;
    _Atomic EdgeIndex end;
} Coarsening;

/* The owned communities that have members, in the graph's order. */
static bool list_representatives(const Coarsening *coarsening, Indexes *representatives,
                                 Volume **volumes) {
    const Membership *membership = coarsening->membership;
    const WeightedGraph *fine = coarsening->fine;
    Arena *arena = coarsening->scratch.arena;
    size_t count = 0;
    TRY(ALLOCATE(arena, representatives->items, fine->mirrors.owned));
    for (size_t i = 0; i < fine->mirrors.owned; i++) {
        VertexIndex vertex = representatives->items[count] = fine->order[i];
        count += (membership->communities.items[vertex].weight > 0) |
                 (membership->labels[vertex] == vertex);
    }
    representatives->count = count;
    TRY(ALLOCATE(arena, *volumes, count));
    for (size_t i = 0; i < count; i++) {
        Volume volume = membership->communities.items[representatives->items[i]];
        (*volumes)[i] = (Volume){volume.weight, hash_combine(0, volume.key)};
    }
    return true;
}

/* Gives every rank the volumes of all coarse vertices. Each can then place them as rank 0 does, and
 * so learn the indexes of its own there. */
static bool gather_volumes(Arena *arena, Volume **volumes, size_t *count) {
    Buffer joined = {arena};
    Text *all;
    TRY(cluster_gather_all(arena, (Text){(const char *)*volumes, *count * sizeof **volumes}, &all));
    for (int rank = 0; rank < arena_context(arena)->ranks; rank++) {
        TRY(buffer_add_text(&joined, all[rank]));
    }
    *volumes = (Volume *)joined.items;
    *count = joined.count / sizeof **volumes;
    return true;
}

static bool place_vertices(Coarsening *coarsening) {
    const WeightedGraph *fine = coarsening->fine;
    Context *context = fine->engine->context;
    Arena *arena = coarsening->scratch.arena;
    Indexes representatives;
    Volume *volumes;
    uint64_t before;
    uint64_t total;
    TRY(list_representatives(coarsening, &representatives, &volumes) &&
        cluster_prefix(context, representatives.count, &before, &total));

    uint64_t entries = SMALLER(fine->total_entries, multiply_saturating(total, total));
    WeightedGraph *coarse = coarsening->coarse = weighted_graph_open(fine->engine, total, entries);
    TRY(coarse);
    coarse->finer = fine;
    coarse->total_weight = fine->total_weight;
    coarse->is_spread =
        fine->is_spread && total + entries > context->chunk_sizes.batch_rows * GATHERED_BATCHES;
    bool gathers = fine->is_spread && !coarse->is_spread;
    size_t count = representatives.count;
    TRY((!gathers || gather_volumes(arena, &volumes, &count)) &&
        weighted_graph_place(coarse, volumes, count));

    size_t labels = coarsening->membership->communities.count;
    TRY(ALLOCATE(arena, coarsening->handles, labels));
    memset(coarsening->handles, 0xFF, labels * sizeof *coarsening->handles);
    for (size_t i = 0; i < representatives.count; i++) {
        coarsening->handles[representatives.items[i]] =
            gathers ? handle_of(0, coarse->order[before + i])
                    : handle_of(context->rank, coarse->order[i]);
    }
    if (gathers && context->rank != 0) {
        coarse->mirrors.owned = 0;
        memset(coarse->class_starts, 0, sizeof coarse->class_starts);
    }
    arena_release(representatives.items);
    arena_release(volumes);
    return true;
}

/* Asks for the coarse vertices of other ranks' communities that have a local member. */
static bool fetch_handles(Coarsening *coarsening) {
    const Membership *membership = coarsening->membership;
    const Mirrors *mirrors = &coarsening->fine->mirrors;
    Arena *arena = coarsening->scratch.arena;
    bool *is_used;
    Words asked = {0};
    TRY(ALLOCATE_ZEROED(arena, is_used, membership->communities.count));
    for (size_t vertex = 0; vertex < mirrors_locals(mirrors); vertex++) {
        is_used[membership->labels[vertex]] = true;
    }
    for (uint32_t label = mirrors->owned; label < membership->communities.count; label++) {
        TRY(!is_used[label] ||
            VECTOR_PUSH(arena, &asked, membership_representative(membership, label)));
    }
    TRY(remote_read(&coarsening->scratch, (const int64_t *)coarsening->handles,
                    (Handles){asked.items, asked.count}, (int64_t *)asked.items));
    for (size_t label = mirrors->owned, next = 0; next < asked.count; label++) {
        coarsening->handles[label] = is_used[label] ? asked.items[next++] : UNUSED_LABEL;
    }
    return true;
}

/* A counting sort of the owned vertices, whose `numbers` are below `count`. */
static bool form_groups(Coarsening *coarsening, const uint32_t *numbers, size_t count) {
    Groups *groups = &coarsening->groups;
    VertexIndex owned = coarsening->fine->mirrors.owned;
    arena_release(groups->starts);
    arena_release(groups->members);
    TRY(ALLOCATE_ZEROED(coarsening->scratch.arena, groups->starts, count + 2) &&
        ALLOCATE(coarsening->scratch.arena, groups->members,
                 (size_t)owned + 4 * MEMBER_LOOK_AHEAD));
    memset(groups->members + owned, 0, 4 * MEMBER_LOOK_AHEAD * sizeof *groups->members);
    VertexIndex *restrict starts = groups->starts;
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        starts[numbers[vertex] + 2]++;
    }
    for (size_t i = 2; i < count + 2; i++) {
        starts[i] += starts[i - 1];
    }
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        groups->members[starts[numbers[vertex] + 1]++] = vertex;
    }
    return true;
}

/* The rows of members are scattered. Each stage here reads what the one before it fetched. */
ALWAYS_INLINE void prefetch_members(const Coarsening *coarsening, size_t index,
                                    const uint32_t *labels) {
    const WeightedGraph *fine = coarsening->fine;
    const VertexIndex *members = coarsening->groups.members + index;
    __builtin_prefetch(&fine->rows[members[4 * MEMBER_LOOK_AHEAD]]);

    EdgeRange far = fine->rows[members[2 * MEMBER_LOOK_AHEAD]];
    __builtin_prefetch(&fine->neighbours[far.begin]);
    __builtin_prefetch(&fine->neighbours[SMALLER(far.begin + ROW_LOOK_AHEAD / 2, far.end)]);

    EdgeRange near = fine->rows[members[MEMBER_LOOK_AHEAD]];
    near.end = SMALLER(near.end, near.begin + ROW_LOOK_AHEAD);
    for (EdgeIndex edge = near.begin; edge < near.end; edge++) {
        __builtin_prefetch(&labels[fine->neighbours[edge]]);
        if (fine->weights) {
            __builtin_prefetch(&fine->weights[edge]);
        }
    }
}

/* Begins a sum with the rows of a group's members, and with room for `extra` more entries. */
ALWAYS_INLINE bool tally_group(const Coarsening *coarsening, WeightTally *tally, size_t group,
                               const uint32_t *labels, size_t label_count, uint64_t extra) {
    const WeightedGraph *fine = coarsening->fine;
    const VertexIndex *members = coarsening->groups.members;
    size_t begin = coarsening->groups.starts[group];
    size_t end = coarsening->groups.starts[group + 1];
    for (size_t i = begin; i < end; i++) {
        extra += fine->rows[members[i]].end - fine->rows[members[i]].begin;
    }
    TRY(weight_tally_begin(tally, extra, (uint32_t)label_count));
    for (size_t i = begin; i < end; i++) {
        prefetch_members(coarsening, i, labels);
        weight_tally_add_row(tally, fine, members[i], labels, false);
    }
    return true;
}

VECTORISED static bool send_partial_rows(void *job, Visit visit) {
    const Coarsening *coarsening = job;
    const Membership *membership = coarsening->membership;
    WeightTally *tally = &coarsening->tallies[visit.thread];
    for (size_t label = visit.begin; label < visit.end; label++) {
        VertexHandle handle = coarsening->handles[label];
        if (coarsening->groups.starts[label] == coarsening->groups.starts[label + 1] ||
            handle_rank(handle) == coarsening->fine->mirrors.rank) {
            continue;
        }
        Buffer *box = mail_box(coarsening->mail, visit.thread, handle_rank(handle));
        TRY(tally_group(coarsening, tally, label, membership->labels, membership->communities.count,
                        0) &&
            buffer_reserve(box, (tally->count + 1) * sizeof(RowEntry)));
        RowEntry *row = (RowEntry *)(box->items + box->count);
        row[0] = (RowEntry){handle, tally->count};
        for (size_t i = 0; i < tally->count; i++) {
            TallyEntry entry = weight_tally_take(tally, i);
            row[i + 1] = (RowEntry){coarsening->handles[entry.label], entry.weight};
        }
        box->count += (tally->count + 1) * sizeof(RowEntry);
    }
    return true;
}

static bool exchange_partial_rows(Coarsening *coarsening) {
    const Membership *membership = coarsening->membership;
    Engine *scratch = &coarsening->scratch;
    size_t labels = membership->communities.count;
    TRY(fetch_handles(coarsening) && form_groups(coarsening, membership->labels, labels) &&
        (coarsening->mail = mail_open(scratch->arena)) &&
        engine_visit_rows(scratch, labels, send_partial_rows, coarsening, NULL, 0) &&
        mail_deliver(coarsening->mail, &coarsening->received));
    for (int thread = 0; thread < scratch->context->threads; thread++) {
        for (int rank = 0; rank < scratch->context->ranks; rank++) {
            buffer_release(mail_box(coarsening->mail, thread, rank));
        }
    }
    return ALLOCATE_ZEROED(scratch->arena, coarsening->partial_rows,
                           coarsening->coarse->mirrors.owned);
}

/* Links the partial rows to their vertices, and marks their neighbours in `wanted`, to be
 * mirrored. */
static bool accept_partial_rows(Coarsening *coarsening, Text rows, uint64_t **wanted) {
    const RowEntry *entries = (const RowEntry *)rows.data;
    for (size_t at = 0; at < rows.length / sizeof *entries;) {
        PartialRow **first = &coarsening->partial_rows[handle_index(entries[at].vertex)];
        PartialRow *row;
        TRY(ALLOCATE(coarsening->scratch.arena, row, 1));
        *row = (PartialRow){&entries[at], *first};
        *first = row;
        for (size_t end = at + 1 + entries[at].weight; at < end; at++) {
            bitmap_set(wanted[handle_rank(entries[at].vertex)], handle_index(entries[at].vertex));
        }
    }
    return true;
}

static bool find_indexes(void *job, Visit visit) {
    const Coarsening *coarsening = job;
    for (size_t label = visit.begin; label < visit.end; label++) {
        VertexHandle handle = coarsening->handles[label];
        coarsening->indexes[label] =
            handle == UNUSED_LABEL ? NOT_FOUND : mirrors_find(&coarsening->coarse->mirrors, handle);
    }
    return true;
}

static bool find_parents(void *job, Visit visit) {
    const Coarsening *coarsening = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        coarsening->parents[vertex] = coarsening->indexes[coarsening->membership->labels[vertex]];
    }
    return true;
}

static bool mirror_neighbours(Coarsening *coarsening) {
    Engine *scratch = &coarsening->scratch;
    const WeightedGraph *fine = coarsening->fine;
    size_t labels = coarsening->membership->communities.count;
    uint64_t **wanted;
    TRY(wanted = weighted_graph_open_wanted(coarsening->coarse, scratch->arena));
    for (size_t label = 0; fine->is_spread && label < labels; label++) {
        VertexHandle handle = coarsening->handles[label];
        if (handle != UNUSED_LABEL) {
            bitmap_set(wanted[handle_rank(handle)], handle_index(handle));
        }
    }
    for (int rank = 0; fine->is_spread && rank < scratch->context->ranks; rank++) {
        TRY(accept_partial_rows(coarsening, coarsening->received[rank], wanted));
    }
    TRY(weighted_graph_mirror(coarsening->coarse, wanted));

    size_t locals = fine->is_spread ? mirrors_locals(&fine->mirrors) : fine->mirrors.owned;
    return ALLOCATE(scratch->arena, coarsening->indexes, labels) &&
           (coarsening->coarse->parents =
                ALLOCATE(fine->engine->arena, coarsening->parents, locals)) &&
           engine_visit(scratch, labels, find_indexes, coarsening, NULL, 0) &&
           engine_visit(scratch, locals, find_parents, coarsening, NULL, 0);
}

ALWAYS_INLINE bool tally_vertex(const Coarsening *coarsening, WeightTally *tally, size_t vertex) {
    const Mirrors *mirrors = &coarsening->coarse->mirrors;
    const PartialRow *first = coarsening->partial_rows ? coarsening->partial_rows[vertex] : NULL;
    uint64_t extra = 0;
    for (const PartialRow *row = first; row; row = row->next) {
        extra += row->header->weight;
    }
    TRY(tally_group(coarsening, tally, vertex, coarsening->parents, mirrors_locals(mirrors),
                    extra));
    for (const PartialRow *row = first; row; row = row->next) {
        for (size_t i = 1; i <= row->header->weight; i++) {
            weight_tally_add(tally, mirrors_find(mirrors, row->header[i].vertex),
                             row->header[i].weight);
        }
    }
    return true;
}

VECTORISED static bool sum_rows(void *job, size_t begin, size_t end, int thread) {
    Coarsening *coarsening = job;
    const WeightedGraph *coarse = coarsening->coarse;
    WeightTally *tally = &coarsening->tallies[thread];
    RowStretch *stretch = &coarsening->stretches[thread];
    size_t count = 0;
    for (size_t vertex = begin; vertex < end; vertex++) {
        TRY(tally_vertex(coarsening, tally, vertex));
        stretch->neighbours.count = stretch->weights.count = count;
        TRY(VECTOR_RESERVE(coarsening->scratch.arena, &stretch->neighbours, tally->count + 1) &&
            VECTOR_RESERVE(coarsening->scratch.arena, &stretch->weights, tally->count + 1));
        coarse->rows[vertex].begin = count;
        for (size_t i = 0; i < tally->count; i++) {
            TallyEntry entry = weight_tally_take(tally, i);
            stretch->neighbours.items[count] = entry.label;
            stretch->weights.items[count] = entry.weight;
            count += entry.label != vertex;
        }
        coarse->rows[vertex].end = count;
    }

    EdgeIndex first = atomic_fetch_add_explicit(&coarsening->end, count, memory_order_relaxed);
    memcpy(coarse->neighbours + first, stretch->neighbours.items, count * sizeof(VertexIndex));
    memcpy(coarse->weights + first, stretch->weights.items, count * sizeof(uint64_t));
    for (size_t vertex = begin; vertex < end; vertex++) {
        coarse->rows[vertex].begin += first;
        coarse->rows[vertex].end += first;
    }
    return true;
}

/* An upper bound on the entries of this rank's coarse rows. */
static uint64_t bound_entries(const Coarsening *coarsening) {
    const WeightedGraph *fine = coarsening->fine;
    const Mirrors *mirrors = &coarsening->coarse->mirrors;
    uint64_t entries = fine->is_spread ? 0 : fine->total_entries;
    for (size_t vertex = 0; fine->is_spread && vertex < fine->mirrors.owned; vertex++) {
        entries += (coarsening->parents[vertex] < mirrors->owned) *
                   (fine->rows[vertex].end - fine->rows[vertex].begin);
    }
    for (int rank = 0; fine->is_spread && rank < mirrors->ranks; rank++) {
        entries += coarsening->received[rank].length / sizeof(RowEntry);
    }
    return SMALLER(entries, (uint64_t)mirrors->owned * mirrors_locals(mirrors));
}

static bool trim_rows(WeightedGraph *coarse, EdgeIndex end) {
    Reducer total = {REDUCE_SUM, .word = end};
    memset(coarse->neighbours + end, 0, ROW_LOOK_AHEAD * sizeof *coarse->neighbours);
    TRY((coarse->neighbours = arena_resize(coarse->arena, coarse->neighbours, end + ROW_LOOK_AHEAD,
                                           sizeof *coarse->neighbours)) &&
        (coarse->weights =
             arena_resize(coarse->arena, coarse->weights, end, sizeof *coarse->weights)) &&
        engine_reduce(coarse->engine, &total, 1));
    coarse->total_entries = total.word;
    return true;
}

static bool sum_edges(Coarsening *coarsening) {
    WeightedGraph *coarse = coarsening->coarse;
    Context *context = coarsening->scratch.context;
    VertexIndex owned = coarse->mirrors.owned;
    uint64_t bound = bound_entries(coarsening);
    TRY(form_groups(coarsening, coarsening->parents, mirrors_locals(&coarse->mirrors)) &&
        ALLOCATE_ZEROED(coarsening->scratch.arena, coarsening->stretches,
                        (size_t)context->threads));
    TRY(ALLOCATE(coarse->arena, coarse->rows, owned) &&
        ALLOCATE(coarse->arena, coarse->neighbours, bound + ROW_LOOK_AHEAD) &&
        ALLOCATE(coarse->arena, coarse->weights, bound));

    uint64_t work = divide_up(coarsening->fine->total_entries + 1, coarse->total_vertices + 1);
    size_t stride = divide_up(context->chunk_sizes.batch_rows * STRETCH_WORK, work);
    TRY(threads_run_ranges(context, owned, SMALLER(stride, STRETCH), sum_rows, coarsening));
    return trim_rows(coarse, coarsening->end);
}

WeightedGraph *coarsening_run(const Membership *membership) {
    const WeightedGraph *fine = membership->graph;
    Arena *scratch = arena_child(fine->arena);
    if (!scratch) {
        return NULL;
    }
    Coarsening coarsening = {membership, fine, NULL, engine_of(scratch, fine->engine->projection),
                             weight_tallies_open(scratch)};
    bool made = coarsening.tallies && place_vertices(&coarsening) &&
                (!fine->is_spread || exchange_partial_rows(&coarsening)) &&
                mirror_neighbours(&coarsening) && sum_edges(&coarsening);
    arena_close(scratch);
    return made ? coarsening.coarse : NULL;
}
