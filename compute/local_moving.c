#include "compute/local_moving.h"

#include "base/threads.h"
#include "compute/weight_tally.h"

enum {
    MOST_SWEEPS = 40,
    /* After so many sweeps a vertex sometimes skips one, so that neighbours do not swap communities
     * for ever. */
    SWEEPS_BEFORE_WAITING = 3,
    WAITING_ODDS = 4, /* It skips one sweep in so many. */
    /* If a sweep's moves would activate each vertex so often, all count as active. */
    BUSY_ACTIVATIONS = 4,
    STRETCH = 1024,   /* The most vertices of a task. */
    STRETCH_WORK = 4, /* The entries of a task, in batches. */
    VERTEX_LOOK_AHEAD = 4,
    SHORT_ROW = 4,

    /* Vertices list their candidates before any of them chooses, up to so many of either, so that
     * the volumes arrive in the cache meanwhile. */
    LISTED_VERTICES = 32,
    LISTED_CANDIDATES = 96,
};

enum {
    GAIN, /* In modularity, in fixed point. No move counts for more than its vertex weighs. */
    MOVED,
    READ,
    WAITING,
    SUMS,
};

static const double GAIN_UNIT = 0x1p60;

/* The edges to a vertex's own community count for this much more. Otherwise the vertices of a
 * large, sparse graph drift between communities that they are equally tied to, for next to no gain.
 */
static const double STAYING_BONUS = 1 + 0x1p-10;

typedef struct ThreadState {
    uint64_t sums[SUMS];
    VECTOR(TallyEntry) candidates;
    char padding[72];
} ThreadState;

typedef struct MovingSweep {
    const WeightedGraph *graph;
    Membership *membership;
    const uint32_t *bounds; /* In a refinement, the labels of the communities. */
    double penalty;         /* The resolution over the total weight. */
    double gain_scale;
    uint64_t number;
    bool activates; /* A move makes the neighbours active. */

    Arena *arena;
    WeightTally *tallies; /* By thread. */
    ThreadState *states;  /* By thread. */
    uint32_t class_index;
    Indexes due; /* The vertices of that class that choose. */
} MovingSweep;

typedef struct Destination {
    uint32_t label;
    uint64_t key;
    double score; /* The weight of the edges to the community, less what chance would give. */
} Destination;

/* A vertex that is about to choose. */
typedef struct PendingVertex {
    VertexIndex vertex;
    double staying; /* The score of its own community. */
    size_t end;     /* Of its candidates, which follow those of the one before. */
} PendingVertex;

/* A community can beat `score` only if the edges to it weigh more than the result. */
static inline uint64_t least_weight(double score) {
    int64_t whole = (int64_t)LARGER(score, -1);
    return (uint64_t)LARGER(whole, 0);
}

/* Appends the entry if `is_listed`, without a branch, and returns the new count. */
ALWAYS_INLINE size_t list_candidate(const Volume *communities, TallyEntry *candidates, size_t count,
                                    TallyEntry entry, bool is_listed) {
    __builtin_prefetch(&communities[entry.label & -(uint32_t)is_listed]);
    candidates[count] = entry;
    return count + is_listed;
}

/* Empties the tally, and lists the other communities that could beat `score`. */
ALWAYS_INLINE void list_candidates(const MovingSweep *sweep, const WeightTally *tally, uint32_t own,
                                   double score, ThreadState *state) {
    const Volume *communities = sweep->membership->communities.items;
    const WeightTally copy = *tally;
    TallyEntry *candidates = state->candidates.items;
    uint64_t least = least_weight(score);
    size_t count = state->candidates.count;
    for (size_t i = 0; i < copy.count; i++) {
        TallyEntry entry = weight_tally_take(&copy, i);
        count = list_candidate(communities, candidates, count, entry,
                               (entry.weight > least) & (entry.label != own));
    }
    state->candidates.count = count;
}

ALWAYS_INLINE void consider(Destination *best, TallyEntry entry, Volume community, double penalty) {
    double score = (double)(int64_t)entry.weight - penalty * (double)(int64_t)community.weight;
    if ((score > best->score) | ((score == best->score) & (community.key < best->key))) {
        *best = (Destination){entry.label, community.key, score};
    }
}

