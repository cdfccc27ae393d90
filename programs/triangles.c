#include "programs/triangles.h"

enum {
    LOOK_AHEAD = 6,
    PREFETCHED_WORDS = 64,
    PREFETCHED_EDGES = 128,
    LINE = 16, /* Positions in a cache line. */
    SHORT_ROW = 4,
};

typedef struct Workspace {
    uint8_t *marks;
    uint64_t marked[HUB_BITMAP_WORDS]; /* The marks of the first positions, as a bitmap. */
    size_t marked_words;
    uint64_t shared[HUB_BITMAP_WORDS];
    Indexes places;
    uint64_t triangles;
    char padding[128];
} Workspace;

typedef struct Finder {
    Arena *arena;
    const Orientation *orientation;
    size_t locals;
    TriangleVisitor visitor;
    size_t with_bitmaps;   /* The vertices whose hub bitmaps are used. */
    Workspace *workspaces; /* By thread. */
    /* Off with under one lower neighbour a vertex, where it costs more than it saves. */
    bool prefetches;
} Finder;

ALWAYS_INLINE uint64_t count_marked(const uint8_t *marks, const uint32_t *row, size_t count) {
    uint64_t sums[2] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        uint64_t pairs[2];
        memcpy(pairs, row + i, sizeof pairs);
        sums[0] += (uint64_t)marks[(uint32_t)pairs[0]] + marks[pairs[0] >> 32];
        sums[1] += (uint64_t)marks[(uint32_t)pairs[1]] + marks[pairs[1] >> 32];
    }
    for (; i < count; i++) {
        sums[0] += marks[row[i]];
    }
    return sums[0] + sums[1];
}

ALWAYS_INLINE size_t list_marked(const uint8_t *marks, const uint32_t *row, uint32_t count,
                                 uint32_t *restrict places) {
    size_t found = 0;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < count; i++) {
        places[found] = i;
        found += marks[row[i]] != 0;
    }
    return found;
}

ALWAYS_INLINE HubBitmap hub_bitmap_of(const Finder *finder, VertexIndex vertex) {
    return vertex < finder->with_bitmaps ? finder->orientation->hub_bitmaps.items[vertex]
                                         : (HubBitmap){0};
}

/* Counts the marked vertices of a hub bitmap. The result has their bits only if `listed`. */
ALWAYS_INLINE HubBitmap intersect(Workspace *workspace, HubBitmap hub_bitmap, bool listed) {
    size_t words = hub_bitmap.bits ? SMALLER(hub_bitmap.words, workspace->marked_words) : 0;
    uint64_t count = 0;
    for (size_t stride = 0; stride < words; stride += HUB_BITMAP_STRIDE) {
        for (size_t word = stride; word < stride + HUB_BITMAP_STRIDE; word++) {
            uint64_t shared = hub_bitmap.bits[word] & workspace->marked[word];
            count += (uint64_t)__builtin_popcountll(shared);
            if (listed) {
                workspace->shared[word] = shared;
            }
        }
    }
    return (HubBitmap){workspace->shared, (uint32_t)words, (uint32_t)count};
}

ALWAYS_INLINE void prefetch_lower_neighbours(const Finder *finder, EdgeIndex current) {
    const Orientation *orientation = finder->orientation;
    const Adjacency *rows = &orientation->above.rows;
    EdgeIndex last = orientation->below[finder->locals] - 1;
    VertexIndex far = orientation->lower_neighbours[SMALLER(current + 2 * LOOK_AHEAD, last)].vertex;
    __builtin_prefetch(&rows->starts[far]);
    __builtin_prefetch(&orientation->positions[finder->visitor.visit ? far : 0]);
    __builtin_prefetch(orientation->hub_bitmaps.items + SMALLER(far, finder->with_bitmaps));

    LowerNeighbour near = orientation->lower_neighbours[SMALLER(current + LOOK_AHEAD, last)];
    HubBitmap hub_bitmap = hub_bitmap_of(finder, near.vertex);
    for (size_t word = 0; word < SMALLER(hub_bitmap.words, PREFETCHED_WORDS); word += LINE / 2) {
        __builtin_prefetch(hub_bitmap.bits + word);
    }
    const uint32_t *row = rows->neighbours + rows->starts[near.vertex];
    for (size_t i = hub_bitmap.count; i < SMALLER(near.before, hub_bitmap.count + PREFETCHED_EDGES);
         i += LINE) {
        __builtin_prefetch(row + i);
    }
}

