#include "programs/shortest_path.h"

#include "compute/distances.h"
#include "compute/flow.h"
#include "compute/remote.h"

#include <math.h>
#include <stdlib.h>

enum {
    GOALS_REACHED,
    FARTHEST_GOAL,
    CAN_OVERFLOW,
};

typedef VECTOR(Stop) Stops;

/* A vertex's predecessors on shortest paths from the root. */
typedef struct Predecessors {
    const Stop *stops; /* NULL until they are known. */
    size_t count;
} Predecessors;

typedef struct Search {
    Engine *engine;
    const ShortestPaths *program;
    bool backwards; /* The roots are the targets. */
    const uint64_t *goals;
    uint64_t goal_count;
    Flow *flow;
    Mail *mail;
    PaddedIndexes *reaching;
    double *distances; /* By owned vertex, as are the predecessors. */
    Predecessors *predecessors;
    bool enough;

    /* The state of the current root. */
    VertexHandle root;
    Arena *arena;
    double bound;
    Indexes reached;
    size_t begun;     /* So many of `reached` have begun a path, if they are goals. */
    Stops stops;      /* The stack of unfinished paths, each from its goal on. */
    Words starts;     /* Where each path begins in `stops`, and the end. */
    size_t first_top; /* The first of the paths that are being extended. */
    /* The length of the longest unfinished path on any rank. Only paths of that length grow, so the
     * longest are always on top of the stack. */
    uint64_t longest;
} Search;

static bool is_weighted(const EdgeSelection *selection) {
    return selection->weights[SIDE_OUT];
}

static bool arrive(const Search *search, VertexIndex vertex, double distance, Visit visit) {
    if (search->distances[vertex] == INFINITY) {
        TRY(VECTOR_PUSH(search->engine->arena, &search->reaching[visit.thread].list, vertex));
        if (bitmap_has(search->goals, vertex)) {
            visit.reducers[GOALS_REACHED].word++;
            reducer_fold(&visit.reducers[FARTHEST_GOAL], (Reducer){.real = distance});
        }
    }
    search->distances[vertex] = distance;
    visit.reducers[CAN_OVERFLOW].word |= distance_can_overflow(distance);
    Message offer = {.real = is_weighted(&search->flow->selection) ? distance : distance + 1};
    return offer.real > search->bound || flow_post(search->flow, visit.thread, vertex, offer);
}

static bool leave_root(void *state, Visit visit) {
    const Search *search = state;
    return arrive(search, handle_index(search->root), 0, visit);
}

static bool take_offers(void *state, Visit visit) {
    const Search *search = state;
    for (size_t i = visit.begin; i < visit.end; i++) {
        VertexIndex vertex = search->flow->receivers.items[i];
        double distance = search->flow->inbox[vertex].real;
        TRY(distance >= search->distances[vertex] || distance > search->bound ||
            arrive(search, vertex, distance, visit));
    }
    return true;
}

static bool spread_distances(Search *search) {
    Engine *engine = search->engine;
    Reducer goals[] = {{REDUCE_SUM}, {REDUCE_REAL_MAX}, {REDUCE_OR}};
    search->bound = search->program->farthest;
    TRY(engine_visit(engine, handle_rank(search->root) == engine->context->rank, leave_root, search,
                     goals, LENGTH(goals)));
    for (uint64_t senders = 1; senders;) {
        if (goals[GOALS_REACHED].word == search->goal_count) {
            search->bound = goals[FARTHEST_GOAL].real;
        }
        if (goals[GOALS_REACHED].word == search->goal_count &&
            !is_weighted(&search->flow->selection)) {
            flow_retract(search->flow);
            break;
        }
        TRY(flow_deliver(search->flow, &senders) &&
            engine_visit(engine, search->flow->receivers.count, take_offers, search, goals,
                         LENGTH(goals)));
    }
    TRY(!goals[CAN_OVERFLOW].word || isfinite(search->bound) ||
        distances_check(engine, &search->flow->selection, search->distances));
    return engine_take_lists(engine, search->reaching, &search->reached);
}