/* Whether a community is still only its representative, which is choosing in this sub-round. */
static inline bool is_choosing_alone(const MovingSweep *sweep, uint32_t label) {
    const WeightedGraph *graph = sweep->graph;
    Volume community = sweep->membership->communities.items[label];
    return weighted_graph_class(graph, community.key) == sweep->class_index &&
           label < mirrors_locals(&graph->mirrors) && sweep->membership->labels[label] == label &&
           community.weight == graph->vertices[label].weight;
}

static bool waits(const MovingSweep *sweep, VertexIndex vertex, Destination choice) {
    uint64_t key = sweep->graph->vertices[vertex].key;
    if (sweep->number >= SWEEPS_BEFORE_WAITING) {
        return hash_combine(key, sweep->number) % WAITING_ODDS == 0;
    }
    /* Of two lone vertices that may choose each other, one stays (Lu et al., 2015). */
    return is_choosing_alone(sweep, choice.label) && choice.key > key &&
           is_choosing_alone(sweep, vertex);
}

static inline void activate(uint8_t *is_active, VertexIndex vertex) {
    if (!__atomic_load_n(&is_active[vertex], __ATOMIC_RELAXED)) {
        __atomic_store_n(&is_active[vertex], true, __ATOMIC_RELAXED);
    }
}

static void activate_neighbours(const MovingSweep *sweep, VertexIndex vertex, uint32_t joined) {
    const Membership *membership = sweep->membership;
    EdgeRange row = sweep->graph->rows[vertex];
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        VertexIndex neighbour = sweep->graph->neighbours[edge];
        activate(membership->is_active,
                 membership->labels[neighbour] == joined ? vertex : neighbour);
    }
}

static inline bool record(const MovingSweep *sweep, int thread, CommunityMove move) {
    sweep->states[thread].sums[MOVED]++;
    return VECTOR_PUSH(sweep->membership->arena, &sweep->membership->moves[thread].list, move);
}

static inline double penalty_of(const MovingSweep *sweep, VertexIndex vertex) {
    return sweep->penalty * (double)(int64_t)sweep->graph->vertices[vertex].weight;
}

/* `inside` is the weight of the vertex's edges to its own community. */
static inline double score_of_staying(const MovingSweep *sweep, VertexIndex vertex,
                                      uint64_t inside) {
    const Membership *membership = sweep->membership;
    uint64_t others = membership->communities.items[membership->labels[vertex]].weight -
                      sweep->graph->vertices[vertex].weight;
    return (double)(int64_t)inside * STAYING_BONUS -
           penalty_of(sweep, vertex) * (double)(int64_t)others;
}

/* Picks the vertex's best community, and records the move. A vertex that is better off alone can
 * return to the community that it represents, if that is empty. */
ALWAYS_INLINE bool choose_community(const MovingSweep *sweep, PendingVertex pending, size_t first,
                                    int thread) {
    const Membership *membership = sweep->membership;
    const Volume *communities = membership->communities.items;
    ThreadState *state = &sweep->states[thread];
    VertexIndex vertex = pending.vertex;
    double penalty = penalty_of(sweep, vertex);
    Destination best = {vertex, 0, pending.staying};
    if (pending.staying < 0 && communities[vertex].weight == 0) {
        best.score = 0;
    }
    for (const TallyEntry *each = state->candidates.items + first;
         each < state->candidates.items + pending.end; each++) {
        consider(&best, *each, communities[each->label], penalty);
    }
    if (best.score <= pending.staying) {
        return true;
    }

    double degree = (double)(int64_t)sweep->graph->vertices[vertex].weight;
    state->sums[GAIN] +=
        (uint64_t)(int64_t)(SMALLER(best.score - pending.staying, degree) * sweep->gain_scale);
    if (sweep->activates) {
        activate(membership->is_active, vertex);
    }
    if (waits(sweep, vertex, best)) {
        return true;
    }
    if (sweep->activates) {
        activate_neighbours(sweep, vertex, best.label);
    }
    return record(sweep, thread, (CommunityMove){vertex, best.label});
}

