#include "compute/hybrid_cut.h"

enum {
    FILTERED = 256
};

typedef struct Cutting {
    const Mirrors *mirrors;
    const Adjacency *rows;
    Direction ways;
    const uint64_t *arriving;
    HybridCut *cut;
    EdgeIndex *next;   /* By shared vertex: the length of what its peer gets, and then the place. */
    VertexIndex *sent; /* NULL while the lengths are counted. */
} Cutting;

/* Two for each doubling. */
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

/* The mirrors in a row whose owners sweep the edge, one way or both. */
ALWAYS_INLINE size_t filter_row(const Cutting *cutting, VertexIndex vertex, EdgeRange range,
                                VertexIndex *kept) {
    const HybridCut cut = *cutting->cut;
    bool along = cutting->ways & DIRECTION_OUT;
    bool against = cutting->ways & DIRECTION_IN;
    VertexIndex owned = cutting->mirrors->owned;
    size_t count = 0;
    for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
        VertexIndex other = kept[count] = cutting->rows->neighbours[edge];
        count += (other >= owned) & ((along & hybrid_cut_at_receiver(&cut, vertex, other)) |
                                     (against & !hybrid_cut_at_receiver(&cut, other, vertex)));
    }
    return count;
}

static bool list_for_peers(void *job, Visit visit) {
    const Cutting cutting = *(const Cutting *)job;
    const Mirrors *mirrors = cutting.mirrors;
    uint64_t places[mirrors->ranks]; /* Of the vertex among those that each peer mirrors. */
    for (int peer = 0; peer < mirrors->ranks; peer++) {
        places[peer] = indexes_seek(mirrors->shared, mirrors->shared_starts[peer],
                                    mirrors->shared_starts[peer + 1], visit.begin);
    }
    VertexIndex kept[FILTERED];
    for (VertexIndex vertex = (VertexIndex)visit.begin; vertex < visit.end; vertex++) {
        EdgeRange row = adjacency_row(cutting.rows, vertex);
        for (; row.begin < row.end; row.begin += FILTERED) {
            EdgeRange part = {row.begin, SMALLER(row.end, row.begin + FILTERED)};
            for (size_t i = 0, count = filter_row(&cutting, vertex, part, kept); i < count; i++) {
                VertexHandle handle = mirrors->handles[kept[i] - mirrors->owned];
                uint64_t *place = &places[handle_rank(handle)];
                while (mirrors->shared[*place] < vertex) {
                    ++*place;
                }
                EdgeIndex at = cutting.next[*place]++;
                if (cutting.sent) {
                    cutting.sent[at] = handle_index(handle);
                }
            }
        }
    }
    return true;
}

/* Turns `count` lengths into starts, and one more. */
static void add_up(EdgeIndex *lengths, size_t count) {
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
    add_up(cutting->next, shared);
    add_up(starts, mirrors_locals(mirrors));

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