static bool intersect_lower_neighbours(const Finder *finder, Workspace *workspace, uint32_t middle,
                                       int thread) {
    const Orientation *orientation = finder->orientation;
    const Adjacency rows = orientation->above.rows;
    uint64_t triangles = 0;
    for (EdgeIndex i = orientation->below[middle]; i < orientation->below[middle + 1]; i++) {
        if (finder->prefetches) {
            prefetch_lower_neighbours(finder, i);
        }
        LowerNeighbour lower = orientation->lower_neighbours[i];
        HubBitmap hub_bitmap = hub_bitmap_of(finder, lower.vertex);
        uint32_t rest = lower.before - SMALLER(hub_bitmap.count, lower.before);
        EdgeIndex begin = rows.starts[lower.vertex] + lower.before - rest;
        if (!finder->visitor.visit) {
            triangles += intersect(workspace, hub_bitmap, false).count +
                         count_marked(workspace->marks, rows.neighbours + begin, rest);
            continue;
        }
        TRY(VECTOR_RESERVE(finder->arena, &workspace->places, rest));
        TriangleGroup group = {
            lower.vertex,
            middle,
            list_marked(workspace->marks, rows.neighbours + begin, rest, workspace->places.items),
            workspace->places.items,
            workspace->marks,
            {begin, begin + rest},
            intersect(workspace, hub_bitmap, true)};
        triangles += group.count + group.hub_bitmap.count;
        TRY(group.count + group.hub_bitmap.count == 0 ||
            finder->visitor.visit(finder->visitor.program, &group, thread));
    }
    workspace->triangles += triangles;
    return true;
}

/* Whether a pivot with a short row is the middle of any triangle. Where degrees are low most are
 * not, and comparing all pairs takes no marks and few branches. */
ALWAYS_INLINE bool has_triangle(const Orientation *orientation, Pivot pivot) {
    uint32_t above[SHORT_ROW];
    for (size_t i = 0; i < SHORT_ROW; i++) {
        above[i] = pivot.above[SMALLER(i, pivot.count - 1)];
    }
    const Adjacency rows = orientation->above.rows;
    bool closed = false;
    for (EdgeIndex i = orientation->below[pivot.position];
         !closed && i < orientation->below[pivot.position + 1]; i++) {
        LowerNeighbour lower = orientation->lower_neighbours[i];
        const uint32_t *row = rows.neighbours + rows.starts[lower.vertex];
        for (uint32_t k = 0; k < lower.before; k++) {
            for (size_t j = 0; j < SHORT_ROW; j++) {
                closed |= row[k] == above[j];
            }
        }
    }
    return closed;
}

static bool visit_middle(const Finder *finder, Pivot pivot, int thread) {
    Workspace *workspace = &finder->workspaces[thread];
    TRY(workspace->marks || ALLOCATE_ZEROED(finder->arena, workspace->marks, finder->locals));
    uint8_t *marks = workspace->marks;
    for (size_t i = 0; i < pivot.count; i++) {
        marks[pivot.above[i]] = finder->visitor.visit ? pivot.links[i] : 1;
    }
    for (size_t i = 0;
         finder->with_bitmaps && i < pivot.count && pivot.above[i] < HUB_BITMAP_WORDS * 64; i++) {
        bitmap_set(workspace->marked, pivot.above[i]);
        workspace->marked_words = (pivot.above[i] / 64 / HUB_BITMAP_STRIDE + 1) * HUB_BITMAP_STRIDE;
    }

    TRY(intersect_lower_neighbours(finder, workspace, pivot.position, thread));

    for (size_t i = 0; i < pivot.count; i++) {
        marks[pivot.above[i]] = 0;
    }
    memset(workspace->marked, 0, workspace->marked_words * sizeof *workspace->marked);
    workspace->marked_words = 0;
    return true;
}

static bool visit_middles(void *program, const Pivot *pivots, size_t count, int thread) {
    const Finder *finder = program;
    const Orientation orientation = *finder->orientation;
    for (const Pivot *pivot = pivots; pivot < pivots + count; pivot++) {
        bool is_idle =
            pivot->count == 0 || (pivot->count <= SHORT_ROW && !has_triangle(&orientation, *pivot));
        TRY(is_idle || visit_middle(finder, *pivot, thread));
    }
    return true;
}

bool triangles_find(Checkpoint *checkpoint, const Orientation *orientation, TriangleVisitor visitor,
                    uint64_t *total) {
    Engine *engine = checkpoint->engine;
    int threads = engine->context->threads;
    Finder finder = {
        arena_child(engine->arena), orientation, mirrors_locals(&engine->projection->mirrors),
        visitor, !visitor.visit || visitor.takes_hub_bitmaps ? orientation->hub_bitmaps.count : 0};
    finder.prefetches = orientation->below[finder.locals] > engine->projection->owned;
    TRY(finder.arena && ALLOCATE_ZEROED(finder.arena, finder.workspaces, (size_t)threads));

    OrientedScan *scan;
    Reducer sum = {REDUCE_SUM};
    TRY(scan = oriented_scan_begin(finder.arena, checkpoint, orientation, visit_middles, &finder));
    TRY(CHECKPOINT_KEEP(checkpoint, &sum.word, 1));
    for (bool ended = false; !ended;) {
        TRY(checkpoint_pass(checkpoint) && oriented_scan_advance(scan, &ended));
        for (int thread = 0; thread < threads; thread++) {
            sum.word += finder.workspaces[thread].triangles;
            finder.workspaces[thread].triangles = 0;
        }
    }
    arena_close(finder.arena);
    TRY(engine_reduce(engine, &sum, 1));
    *total = sum.word;
    return true;
}