/* Tallies the neighbours that are in the vertex's community. They are listed first, since a branch
 * on that could not be predicted. */
ALWAYS_INLINE void tally_within(const MovingSweep *sweep, VertexIndex vertex, WeightTally *tally,
                                TallyEntry *restrict within) {
    const VertexIndex *neighbours = sweep->graph->neighbours;
    const uint64_t *weights = sweep->graph->weights;
    const uint32_t *bounds = sweep->bounds;
    const uint32_t *labels = sweep->membership->labels;
    EdgeRange row = sweep->graph->rows[vertex];
    size_t count = 0;
    for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
        __builtin_prefetch(&bounds[neighbours[edge + ROW_LOOK_AHEAD]]);
        within[count] = (TallyEntry){neighbours[edge], weights ? weights[edge] : 1};
        count += bounds[neighbours[edge]] == bounds[vertex];
    }
    for (size_t i = 0; i < count; i++) {
        within[i].label = labels[within[i].label];
    }
    WeightTally copy = *tally;
    for (size_t i = 0; i < count; i++) {
        weight_tally_add(&copy, within[i].label, within[i].weight);
    }
    tally->count = copy.count;
}

/* Picks the part that the vertex joins in a refinement. A part that is only its representative may
 * not be joined while that vertex may leave it. */
ALWAYS_INLINE bool choose_part(const MovingSweep *sweep, PendingVertex pending, size_t first,
                               int thread) {
    const Volume *parts = sweep->membership->communities.items;
    ThreadState *state = &sweep->states[thread];
    VertexIndex vertex = pending.vertex;
    double penalty = penalty_of(sweep, vertex);
    Destination best = {vertex};
    Destination barred = {vertex};
    for (const TallyEntry *each = state->candidates.items + first;
         each < state->candidates.items + pending.end; each++) {
        if (is_choosing_alone(sweep, each->label)) {
            consider(&barred, *each, parts[each->label], penalty);
        } else {
            consider(&best, *each, parts[each->label], penalty);
        }
    }
    state->sums[WAITING] += best.label == vertex && barred.label != vertex;
    return best.label == vertex || record(sweep, thread, (CommunityMove){vertex, best.label});
}

/* Prefetches in two stages: the nearer vertex's reads use what was fetched when it was the farther
 * one. */
ALWAYS_INLINE void prefetch_due(const MovingSweep *sweep, size_t index) {
    const WeightedGraph *graph = sweep->graph;
    const Membership *membership = sweep->membership;
    VertexIndex far = sweep->due.items[index + 2 * VERTEX_LOOK_AHEAD];
    VertexIndex near = sweep->due.items[index + VERTEX_LOOK_AHEAD];
    __builtin_prefetch(&graph->rows[far]);
    __builtin_prefetch(&graph->vertices[far]);
    __builtin_prefetch(&membership->labels[far]);
    __builtin_prefetch(&graph->neighbours[graph->rows[near].begin]);
    __builtin_prefetch(&membership->communities.items[membership->labels[near]]);
}

/* Lists the candidates of a row with from 1 to SHORT_ROW entries, and returns the score of staying.
 * It takes no branch, where a tally would mispredict the end of each of its loops. */
