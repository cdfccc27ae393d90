/* The edges of one side are first dealt into cells, one for each pair of blocks. A tile is then
 * made of one cell, of the opposite one turned around, or of both. */
#include "compute/tiles.h"

#include "base/threads.h"
#include "compute/hybrid_cut.h"
#include "projection/forms.h"

#include <stdio.h>

enum {
    /* The size of a block of hubs, which is read so often that it should fit the nearest cache. */
    HUB_ROWS = 1 << 12,
    HUB_DEGREE = 300,
    GRANULE = 64, /* Blocks are made of whole granules. */
    SHARES_PER_THREAD =
        4, /* A group has at most one such share of the edges, if it can be cut so fine. */
    SAMPLE_STRIDE = 61,
    TALLIES = 4,
    DEALT_AT_ONCE = 512,
    SMALLEST_TILE = 64, /* In edges, on average. Below it the tiles' own upkeep dominates. */
};

/* A cell has the edges from the rows of one block, in their order, to the vertices of another,
 * which are the receivers. */
typedef TileEdges Cell;

typedef struct Tiling {
    Engine *engine;
    Direction direction;
    Arena *arena;
    Arena *scratch;
    Tiles *tiles;
    const Adjacency *rows;
    Direction ways; /* Along the rows, which is "out", or against them. */
    VertexIndex owned;
    uint32_t *blocks;   /* By granule. */
    Cell *cells;        /* In the order of the tiles. */
    uint64_t *arriving; /* By local vertex, how many rows have it as a neighbour. */
    HybridCut cut;
    /* These two are by local vertex, and mark the mirrors that receive or send in some tile. */
    uint8_t *receives;
    uint8_t *sends;
    TileWriter *writers; /* By thread. */
} Tiling;

/* The granule of a local vertex. Mirrors are shifted so that the first begins a granule. */
static inline size_t granule_of(VertexIndex owned, size_t vertex) {
    return (vertex + (vertex >= owned ? -owned % GRANULE : 0)) / GRANULE;
}

/* The edges at each granule are estimated from a sample, as they serve only to size the blocks. */
static bool weigh_granules(const Tiling *tiling, size_t granules, uint64_t **weights) {
    const Adjacency *rows = tiling->rows;
    TRY(ALLOCATE_ZEROED(tiling->scratch, *weights, granules));
    for (EdgeIndex edge = 0; edge < rows->starts[tiling->owned]; edge += SAMPLE_STRIDE) {
        (*weights)[granule_of(tiling->owned, rows->neighbours[edge])] += SAMPLE_STRIDE;
    }
    for (size_t vertex = 0; vertex < tiling->owned; vertex += GRANULE) {
        (*weights)[vertex / GRANULE] +=
            rows->starts[SMALLER(vertex + GRANULE, tiling->owned)] - rows->starts[vertex];
    }
    return true;
}

/* Cuts the owned vertices or the mirrors into blocks, and those into groups. */
static bool cut_blocks(Tiling *tiling, const uint64_t *weights, size_t vertex, size_t end) {
    Tiles *tiles = tiling->tiles;
    uint64_t share = 2 * tiling->rows->starts[tiling->owned] /
                     (size_t)LARGER(tiling->engine->context->threads, 2) / SHARES_PER_THREAD;
    share = SMALLER(share + 1, 1U << 30);
    uint64_t taken = share;
    for (size_t group_end = 0; vertex < end;) {
        bool hubs = weights[granule_of(tiling->owned, vertex)] > HUB_DEGREE * GRANULE;
        size_t size = hubs ? HUB_ROWS : LARGEST_BLOCK;
        if (taken >= share || vertex + size > group_end) {
            TRY(VECTOR_PUSH(tiling->arena, &tiles->groups, (uint32_t)tiles->blocks.count));
            group_end = vertex + LARGEST_BLOCK;
            taken = 0;
        }
        TRY(VECTOR_PUSH(tiling->arena, &tiles->blocks, (uint32_t)vertex));
        for (size_t limit = SMALLER(end, vertex + size); vertex < limit && taken < share;
             vertex += GRANULE) {
            size_t granule = granule_of(tiling->owned, vertex);
            taken += weights[granule];
            tiling->blocks[granule] = (uint32_t)tiles->blocks.count - 1;
        }
    }
    return true;
}

