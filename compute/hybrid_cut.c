#include "compute/hybrid_cut.h"

enum {
    LOOK_AHEAD = 64 /* In edges. */
};

typedef struct Cutting {
    const Mirrors *mirrors;
    const Adjacency *rows;
    Direction ways;
    const uint64_t *arriving;
    HybridCut *cut;
    /* By shared vertex: first how many of its edges the peer gets, and then where the next goes in
     * `sent`. */
    EdgeIndex *next;
    VertexIndex *sent; /* NULL while the lengths are counted. */
} Cutting;

/* Gives each vertex its class of degree; there are two classes for each doubling. */
static bool classify(void *job, Visit visit) {
    const Cutting *cutting = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        uint64_t degree =
            adjacency_degree(cutting->rows, (VertexIndex)vertex) + cutting->arriving[vertex];
        int width = bit_width(degree);
        cutting->cut->classes[vertex] = (uint8_t)(2 * width + (2 * degree << 1 >> width & 1));
    }
    return true;
}

/* A bit for each of up to 64 neighbours that is a mirror whose owner sweeps the edge, one way or
 * both. Which they are is too random to branch on. */
ALWAYS_INLINE uint64_t choose_mirrors(const Cutting *cutting, VertexIndex vertex,
                                      const VertexIndex *neighbours, size_t count) {
    const uint8_t *classes = cutting->cut->classes;
    uint8_t own = classes[vertex];
    bool along = cutting->ways & DIRECTION_OUT;
    bool against = cutting->ways & DIRECTION_IN;
    VertexIndex owned = cutting->mirrors->owned;
    const VertexIndex *end = cutting->rows->neighbours + cutting->rows->starts[owned];
    const VertexIndex *later = neighbours + SMALLER(LOOK_AHEAD, end - (neighbours + count));
    uint64_t chosen = 0;
    for (size_t i = count; i-- > 0;) {
        __builtin_prefetch(classes + later[i]);
        uint8_t other = classes[neighbours[i]];
        bool along_there = hybrid_cut_at_receiver(own, other);
        bool against_there = !hybrid_cut_at_receiver(other, own);
        bool is_swept_there = (along & along_there) | (against & against_there);
        chosen = 2 * chosen + (is_swept_there & (neighbours[i] >= owned));
    }
    return chosen;
}

/* The rank that owns a mirror, by binary search. The mirror's handle would tell too, but is seldom
 * in a cache. */
static inline int owner_of(const Mirrors *mirrors, VertexIndex mirror) {
    int peer = 0;
    for (int left = mirrors->ranks; left > 1; left -= left / 2) {
        peer += mirrors->starts[peer + left / 2] <= mirror ? left / 2 : 0;
    }
    return peer;
}

static bool list_for_peers(void *job, Visit visit) {
    const Cutting cutting = *(const Cutting *)job;
    const Mirrors *mirrors = cutting.mirrors;
    uint64_t places[mirrors->ranks]; /* Of the vertex among those that each peer mirrors. */
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        places[peer] = indexes_seek(mirrors->shared, mirrors->shared_starts[peer],
                                    mirrors->shared_starts[peer + 1], visit.begin);
    }
    for (VertexIndex vertex = (VertexIndex)visit.begin; vertex < visit.end; vertex++) {
        for (EdgeRange row = adjacency_row(cutting.rows, vertex); row.begin < row.end;
             row.begin += 64) {
            const VertexIndex *neighbours = cutting.rows->neighbours + row.begin;
            for (uint64_t chosen =
                     choose_mirrors(&cutting, vertex, neighbours, SMALLER(64, row.end - row.begin));
                 chosen; chosen &= chosen - 1) {
                VertexIndex mirror = neighbours[__builtin_ctzll(chosen)];
                int peer = owner_of(mirrors, mirror);
                while (mirrors->shared[places[peer]] < vertex) {
                    places[peer]++;
                }
                EdgeIndex at = cutting.next[places[peer]]++;
                if (cutting.sent) {
                    cutting.sent[at] = mirror - (VertexIndex)mirrors->starts[peer];
                }
            }
        }
    }
    return true;
}

/* A peer names a vertex by its place among those that it mirrors. */
typedef struct Renumbering {
    const VertexIndex *shared;
    VertexIndex *received;
} Renumbering;

static bool renumber_received(void *job, Visit visit) {
    const Renumbering renumbering = *(const Renumbering *)job;
    for (size_t i = visit.begin; i < visit.end; i++) {
        renumbering.received[i] = renumbering.shared[renumbering.received[i]];
    }
    return true;
}

/* Turns `count` lengths into their starts, followed by the total. */
static void lengths_to_starts(EdgeIndex *lengths, size_t count) {
    for (EdgeIndex i = 0, start = 0; i <= count; i++) {
        EdgeIndex length = lengths[i];
        lengths[i] = start;
        start += length;
    }
}

static bool send_rows(Engine *engine, Arena *arena, Cutting *cutting) {
    const Mirrors *mirrors = cutting->mirrors;
    size_t shared = mirrors_shared_count(mirrors);
    size_t ranks = (size_t)mirrors->ranks;
    EdgeIndex *starts;
    TRY(ALLOCATE_ZEROED(arena, cutting->next, shared + 1) &&
        ALLOCATE_ZEROED(arena, starts, (size_t)mirrors_locals(mirrors) + 1));
    TRY(engine_visit_rows(engine, mirrors->owned, list_for_peers, cutting, NULL, 0));
    TRY(cluster_transfer(engine->context, sizeof *starts, cutting->next, mirrors->shared_starts,
                         starts, mirrors->starts));
    lengths_to_starts(cutting->next, shared);
    lengths_to_starts(starts, mirrors_locals(mirrors));

    uint64_t *sends;
    uint64_t *receives;
    VertexIndex *received;
    TRY(ALLOCATE(arena, sends, ranks + 1) && ALLOCATE(arena, receives, ranks + 1));
    for (size_t peer = 0; peer <= ranks; peer++) {
        sends[peer] = cutting->next[mirrors->shared_starts[peer]];
        receives[peer] = starts[mirrors->starts[peer]];
    }
    TRY(ALLOCATE(arena, cutting->sent, sends[ranks]) && ALLOCATE(arena, received, receives[ranks]));
    TRY(engine_visit_rows(engine, mirrors->owned, list_for_peers, cutting, NULL, 0));
    TRY(cluster_transfer(engine->context, sizeof *received, cutting->sent, sends, received,
                         receives));
    arena_release(cutting->sent);
    arena_release(cutting->next);
    for (size_t peer = 0; peer < ranks; peer++) {
        Renumbering renumbering = {mirrors->shared + mirrors->shared_starts[peer],
                                   received + receives[peer]};
        TRY(engine_visit(engine, receives[peer + 1] - receives[peer], renumber_received,
                         &renumbering, NULL, 0));
    }
    cutting->cut->mirror_rows = (Adjacency){starts, received};
    return true;
}

bool hybrid_cut_make(Engine *engine, Arena *arena, const Adjacency *rows, Direction ways,
                     const uint64_t *arriving, HybridCut *cut) {
    const Mirrors *mirrors = &engine->projection->mirrors;
    Cutting cutting = {mirrors, rows, ways, arriving, cut};
    return ALLOCATE(arena, cut->classes, mirrors_locals(mirrors)) &&
           engine_visit(engine, mirrors->owned, classify, &cutting, NULL, 0) &&
           engine_update_mirrors(engine, cut->classes, sizeof *cut->classes) &&
           send_rows(engine, arena, &cutting);
}