ALWAYS_INLINE double list_short_row(const MovingSweep *sweep, VertexIndex vertex, EdgeRange row,
                                    ThreadState *state, bool refines) {
    const WeightedGraph *graph = sweep->graph;
    const uint32_t *labels = sweep->membership->labels;
    const Volume *communities = sweep->membership->communities.items;
    uint32_t own = labels[vertex];
    uint64_t inside = 0;
    TallyEntry entries[SHORT_ROW];
#pragma GCC unroll 4
    for (size_t i = 0; i < SHORT_ROW; i++) {
        VertexIndex ahead = graph->neighbours[row.begin + ROW_LOOK_AHEAD - i];
        __builtin_prefetch(&labels[ahead]);
        if (refines) {
            __builtin_prefetch(&sweep->bounds[ahead]);
        }

        EdgeIndex edge = SMALLER(row.begin + i, row.end - 1);
        VertexIndex neighbour = graph->neighbours[edge];
        bool counts = (row.begin + i < row.end) &
                      (!refines || sweep->bounds[neighbour] == sweep->bounds[vertex]);
        uint64_t weight = (graph->weights ? graph->weights[edge] : 1) & -(uint64_t)counts;
        entries[i] = (TallyEntry){labels[neighbour], weight};
        inside += weight & -(uint64_t)(entries[i].label == own);
    }

    double staying = refines ? 0 : score_of_staying(sweep, vertex, inside);
    uint64_t least = least_weight(staying);
    size_t count = state->candidates.count;
#pragma GCC unroll 4
    for (size_t i = 0; i < SHORT_ROW; i++) {
        /* Only the first entry of a label gets its whole sum, which outscores the later ones. */
#pragma GCC unroll 4
        for (size_t k = i + 1; k < SHORT_ROW; k++) {
            entries[i].weight +=
                entries[k].weight & -(uint64_t)(entries[k].label == entries[i].label);
        }
        count = list_candidate(communities, state->candidates.items, count, entries[i],
                               (entries[i].weight > least) & (entries[i].label != own));
    }
    state->candidates.count = count;
    return staying;
}

ALWAYS_INLINE bool list_for(const MovingSweep *sweep, PendingVertex *pending, int thread,
                            bool refines) {
    const Membership *membership = sweep->membership;
    WeightTally *tally = &sweep->tallies[thread];
    ThreadState *state = &sweep->states[thread];
    VertexIndex vertex = pending->vertex;
    EdgeRange row = sweep->graph->rows[vertex];
    uint64_t length = row.end - row.begin;
    state->sums[READ] += length;
    TRY(VECTOR_RESERVE(sweep->arena, &state->candidates, length + SHORT_ROW));
    if (length >= 1 && length <= SHORT_ROW) {
        pending->staying = list_short_row(sweep, vertex, row, state, refines);
        return true;
    }

    uint32_t own = membership->labels[vertex];
    TRY(weight_tally_begin(tally, length, (uint32_t)membership->communities.count));
    if (refines) {
        tally_within(sweep, vertex, tally, state->candidates.items + state->candidates.count);
    } else {
        weight_tally_add_row(tally, sweep->graph, vertex, membership->labels, true);
        pending->staying =
            score_of_staying(sweep, vertex, tally->weights[weight_tally_slot(tally, own)]);
    }
    list_candidates(sweep, tally, own, pending->staying, state);
    return true;
}

ALWAYS_INLINE bool choose_all(const MovingSweep *sweep, size_t next, size_t end, int thread,
                              bool refines) {
    ThreadState *state = &sweep->states[thread];
    while (next < end) {
        PendingVertex pending[LISTED_VERTICES];
        size_t count = 0;
        size_t listed = 0;
        for (state->candidates.count = 0;
             next < end && count < LISTED_VERTICES && listed < LISTED_CANDIDATES; next++) {
            prefetch_due(sweep, next);
            pending[count] = (PendingVertex){sweep->due.items[next]};
            TRY(list_for(sweep, &pending[count], thread, refines));
            pending[count].end = state->candidates.count;
            count += (state->candidates.count > listed) | (pending[count].staying < 0);
            listed = state->candidates.count;
        }
        for (size_t i = 0; i < count; i++) {
            size_t first = i ? pending[i - 1].end : 0;
            TRY(refines ? choose_part(sweep, pending[i], first, thread)
                        : choose_community(sweep, pending[i], first, thread));
        }
    }
    return true;
}

static bool choose_communities(void *job, size_t begin, size_t end, int thread) {
    return choose_all(job, begin, end, thread, false);
}

static bool choose_parts(void *job, size_t begin, size_t end, int thread) {
    return choose_all(job, begin, end, thread, true);
}