/* Edges that may lead to predecessors, until the distances of their far ends are fetched. */
typedef struct Candidates {
    Arena *arena;
    Indexes vertices;
    Words ends; /* Of each vertex's candidates. */
    Words handles;
    VECTOR(EdgeMark) marks;
    VECTOR(double) lengths;
} Candidates;

static EdgeMark mark_of(const Search *search, Side side, VertexIndex vertex, EdgeIndex edge) {
    const Projection *projection = search->engine->projection;
    return !search->program->names_edges     ? 0
           : search->program->selection.view ? search->program->marks[side][edge]
           : side == SIDE_IN                 ? projection->in_ordinals[edge] << 1 | 1
                             : (EdgeMark)(edge - projection->sides[side].starts[vertex]) << 1;
}

static bool list_candidates(const Search *search, VertexIndex vertex, Candidates *candidates) {
    const EdgeSelection *selection = &search->flow->selection;
    const Mirrors *mirrors = &search->engine->projection->mirrors;
    Arena *arena = candidates->arena;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const Adjacency *rows = &search->flow->sides[side];
        bool leads_back = direction_has(direction_reverse(selection->direction), side);
        for (size_t i = 0; leads_back && i < edge_selection_ranges(selection); i++) {
            EdgeRange range = edge_selection_range(selection, rows, vertex, i);
            for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
                VertexIndex far = rows->neighbours[edge];
                double length = is_weighted(selection) ? selection->weights[side][edge] : 1;
                if (far >= mirrors->owned ||
                    search->distances[far] + length == search->distances[vertex]) {
                    TRY(VECTOR_PUSH(arena, &candidates->handles, mirrors_handle(mirrors, far)));
                    TRY(VECTOR_PUSH(arena, &candidates->marks,
                                    mark_of(search, side, vertex, edge)));
                    TRY(VECTOR_PUSH(arena, &candidates->lengths, length));
                }
            }
        }
    }
    return VECTOR_PUSH(arena, &candidates->vertices, vertex) &&
           VECTOR_PUSH(arena, &candidates->ends, candidates->handles.count);
}

static int order_stops(const void *first, const void *second) {
    const Stop *a = first;
    const Stop *b = second;
    return a->vertex != b->vertex ? COMPARE(a->vertex, b->vertex) : COMPARE(a->mark, b->mark);
}

static bool keep_predecessors(const Search *search, const Candidates *candidates,
                              const int64_t *fetched) {
    Stops predecessors = {0};
    for (size_t i = 0, next = 0; i < candidates->vertices.count; i++) {
        VertexIndex vertex = candidates->vertices.items[i];
        for (predecessors.count = 0; next < candidates->ends.items[i]; next++) {
            double distance = (Message){(uint64_t)fetched[next]}.real;
            TRY(distance + candidates->lengths.items[next] != search->distances[vertex] ||
                VECTOR_PUSH(
                    candidates->arena, &predecessors,
                    (Stop){candidates->handles.items[next], candidates->marks.items[next]}));
        }
        if (predecessors.count > 1) {
            qsort(predecessors.items, predecessors.count, sizeof *predecessors.items, order_stops);
        }
        Stop *kept;
        size_t count = 0;
        TRY(ALLOCATE(search->arena, kept, predecessors.count));
        VECTOR_EACH(predecessor, &predecessors) {
            kept[count] = *predecessor;
            count += count == 0 || order_stops(&kept[count - 1], predecessor) != 0;
        }
        search->predecessors[vertex] = (Predecessors){kept, count};
    }
    return true;
}

static FoundPath unfinished(const Search *search, size_t index) {
    const uint64_t *starts = search->starts.items;
    return (FoundPath){search->stops.items + starts[index], starts[index + 1] - starts[index]};
}

/* Finds the predecessors of the last vertex of each path that is to be extended. */
static bool find_predecessors(const Search *search, Arena *scratch) {
    Candidates candidates = {scratch};
    for (size_t i = search->first_top; i + 1 < search->starts.count; i++) {
        FoundPath path = unfinished(search, i);
        VertexIndex vertex = handle_index(path.stops[path.count - 1].vertex);
        if (!search->predecessors[vertex].stops) {
            search->predecessors[vertex].stops = path.stops;
            TRY(list_candidates(search, vertex, &candidates));
        }
    }
    Engine engine = engine_of(scratch, search->engine->projection);
    Handles handles = {candidates.handles.items, candidates.handles.count};
    int64_t *fetched;
    return ALLOCATE(scratch, fetched, handles.count) &&
           remote_read(&engine, (const int64_t *)search->distances, handles, fetched) &&
           keep_predecessors(search, &candidates, fetched);
}

