#include "compute/union_find.h"

#include "base/sort.h"
#include "compute/remote.h"

enum {
    SAMPLES = 1024,
    VOTE_SHIFT = 52, /* A leader's count in the sample lies above the bits of any handle. */
    RECENT_CROSS_EDGES = 1 << 10,
    EDGES_AT_ONCE = 1 << 9,
};

static bool make_singletons(void *job, Visit visit) {
    VertexIndex *parents = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        parents[vertex] = (VertexIndex)vertex;
    }
    return true;
}

bool union_find_open(Engine *engine, UnionFind *sets) {
    size_t locals = mirrors_locals(&engine->projection->mirrors);
    *sets = (UnionFind){engine};
    TRY(engine->context->ranks == 1 ||
        ALLOCATE(engine->arena, sets->leaders, engine->projection->owned));
    return ALLOCATE(engine->arena, sets->parents, locals) &&
           engine_visit(engine, locals, make_singletons, sets->parents, NULL, 0);
}

/* Points each vertex straight at its root. */
static bool flatten(void *job, Visit visit) {
    const UnionFind sets = *(const UnionFind *)job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        VertexIndex root = union_find_parent(&sets, union_find_parent(&sets, (VertexIndex)vertex));
        for (VertexIndex above; (above = union_find_parent(&sets, root)) != root;) {
            root = above;
        }
        __atomic_store_n(&sets.parents[vertex], root, __ATOMIC_RELAXED);
    }
    return true;
}

typedef struct RowJoining {
    UnionFind sets;
    const Adjacency *rows;
    bool hooks; /* The first of the two passes. */
} RowJoining;

/* Puts the greater end of each edge under the lesser. A later edge may undo that. */
ALWAYS_INLINE void hook_edges(const UnionFind *sets, const VertexIndex *sources,
                              const VertexIndex *targets, size_t count) {
    for (size_t i = 0; i < count; i++) {
        __atomic_store_n(&sets->parents[LARGER(sources[i], targets[i])],
                         SMALLER(sources[i], targets[i]), __ATOMIC_RELAXED);
    }
}

/* Which edges still lie between two trees is too random to branch on. */
ALWAYS_INLINE void join_edges(const UnionFind *sets, const VertexIndex *sources,
                              const VertexIndex *targets, size_t count) {
    VertexIndex ends[EDGES_AT_ONCE][2];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        VertexIndex a = ends[kept][0] = union_find_parent(sets, sources[i]);
        VertexIndex b = ends[kept][1] = union_find_parent(sets, targets[i]);
        kept += a != b;
    }
    for (size_t i = 0; i < kept; i++) {
        union_find_join(sets, ends[i][0], ends[i][1]);
    }
}

VECTORISED static bool pass_over_rows(void *job, Visit visit) {
    const RowJoining joining = *(const RowJoining *)job;
    const EdgeIndex *starts = joining.rows->starts;
    for (RowWalker walker = {starts, (VertexIndex)visit.begin, starts[visit.begin]};
         walker.edge < starts[visit.end];) {
        VertexIndex sources[EDGES_AT_ONCE + ROW_WALKER_SLACK];
        const VertexIndex *targets = joining.rows->neighbours + walker.edge;
        size_t count = SMALLER(starts[visit.end] - walker.edge, EDGES_AT_ONCE);
        row_walker_take(&walker, count, sources);
        if (joining.hooks) {
            hook_edges(&joining.sets, sources, targets, count);
        } else {
            join_edges(&joining.sets, sources, targets, count);
        }
    }
    return true;
}

/* Hooking needs no branch and no locked instruction, and leaves few edges that need a real join. */
bool union_find_join_rows(UnionFind *sets, const Adjacency *rows) {
    Engine *engine = sets->engine;
    const Mirrors *mirrors = &engine->projection->mirrors;
    return engine_visit(engine, mirrors->owned, pass_over_rows,
                        &(RowJoining){*sets, rows, .hooks = true}, NULL, 0) &&
           engine_visit(engine, mirrors_locals(mirrors), flatten, sets, NULL, 0) &&
           engine_visit(engine, mirrors->owned, pass_over_rows, &(RowJoining){*sets, rows}, NULL,
                        0);
}

/* Edges between the trees of different ranks: pairs of leaders whose sets are to be joined. The two
 * ends of each are adjacent in `ends`. */
typedef struct CrossEdges {
    Arena *arena;
    Words ends;
    VertexHandle recent[RECENT_CROSS_EDGES]
                       [2]; /* A cache that drops repeats, which most of the edges are. */
} CrossEdges;