/* Lists the vertices of the current class that are active or, in a refinement, still alone. */
static void list_due(MovingSweep *sweep, bool takes_all) {
    const WeightedGraph *graph = sweep->graph;
    const Volume *parts = sweep->membership->communities.items;
    uint8_t *is_active = sweep->membership->is_active;
    VertexIndex begin = graph->class_starts[sweep->class_index];
    VertexIndex end = graph->class_starts[sweep->class_index + 1];
    VertexIndex *restrict due = sweep->due.items;
    size_t count = 0;
    for (VertexIndex vertex = begin; vertex < end; vertex++) {
        due[count] = vertex;
        count += sweep->bounds ? parts[vertex].weight == graph->vertices[vertex].weight
                               : takes_all | is_active[vertex];
    }
    memset(is_active + begin, 0, end - begin);
    sweep->due.count = count;
}

static uint64_t mean_degree(const WeightedGraph *graph) {
    return divide_up(graph->total_entries + 1, graph->total_vertices + 1);
}

static bool run_sweep(MovingSweep *sweep, bool takes_all, Reducer sums[SUMS]) {
    const WeightedGraph *graph = sweep->graph;
    Context *context = graph->engine->context;
    size_t stride = divide_up(context->chunk_sizes.batch_rows * STRETCH_WORK, mean_degree(graph));
    for (sweep->class_index = 0; sweep->class_index < graph->classes; sweep->class_index++) {
        list_due(sweep, takes_all);
        TRY(threads_run_ranges(context, sweep->due.count, SMALLER(stride, STRETCH),
                               sweep->bounds ? choose_parts : choose_communities, sweep) &&
            membership_commit(sweep->membership, (sweep->class_index + 1) % graph->classes));
    }
    for (size_t i = 0; i < SUMS; i++) {
        sums[i] = (Reducer){REDUCE_SUM};
        for (int thread = 0; thread < context->threads; thread++) {
            sums[i].word += sweep->states[thread].sums[i];
            sweep->states[thread].sums[i] = 0;
        }
    }
    TRY(engine_end_superstep(graph->engine, sums, SUMS));
    return true;
}

static bool open_sweep(Membership *membership, double resolution, MovingSweep *sweep) {
    const WeightedGraph *graph = membership->graph;
    size_t largest = 0;
    for (uint32_t class_index = 0; class_index < graph->classes; class_index++) {
        largest = LARGER(largest,
                         graph->class_starts[class_index + 1] - graph->class_starts[class_index]);
    }
    double total = (double)LARGER(graph->total_weight, 1);
    *sweep = (MovingSweep){graph, membership, .penalty = resolution / total,
                           .gain_scale = 2 * GAIN_UNIT / total};
    return (sweep->arena = arena_child(graph->arena)) &&
           (sweep->tallies = weight_tallies_open(sweep->arena)) &&
           ALLOCATE_ZEROED(sweep->arena, sweep->states, (size_t)graph->engine->context->threads) &&
           ALLOCATE_ZEROED(sweep->arena, sweep->due.items, largest + 2 * VERTEX_LOOK_AHEAD);
}

bool local_moving_run(Membership *membership, MovingOptions options) {
    const WeightedGraph *graph = membership->graph;
    MovingSweep sweep;
    TRY(open_sweep(membership, options.resolution, &sweep));
    bool is_busy = options.begins_alone;
    for (bool takes_all = true; sweep.number < MOST_SWEEPS; sweep.number++) {
        Reducer sums[SUMS];
        sweep.activates = !is_busy;
        TRY(run_sweep(&sweep, takes_all, sums));
        double gain = (double)sums[GAIN].word / GAIN_UNIT;
        if (gain <= options.least_gain * (double)(sums[READ].word + graph->total_vertices)) {
            break;
        }
        takes_all = is_busy;
        is_busy = sums[MOVED].word * mean_degree(graph) > BUSY_ACTIVATIONS * graph->total_vertices;
    }
    arena_close(sweep.arena);
    return true;
}

bool local_moving_refine(const Membership *communities, Membership *parts, double resolution,
                         uint64_t *waiting) {
    MovingSweep sweep;
    Reducer sums[SUMS];
    TRY(open_sweep(parts, resolution, &sweep));
    sweep.bounds = communities->labels;
    TRY(run_sweep(&sweep, true, sums));
    *waiting = sums[WAITING].word;
    arena_close(sweep.arena);
    return true;
}