/* A path travels as its length and its stops: to the owner of the last or, once it is whole, to
 * that of its source. */
static bool post_path(const Search *search, int thread, FoundPath path, Stop last) {
    bool returns = last.vertex == search->root && search->backwards && path.count;
    int rank = handle_rank(returns ? path.stops[0].vertex : last.vertex);
    Buffer *box = mail_box(search->mail, thread, rank);
    uint64_t count = path.count + 1;
    return buffer_append(box, &count, sizeof count) &&
           buffer_append(box, path.stops, path.count * sizeof last) &&
           buffer_append(box, &last, sizeof last);
}

static bool passes(FoundPath path, VertexHandle vertex) {
    for (size_t i = 0; i < path.count; i++) {
        if (path.stops[i].vertex == vertex) {
            return true;
        }
    }
    return false;
}

static bool extend_paths(void *state, Visit visit) {
    const Search *search = state;
    /* Edges of weight 0 can form cycles. */
    bool may_cycle = is_weighted(&search->flow->selection);
    for (size_t i = visit.begin; i < visit.end; i++) {
        FoundPath path = unfinished(search, search->first_top + i);
        Predecessors predecessors =
            search->predecessors[handle_index(path.stops[path.count - 1].vertex)];
        for (size_t k = 0; k < predecessors.count; k++) {
            TRY((may_cycle && passes(path, predecessors.stops[k].vertex)) ||
                post_path(search, visit.thread, path, predecessors.stops[k]));
        }
    }
    return true;
}

static bool begin_paths(Search *search) {
    const Mirrors *mirrors = &search->engine->projection->mirrors;
    size_t waiting = 0;
    while (waiting < search->engine->context->chunk_sizes.batch_rows &&
           search->begun < search->reached.count) {
        VertexIndex vertex = search->reached.items[search->begun++];
        if (bitmap_has(search->goals, vertex)) {
            TRY(post_path(search, 0, (FoundPath){0}, (Stop){mirrors_handle(mirrors, vertex)}));
            waiting++;
        }
    }
    return true;
}

static bool turn_around(Arena *arena, FoundPath *path) {
    Stop *stops;
    TRY(ALLOCATE(arena, stops, path->count));
    for (size_t i = 0; i < path->count; i++) {
        stops[i] = (Stop){path->stops[path->count - 1 - i].vertex,
                          i ? path->stops[path->count - i].mark ^ 1 : 0};
    }
    path->stops = stops;
    return true;
}

static bool stack_path(Search *search, FoundPath path) {
    TRY(VECTOR_RESERVE(search->arena, &search->stops, path.count));
    memcpy(search->stops.items + search->stops.count, path.stops, path.count * sizeof *path.stops);
    search->stops.count += path.count;
    return VECTOR_PUSH(search->arena, &search->starts, search->stops.count);
}

static bool receive_paths(Search *search, Arena *scratch, bool *more) {
    Text *incoming;
    VECTOR(FoundPath) found = {0};
    TRY(mail_deliver(search->mail, &incoming));
    for (int rank = 0; rank < search->engine->context->ranks; rank++) {
        for (Text rest = incoming[rank]; rest.length;) {
            const uint64_t *count = (const uint64_t *)rest.data;
            FoundPath path = {(const Stop *)(count + 1), *count};
            rest = text_from(rest, sizeof *count + path.count * sizeof *path.stops);
            TRY(path.stops[path.count - 1].vertex != search->root
                    ? stack_path(search, path)
                    : (search->backwards || turn_around(scratch, &path)) &&
                          VECTOR_PUSH(scratch, &found, path));
        }
    }
    Reducer any[] = {
        {REDUCE_OR, .word = found.count},
        {REDUCE_OR, .word = search->stops.count || search->begun < search->reached.count},
        {REDUCE_MAX,
         .word = search->stops.count ? unfinished(search, search->starts.count - 2).count : 0},
    };
    TRY(engine_end_superstep(search->engine, any, LENGTH(any)));
    search->longest = any[2].word;
    TRY(!any[0].word || search->program->report(search->program->closure, found.items, found.count,
                                                &search->enough));
    *more = any[1].word && !search->enough;
    return true;
}