static bool cut_vertices(Tiling *tiling) {
    Tiles *tiles = tiling->tiles;
    VertexIndex locals = mirrors_locals(&tiling->engine->projection->mirrors);
    size_t granules = granule_of(tiling->owned, locals) + 1;
    uint64_t *weights;
    TRY(weigh_granules(tiling, granules, &weights) &&
        ALLOCATE(tiling->scratch, tiling->blocks, granules));
    TRY(cut_blocks(tiling, weights, 0, tiling->owned));
    tiles->owned_blocks = (uint32_t)tiles->blocks.count;
    tiles->owned_groups = (uint32_t)tiles->groups.count;
    return cut_blocks(tiling, weights, tiling->owned, locals) &&
           VECTOR_PUSH(tiling->arena, &tiles->groups, (uint32_t)tiles->blocks.count) &&
           VECTOR_PUSH(tiling->arena, &tiles->blocks, locals);
}

/* Counts by four tallies, since one would make each edge wait for the last into the same block. */
static void count_by_block(const Tiling *tiling, const VertexIndex *neighbours, size_t count,
                           size_t (*counts)[TALLIES]) {
    const uint32_t *blocks = tiling->blocks;
    VertexIndex owned = tiling->owned;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        counts[blocks[granule_of(owned, neighbours[i])]][i % TALLIES]++;
    }
}

/* Finding the places and writing to them are two loops. In one, each look-up would wait until the
 * address of the write before it is known. */
static void deal_edges(const Tiling *tiling, const VertexIndex *neighbours, const uint16_t *senders,
                       size_t count, TileEdge **next) {
    const uint32_t *blocks = tiling->blocks;
    const uint32_t *firsts = tiling->tiles->blocks.items;
    VertexIndex owned = tiling->owned;
    uint32_t targets[DEALT_AT_ONCE];
    TileEdge edges[DEALT_AT_ONCE];
    TileEdge *places[DEALT_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        targets[i] = blocks[granule_of(owned, neighbours[i])];
        edges[i] = (TileEdge){(uint16_t)(neighbours[i] - firsts[targets[i]]), senders[i]};
    }
    for (size_t i = 0; i < count; i++) {
        places[i] = next[targets[i]]++;
        __builtin_prefetch(places[i] + 32, 1);
    }
    for (size_t i = 0; i < count; i++) {
        *places[i] = edges[i];
    }
}

static bool deal_rows(const Tiling *tiling, const Adjacency rows, size_t from) {
    const Tiles *tiles = tiling->tiles;
    VertexIndex first = tiles->blocks.items[from];
    EdgeRange all = {rows.starts[first], rows.starts[tiles->blocks.items[from + 1]]};
    size_t targets = tiles_senders(tiles, from);
    size_t(*counts)[TALLIES];
    TileEdge **next;
    TRY(ALLOCATE_ZEROED(tiling->scratch, counts, targets) &&
        ALLOCATE(tiling->scratch, next, targets));

    count_by_block(tiling, rows.neighbours + all.begin, all.end - all.begin, counts);
    for (size_t to = 0; to < targets; to++) {
        Cell *cell = &tiling->cells[tiles_place(tiles, to, from)];
        for (size_t i = 0; i < TALLIES; i++) {
            cell->count += counts[to][i];
        }
        TRY(!cell->count || (next[to] = ALLOCATE(tiling->scratch, cell->items, cell->count)));
    }

    RowWalker walker = {rows.starts, first, all.begin};
    while (walker.edge < all.end) {
        VertexIndex vertices[DEALT_AT_ONCE + ROW_WALKER_SLACK];
        uint16_t senders[DEALT_AT_ONCE];
        const VertexIndex *neighbours = rows.neighbours + walker.edge;
        size_t count = SMALLER(all.end - walker.edge, DEALT_AT_ONCE);
        row_walker_take(&walker, count, vertices);
        for (size_t i = 0; i < count; i++) {
            senders[i] = (uint16_t)(vertices[i] - first);
        }
        deal_edges(tiling, neighbours, senders, count, next);
    }
    arena_release(counts);
    arena_release(next);
    return true;
}