static inline bool add_cross_edge(CrossEdges *cross_edges, VertexHandle a, VertexHandle b) {
    VertexHandle pair[] = {SMALLER(a, b), LARGER(a, b)};
    VertexHandle *recent = cross_edges->recent[hash_combine(pair[0], pair[1]) % RECENT_CROSS_EDGES];
    if (a == b || (recent[0] == pair[0] && recent[1] == pair[1])) {
        return true;
    }
    memcpy(recent, pair, sizeof pair);
    return VECTOR_PUSH(cross_edges->arena, &cross_edges->ends, pair[0]) &&
           VECTOR_PUSH(cross_edges->arena, &cross_edges->ends, pair[1]);
}

/* Each mirror that was joined here gives an edge between its root here and its original's root on
 * the owner. */
static bool find_cross_edges(const UnionFind *sets, CrossEdges *cross_edges) {
    const Mirrors *mirrors = &sets->engine->projection->mirrors;
    VertexIndex *roots;
    TRY(ALLOCATE(cross_edges->arena, roots, mirrors_locals(mirrors)));
    memcpy(roots, sets->parents, mirrors->owned * sizeof *roots);
    TRY(engine_update_mirrors(sets->engine, roots, sizeof *roots));
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        for (size_t mirror = mirrors->starts[peer]; mirror < mirrors->starts[peer + 1]; mirror++) {
            VertexIndex root = sets->parents[mirror];
            TRY(root == mirror || add_cross_edge(cross_edges, handle_of(mirrors->rank, root),
                                                 handle_of(peer, roots[mirror])));
        }
    }
    arena_release(roots);
    return true;
}

/* The owned roots whose leader is another. */
static bool list_followers(const UnionFind *sets, Arena *arena, Indexes *followers) {
    int rank = sets->engine->context->rank;
    for (VertexIndex root = 0; root < sets->engine->projection->owned; root++) {
        TRY((VertexHandle)sets->leaders[root] == handle_of(rank, root) ||
            VECTOR_PUSH(arena, followers, root));
    }
    return true;
}

static bool gather_words(Arena *arena, const int64_t *words, const Indexes *indexes,
                         int64_t **gathered) {
    TRY(ALLOCATE(arena, *gathered, indexes->count));
    for (size_t i = 0; i < indexes->count; i++) {
        (*gathered)[i] = words[indexes->items[i]];
    }
    return true;
}

/* Replaces each leader by its own, until all are their own. */
static bool jump_pointers(const UnionFind *sets, Arena *arena) {
    Indexes moving = {0};
    TRY(list_followers(sets, arena, &moving));
    for (Reducer any = {REDUCE_OR, .word = 1}; any.word;) {
        int64_t *next;
        TRY(gather_words(arena, sets->leaders, &moving, &next));
        TRY(remote_read(sets->engine, sets->leaders, (Handles){(VertexHandle *)next, moving.count},
                        next));
        size_t kept = 0;
        for (size_t i = 0; i < moving.count; i++) {
            VertexIndex root = moving.items[i];
            moving.items[kept] = root;
            kept += sets->leaders[root] != next[i];
            sets->leaders[root] = next[i];
        }
        any.word = moving.count = kept;
        arena_release(next);
        TRY(engine_reduce(sets->engine, &any, 1));
    }
    arena_release(moving.items);
    return true;
}

/* Hooks the larger end of each cross edge under the least that is offered, and moves the edges to
 * the new leaders. */
static bool contract(const UnionFind *sets, CrossEdges *cross_edges) {
    Words ends = cross_edges->ends;
    size_t count = ends.count / 2;
    VertexHandle *larger;
    int64_t *smaller;
    TRY(ALLOCATE(cross_edges->arena, larger, count) &&
        ALLOCATE(cross_edges->arena, smaller, count));
    for (size_t i = 0; i < count; i++) {
        smaller[i] = (int64_t)ends.items[2 * i];
        larger[i] = ends.items[2 * i + 1];
    }
    TRY(remote_lower(sets->engine, sets->leaders, (Handles){larger, count}, smaller));
    arena_release(larger);
    arena_release(smaller);

    TRY(jump_pointers(sets, cross_edges->arena));
    TRY(remote_read(sets->engine, sets->leaders, (Handles){ends.items, ends.count},
                    (int64_t *)ends.items));
    *cross_edges = (CrossEdges){cross_edges->arena};
    for (size_t i = 0; i < count; i++) {
        TRY(add_cross_edge(cross_edges, ends.items[2 * i], ends.items[2 * i + 1]));
    }
    arena_release(ends.items);
    return true;
}