static size_t choose_paths(Search *search) {
    size_t waiting = search->starts.count - 1;
    size_t taken = 0;
    while (taken < SMALLER(waiting, search->engine->context->chunk_sizes.batch_rows) &&
           unfinished(search, waiting - 1 - taken).count == search->longest) {
        taken++;
    }
    search->first_top = waiting - taken;
    return taken;
}

static bool trace_paths(Search *search) {
    Engine *engine = search->engine;
    Arena *scratch;
    search->begun = search->longest = 0;
    search->stops = (Stops){0};
    search->starts = (Words){0};
    TRY((scratch = arena_child(search->arena)) && VECTOR_PUSH(search->arena, &search->starts, 0));
    for (bool more = true; more; arena_clear(scratch)) {
        size_t taken = choose_paths(search);
        TRY((search->longest || begin_paths(search)) && find_predecessors(search, scratch) &&
            engine_visit_rows(engine, taken, extend_paths, search, NULL, 0));
        search->starts.count -= taken;
        search->stops.count = search->starts.items[search->first_top];
        TRY(receive_paths(search, scratch, &more));
    }
    return true;
}

static void forget_root(Search *search) {
    VECTOR_EACH(vertex, &search->reached) {
        search->distances[*vertex] = INFINITY;
        search->predecessors[*vertex] = (Predecessors){0};
    }
    search->reached.count = 0;
    arena_clear(search->arena);
}

static bool open_search(Search *search) {
    Engine *engine = search->engine;
    const ShortestPaths *program = search->program;
    size_t owned = engine->projection->owned;
    Reducer ends[] = {{REDUCE_SUM}, {REDUCE_SUM}};
    TRY(ALLOCATE(engine->arena, search->distances, owned) &&
        ALLOCATE_ZEROED(engine->arena, search->predecessors, owned));
    for (size_t vertex = 0; vertex < owned; vertex++) {
        search->distances[vertex] = INFINITY;
        ends[0].word += bitmap_has(program->sources, vertex);
        ends[1].word += bitmap_has(program->targets, vertex);
    }
    TRY(engine_reduce(engine, ends, LENGTH(ends)));

    /* Reals that are added from the other end round differently, and would break other ties. */
    EdgeSelection selection = program->selection;
    search->backwards = ends[1].word < ends[0].word && !is_weighted(&selection);
    search->goals = search->backwards ? program->sources : program->targets;
    search->goal_count = ends[!search->backwards].word;
    search->enough = search->goal_count == 0 || program->farthest < 0;
    selection.direction =
        search->backwards ? direction_reverse(selection.direction) : selection.direction;
    return (search->flow = flow_open(engine, &COMBINE_REAL_MIN, selection)) &&
           (search->mail = mail_open(engine->arena)) &&
           (search->reaching = engine_open_lists(engine)) &&
           (search->arena = arena_child(engine->arena));
}

bool shortest_paths_run(Engine *engine, const ShortestPaths *program) {
    const Projection *projection = engine->projection;
    Search search = {engine, program};
    TRY(open_search(&search));
    const uint64_t *roots = search.backwards ? program->targets : program->sources;
    for (VertexIndex next = 0; !search.enough; forget_root(&search)) {
        while (next < projection->owned && !bitmap_has(roots, next)) {
            next++;
        }
        VertexHandle own =
            next < projection->owned ? handle_of(engine->context->rank, next) : UINT64_MAX;
        Reducer first = {REDUCE_MIN, .word = own};
        TRY(engine_reduce(engine, &first, 1));
        if (first.word == UINT64_MAX) {
            break;
        }
        next += first.word == own;
        search.root = first.word;
        TRY(spread_distances(&search) && trace_paths(&search));
    }
    return true;
}