static bool deal_owned(void *job, size_t index, int thread) {
    (void)thread;
    const Tiling *tiling = job;
    return deal_rows(tiling, *tiling->rows, index);
}

static bool deal_mirrors(void *job, size_t index, int thread) {
    (void)thread;
    const Tiling *tiling = job;
    return deal_rows(tiling, tiling->cut.mirror_rows, tiling->tiles->owned_blocks + index);
}

static bool count_arriving(void *job, size_t to, int thread) {
    (void)thread;
    const Tiling *tiling = job;
    uint64_t *arriving = tiling->arriving + tiling->tiles->blocks.items[to];
    for (size_t from = 0; from < tiling->tiles->owned_blocks; from++) {
        const Cell cell = tiling->cells[tiles_place(tiling->tiles, to, from)];
        for (size_t i = 0; i < cell.count; i++) {
            arriving[cell.items[i].receiver]++;
        }
    }
    return true;
}

/* Narrows the messages between owned vertices and mirrors to those that are swept here. They are
 * those of the cell or, if it `is_reversed`, go against its edges. */
ALWAYS_INLINE bool keep_swept(const Tiling *tiling, size_t to, size_t from, bool is_reversed,
                              Cell *cell) {
    VertexIndex receivers = tiling->tiles->blocks.items[to];
    VertexIndex senders = tiling->tiles->blocks.items[from];
    const uint8_t *classes = tiling->cut.classes;
    bool at_receiver = to < tiling->tiles->owned_blocks;
    TileEdge *edges;
    TRY(ALLOCATE(tiling->scratch, edges, cell->count + 1));

    /* Choosing and copying are two loops, so that no look-up waits for the place of a copy. */
    size_t kept = 0;
    for (size_t done = 0, total = cell->count; done < total; done += DEALT_AT_ONCE) {
        const TileEdge *items = cell->items + done;
        size_t count = SMALLER(total - done, DEALT_AT_ONCE);
        bool is_swept[DEALT_AT_ONCE];
        for (size_t i = 0; i < count; i++) {
            uint8_t sender = classes[senders + (is_reversed ? items[i].receiver : items[i].sender)];
            uint8_t receiver =
                classes[receivers + (is_reversed ? items[i].sender : items[i].receiver)];
            is_swept[i] = at_receiver == hybrid_cut_at_receiver(sender, receiver);
        }
        for (size_t i = 0; i < count; i++) {
            edges[kept] = items[i];
            kept += is_swept[i];
        }
    }

    uint8_t *marks = at_receiver ? tiling->sends + senders : tiling->receives + receivers;
    for (size_t i = 0; i < kept; i++) {
        __atomic_store_n(&marks[at_receiver != is_reversed ? edges[i].sender : edges[i].receiver],
                         1, __ATOMIC_RELAXED);
    }
    *cell = (Cell){edges, kept};
    return true;
}

static bool make_tile(const Tiling *tiling, size_t to, size_t from, TileWriter *writer) {
    const Tiles *tiles = tiling->tiles;
    Cell along = tiling->cells[tiles_place(tiles, to, from)];
    Cell against = tiling->cells[tiles_place(tiles, from, to)];
    along.count *= direction_has(tiling->ways, SIDE_OUT);
    against.count *= direction_has(tiling->ways, SIDE_IN);
    if (along.count + against.count == 0) {
        return true;
    }

    bool crosses = LARGER(to, from) >= tiles->owned_blocks;
    TRY(!crosses || (keep_swept(tiling, to, from, false, &along) &&
                     keep_swept(tiling, to, from, true, &against)));
    TRY(tile_write(writer, along, against, tiles->blocks.items[to + 1] - tiles->blocks.items[to],
                   tiling->scratch, tiling->arena, &tiles->tiles[tiles_place(tiles, to, from)]));
    arena_release(crosses ? along.items : NULL);
    arena_release(crosses ? against.items : NULL);
    return true;
}