bool union_find_settle(UnionFind *sets) {
    Engine *engine = sets->engine;
    const Mirrors *mirrors = &engine->projection->mirrors;
    TRY(engine_visit(engine, mirrors_locals(mirrors), flatten, sets, NULL, 0) &&
        engine_end_superstep(engine, NULL, 0));
    if (!sets->leaders) {
        return true;
    }
    for (VertexIndex vertex = 0; vertex < mirrors->owned; vertex++) {
        sets->leaders[vertex] = (int64_t)handle_of(mirrors->rank, vertex);
    }
    CrossEdges cross_edges = {0};
    TRY((cross_edges.arena = arena_child(engine->arena)) && find_cross_edges(sets, &cross_edges));
    for (;;) {
        Reducer any = {REDUCE_OR, .word = cross_edges.ends.count};
        TRY(engine_reduce(engine, &any, 1));
        if (!any.word) {
            arena_close(cross_edges.arena);
            return true;
        }
        TRY(contract(sets, &cross_edges));
    }
}

bool union_find_largest(const UnionFind *sets, VertexHandle *leader) {
    VertexIndex owned = sets->engine->projection->owned;
    VertexHandle sample[SAMPLES];
    size_t count = SMALLER(owned, SAMPLES);
    for (size_t i = 0; i < count; i++) {
        sample[i] = union_find_leader(sets, (VertexIndex)(i * owned / count));
    }
    TRY(sort_keys(sets->engine->arena, sample, NULL, count));

    Reducer best = {REDUCE_MAX};
    for (uint64_t i = 0, votes = 0; i < count; i++) {
        votes = i && sample[i] == sample[i - 1] ? votes + 1 : 1;
        best.word = LARGER(best.word, votes << VOTE_SHIFT | sample[i]);
    }
    TRY(engine_reduce(sets->engine, &best, 1));
    *leader = best.word & ((UINT64_C(1) << VOTE_SHIFT) - 1);
    return true;
}

typedef struct LeastKeys {
    const VertexIndex *parents;
    const int64_t *keys;
    int64_t *least;
} LeastKeys;

static bool copy_keys(void *job, Visit visit) {
    const LeastKeys *least_keys = job;
    memcpy(least_keys->least + visit.begin, least_keys->keys + visit.begin,
           (visit.end - visit.begin) * sizeof(int64_t));
    return true;
}

static bool lower_roots(void *job, Visit visit) {
    const LeastKeys least_keys = *(const LeastKeys *)job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        int64_t *least = &least_keys.least[least_keys.parents[vertex]];
        int64_t key = least_keys.keys[vertex];
        for (int64_t old = __atomic_load_n(least, __ATOMIC_RELAXED);
             key < old && !__atomic_compare_exchange_n(least, &old, key, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED);) {
        }
    }
    return true;
}

static bool copy_roots(void *job, Visit visit) {
    const LeastKeys least_keys = *(const LeastKeys *)job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        if (least_keys.parents[vertex] != vertex) {
            least_keys.least[vertex] = least_keys.least[least_keys.parents[vertex]];
        }
    }
    return true;
}

static bool share_least(const UnionFind *sets, int64_t *least) {
    Arena *scratch;
    Indexes followers = {0};
    int64_t *leaders;
    int64_t *offers;
    TRY((scratch = arena_child(sets->engine->arena)) && list_followers(sets, scratch, &followers));
    TRY(gather_words(scratch, sets->leaders, &followers, &leaders) &&
        gather_words(scratch, least, &followers, &offers));
    Handles handles = {(VertexHandle *)leaders, followers.count};
    TRY(remote_lower(sets->engine, least, handles, offers) &&
        remote_read(sets->engine, least, handles, offers));
    for (size_t i = 0; i < followers.count; i++) {
        least[followers.items[i]] = offers[i];
    }
    arena_close(scratch);
    return true;
}

bool union_find_least(const UnionFind *sets, const int64_t *keys, int64_t *least) {
    Engine *engine = sets->engine;
    size_t owned = engine->projection->owned;
    LeastKeys least_keys = {sets->parents, keys, least};
    return engine_visit(engine, owned, copy_keys, &least_keys, NULL, 0) &&
           engine_visit(engine, owned, lower_roots, &least_keys, NULL, 0) &&
           (!sets->leaders || share_least(sets, least)) &&
           engine_visit(engine, owned, copy_roots, &least_keys, NULL, 0);
}