/* Makes the tiles between an owned block and another, whose cells then make room for the next. */
static bool make_tile_pair(void *job, size_t index, int thread) {
    const Tiling *tiling = job;
    const Tiles *tiles = tiling->tiles;
    size_t one = index / (tiles->blocks.count - 1);
    size_t other = index % (tiles->blocks.count - 1);
    if (other < one) {
        return true;
    }
    TRY(make_tile(tiling, one, other, &tiling->writers[thread]));
    if (other != one) {
        TRY(make_tile(tiling, other, one, &tiling->writers[thread]));
        arena_release(tiling->cells[tiles_place(tiles, other, one)].items);
    }
    arena_release(tiling->cells[tiles_place(tiles, one, other)].items);
    return true;
}

static bool sum_degrees(void *job, Visit visit) {
    const Tiling *tiling = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        tiling->tiles->degrees[vertex] =
            direction_has(tiling->ways, SIDE_IN) * tiling->arriving[vertex] +
            direction_has(tiling->ways, SIDE_OUT) *
                adjacency_degree(tiling->rows, (VertexIndex)vertex);
    }
    return true;
}

static bool fill_cells(Tiling *tiling) {
    Engine *engine = tiling->engine;
    Tiles *tiles = tiling->tiles;
    size_t blocks = tiles->blocks.count - 1;
    TRY(ALLOCATE_ZEROED(tiling->scratch, tiling->cells, tiles_place(tiles, blocks, 0)) &&
        ALLOCATE_ZEROED(tiling->arena, tiling->arriving, tiles->blocks.items[blocks]));
    TRY(threads_run(engine->context, tiles->owned_blocks, deal_owned, tiling) &&
        threads_run(engine->context, blocks, count_arriving, tiling));
    TRY(engine_add_mirrors(engine, tiling->arriving));
    TRY(tiles->degrees = tiling->arriving =
            arena_resize(tiling->arena, tiling->arriving, tiling->owned, sizeof *tiles->degrees));
    if (engine->context->ranks > 1) {
        TRY(hybrid_cut_make(engine, tiling->scratch, tiling->rows, tiling->ways, tiling->arriving,
                            &tiling->cut) &&
            threads_run(engine->context, blocks - tiles->owned_blocks, deal_mirrors, tiling));
        arena_release(tiling->cut.mirror_rows.starts);
        arena_release(tiling->cut.mirror_rows.neighbours);
    }
    return engine_visit(engine, tiling->owned, sum_degrees, tiling, NULL, 0);
}

/* Leaves `tiles->tiles` NULL if they would not pay. */
static bool make_tiles(Tiling *tiling) {
    Context *context = tiling->engine->context;
    Tiles *tiles = tiling->tiles;
    TRY(cut_vertices(tiling));
    size_t blocks = tiles->blocks.count - 1;
    uint64_t edges = tiling->rows->starts[tiling->owned] * (tiling->ways == DIRECTION_BOTH ? 2 : 1);
    Reducer sums[] = {{REDUCE_SUM, .word = edges},
                      {REDUCE_SUM, .word = tiles_place(tiles, blocks, 0)}};
    TRY(cluster_reduce(context, sums, LENGTH(sums)));
    size_t least = context->chunk_sizes.tile_edges;
    if (sums[0].word / (uint64_t)context->ranks < least ||
        sums[0].word < sums[1].word * SMALLER(least, SMALLEST_TILE)) {
        return true;
    }

    TRY(fill_cells(tiling));
    TRY(ALLOCATE_ZEROED(tiling->arena, tiles->tiles, tiles_place(tiles, blocks, 0)) &&
        ALLOCATE_ZEROED(tiling->scratch, tiling->receives, tiles->blocks.items[blocks]) &&
        ALLOCATE_ZEROED(tiling->scratch, tiling->sends, tiles->blocks.items[blocks]) &&
        ALLOCATE_ZEROED(tiling->scratch, tiling->writers, (size_t)context->threads));
    return threads_run(context, tiles->owned_blocks * blocks, make_tile_pair, tiling) &&
           mirror_routes_plan(tiling->engine, tiling->arena, tiling->receives, tiling->sends,
                              &tiles->routes);
}

static bool build_tiles(void *closure, Arena *arena, void *tiles) {
    Tiling *tiling = closure;
    Projection *projection = tiling->engine->projection;
    Side side = projection->direction == DIRECTION_IN ? SIDE_IN : SIDE_OUT;
    TRY(projection_require(projection, 1 << side | (tiling->direction & ~projection->direction)));
    tiling->arena = arena;
    tiling->tiles = tiles;
    tiling->rows = &projection->sides[side];
    tiling->ways = side == SIDE_OUT ? tiling->direction : direction_reverse(tiling->direction);
    tiling->owned = projection->owned;
    TRY((tiling->scratch = arena_child(arena)) && make_tiles(tiling));
    arena_close(tiling->scratch);
    return true;
}

static bool walk_tile(Walk *walk, Tile *tile) {
    bool is_empty = !tile->pieces;
    TRY(WALK_NUMBER(walk, is_empty));
    for (size_t i = 0; !is_empty && i < TILE_CLASSES; i++) {
        TRY(WALK_NUMBER(walk, tile->counts[i]));
    }
    return is_empty || WALK_ARRAY(walk, tile->pieces, tile_size(tile));
}

static bool walk_routes(Walk *walk, RouteList *list, size_t ranks) {
    return WALK_ARRAY(walk, list->starts, 2 * ranks + 1) &&
           WALK_ARRAY(walk, list->vertices, list->starts[2 * ranks]);
}

static bool walk_tiles(Walk *walk, Projection *projection, void *form) {
    Tiles *tiles = form;
    bool pay = tiles->tiles;
    TRY(WALK_NUMBER(walk, pay));
    if (!pay) {
        return true;
    }
    TRY(WALK_VECTOR(walk, tiles->blocks) && WALK_NUMBER(walk, tiles->owned_blocks) &&
        WALK_VECTOR(walk, tiles->groups) && WALK_NUMBER(walk, tiles->owned_groups));
    size_t count = tiles_place(tiles, tiles->blocks.count - 1, 0);
    TRY(!walk_arena(walk) || ALLOCATE_ZEROED(walk_arena(walk), tiles->tiles, count));
    for (size_t i = 0; i < count; i++) {
        TRY(walk_tile(walk, &tiles->tiles[i]));
    }
    return WALK_ARRAY(walk, tiles->degrees, projection->owned) &&
           walk_routes(walk, &tiles->routes.outgoing, (size_t)projection->mirrors.ranks) &&
           walk_routes(walk, &tiles->routes.incoming, (size_t)projection->mirrors.ranks);
}

bool tiles_find(Engine *engine, Direction direction, bool build, const Tiles **tiles) {
    const Context *context = engine->context;
    char name[80];
    snprintf(name, sizeof name, "tiles of direction %d, for %d threads and from %zu edges",
             direction, context->threads, context->chunk_sizes.tile_edges);
    Form form = {name, sizeof(Tiles), build_tiles, walk_tiles};
    const Tiles *found = build ? form_find(engine->projection, form, &(Tiling){engine, direction})
                               : projection_derived(engine->projection, name);
    *tiles = found && found->tiles ? found : NULL;
    return !context->failed;
}
