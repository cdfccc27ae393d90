#include "compute/tiles.h"

#include "base/cluster.h"
#include "base/threads.h"

enum {
    SENDER_ROWS = 1 << 14,
    HUB_ROWS = 1 << 12, /* Senders with so many edges that a block for the nearest cache pays. */
    HUB_DEGREE = 300,
    RECEIVER_ROWS = 1 << 16,
    GRANULE = 64,          /* Blocks of receivers are made of whole granules. */
    SHARES_PER_THREAD = 4, /* No block has more than such a share of the edges, if it can be cut. */
    SAMPLE_STRIDE = 61,
    SMALLEST_TILE = 64, /* In edges, on average. Below it the tiles' own upkeep dominates. */
};

typedef struct Edge {
    uint16_t receiver;
    uint16_t sender;
} Edge;

typedef struct Workspace {
    VECTOR(Edge) edges;           /* Of one block of senders, by block of receivers. */
    VECTOR(uint16_t) by_receiver; /* The senders of one tile. */
    uint32_t counts[RECEIVER_ROWS];
    uint64_t touched[RECEIVER_ROWS / 64];
    uint16_t receivers[RECEIVER_ROWS];
} Workspace;

typedef struct Tiling {
    const Projection *projection;
    Direction direction;
    Arena *arena;
    Arena *scratch;
    Tiles *tiles;
    uint64_t share;
    uint32_t *blocks; /* Of receivers, by granule. */
    Workspace *workspaces;
} Tiling;

static uint64_t edges_before(const Tiling *tiling, VertexIndex vertex) {
    uint64_t edges = 0;
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        edges += direction_has(tiling->direction, side)
                     ? tiling->projection->sides[side].starts[vertex]
                     : 0;
    }
    return edges;
}

static bool cut_senders(Tiling *tiling) {
    VertexIndex owned = tiling->projection->owned;
    for (VertexIndex vertex = 0; vertex < owned;) {
        TRY(VECTOR_PUSH(tiling->arena, &tiling->tiles->senders, vertex));
        uint64_t limit = edges_before(tiling, vertex) + tiling->share;
        bool hubs = edges_before(tiling, vertex + 1) - edges_before(tiling, vertex) > HUB_DEGREE;
        size_t end = SMALLER(owned, (size_t)vertex + (hubs ? HUB_ROWS : SENDER_ROWS));
        for (vertex++; vertex < end && edges_before(tiling, vertex + 1) <= limit; vertex++) {
        }
    }
    return VECTOR_PUSH(tiling->arena, &tiling->tiles->senders, owned);
}

/* The edges into each granule are only estimated, from a sample: they serve to balance threads. */
static bool cut_receivers(Tiling *tiling) {
    VertexIndex locals = mirrors_locals(&tiling->projection->mirrors);
    size_t granules = divide_up(locals, GRANULE);
    uint64_t *edges;
    TRY(ALLOCATE_ZEROED(tiling->scratch, edges, granules));
    TRY(ALLOCATE(tiling->scratch, tiling->blocks, granules));
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        EdgeIndex count =
            direction_has(tiling->direction, side) ? projection_edges(tiling->projection, side) : 0;
        for (EdgeIndex edge = 0; edge < count; edge += SAMPLE_STRIDE) {
            edges[tiling->projection->sides[side].neighbours[edge] / GRANULE] += SAMPLE_STRIDE;
        }
    }
    Indexes *receivers = &tiling->tiles->receivers;
    for (size_t granule = 0; granule < granules;) {
        size_t end = SMALLER(granules, granule + RECEIVER_ROWS / GRANULE);
        TRY(VECTOR_PUSH(tiling->arena, receivers, (uint32_t)(granule * GRANULE)));
        for (uint64_t taken = 0; granule < end && taken < tiling->share; granule++) {
            taken += edges[granule];
            tiling->blocks[granule] = (uint32_t)receivers->count - 1;
        }
    }
    return VECTOR_PUSH(tiling->arena, receivers, locals);
}

/* Sorts the edges of a block of senders by block of receivers, whose ends it leaves in `next`. */
static bool bucket_edges(const Tiling *tiling, size_t block, Workspace *workspace, uint64_t *next) {
    const uint32_t *blocks = tiling->blocks;
    VertexIndex first = tiling->tiles->senders.items[block];
    VertexIndex last = tiling->tiles->senders.items[block + 1];
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const Adjacency rows = tiling->projection->sides[side];
        if (direction_has(tiling->direction, side)) {
            for (EdgeIndex edge = rows.starts[first], end = rows.starts[last]; edge < end; edge++) {
                next[blocks[rows.neighbours[edge] / GRANULE] + 1]++;
            }
        }
    }
    for (size_t i = 1; i < tiling->tiles->receivers.count; i++) {
        next[i] += next[i - 1];
    }
    TRY(VECTOR_RESERVE(tiling->scratch, &workspace->edges,
                       next[tiling->tiles->receivers.count - 1]));

    Edge *edges = workspace->edges.items;
    for (VertexIndex sender = first; sender < last; sender++) {
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            const Adjacency rows = tiling->projection->sides[side];
            EdgeRange row = direction_has(tiling->direction, side) ? adjacency_row(&rows, sender)
                                                                   : (EdgeRange){0};
            for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
                VertexIndex receiver = rows.neighbours[edge];
                edges[next[blocks[receiver / GRANULE]]++] =
                    (Edge){(uint16_t)receiver, (uint16_t)(sender - first)};
            }
        }
    }
    return true;
}

/* Sorts a tile's edges by receiver. Lists the receivers, whose `counts` become the ends of their
 * senders, and counts the pieces. */
static size_t sort_tile(Workspace *workspace, const Edge *edges, size_t count, uint16_t first,
                        Tile *tile) {
    uint32_t *counts = workspace->counts;
    for (size_t i = 0; i < count; i++) {
        uint16_t receiver = (uint16_t)(edges[i].receiver - first);
        counts[receiver]++;
        bitmap_set(workspace->touched, receiver);
    }

    size_t receivers = 0;
    uint32_t place = 0;
    uint32_t by_rest[16] = {0};
    for (size_t word = 0; word < LENGTH(workspace->touched); word++) {
        for (uint64_t bits = workspace->touched[word]; bits; bits &= bits - 1) {
            size_t receiver = word * 64 + (size_t)__builtin_ctzll(bits);
            uint32_t length = counts[receiver];
            tile->counts[0] += length / 16;
            by_rest[length % 16]++;
            workspace->receivers[receivers++] = (uint16_t)receiver;
            counts[receiver] = place;
            place += length;
        }
        workspace->touched[word] = 0;
    }
    for (uint32_t rest = 1; rest < 16; rest++) {
        tile->counts[1] += rest & 8 ? by_rest[rest] : 0;
        tile->counts[2] += rest & 4 ? by_rest[rest] : 0;
        tile->counts[TILE_CLASSES - LARGER(rest % 4, 1)] += rest % 4 ? by_rest[rest] : 0;
    }

    uint16_t *senders = workspace->by_receiver.items;
    for (size_t i = 0; i < count; i++) {
        senders[counts[(uint16_t)(edges[i].receiver - first)]++] = edges[i].sender;
    }
    return receivers;
}

ALWAYS_INLINE void add_piece(uint16_t **next, uint16_t receiver, const uint16_t **senders,
                             size_t length) {
    **next = receiver;
    memcpy(*next + 1, *senders, length * sizeof **senders);
    *next += length + 1;
    *senders += length;
}

static bool write_tile(const Tiling *tiling, Workspace *workspace, size_t receivers, Tile *tile) {
    size_t offsets[TILE_CLASSES + 1] = {0};
    for (size_t i = 0; i < TILE_CLASSES; i++) {
        offsets[i + 1] = offsets[i] + (size_t)tile->counts[i] * (TILE_LENGTHS[i] + 1);
    }
    uint16_t *pieces;
    uint16_t *next[TILE_CLASSES];
    TRY(tile->pieces = ALLOCATE(tiling->arena, pieces, offsets[TILE_CLASSES]));
    for (size_t i = 0; i < TILE_CLASSES; i++) {
        next[i] = pieces + offsets[i];
    }

    const uint16_t *senders = workspace->by_receiver.items;
    for (size_t i = 0; i < receivers; i++) {
        uint16_t receiver = workspace->receivers[i];
        size_t left =
            workspace->counts[receiver] - (size_t)(senders - workspace->by_receiver.items);
        workspace->counts[receiver] = 0;
        for (; left >= 16; left -= 16) {
            add_piece(&next[0], receiver, &senders, 16);
        }
        if (left & 8) {
            add_piece(&next[1], receiver, &senders, 8);
        }
        if (left & 4) {
            add_piece(&next[2], receiver, &senders, 4);
        }
        if (left % 4 == 1) {
            add_piece(&next[5], receiver, &senders, 1);
        } else if (left % 4 == 2) {
            add_piece(&next[4], receiver, &senders, 2);
        } else if (left % 4 == 3) {
            add_piece(&next[3], receiver, &senders, 3);
        }
    }
    return true;
}

/* With fewer edges than receivers, few could share a piece. They stay in the order of their
 * senders, whose values are then read in order. */
static bool write_sparse_tile(const Tiling *tiling, const Edge *edges, size_t count, uint16_t first,
                              Tile *tile) {
    uint16_t *pieces;
    TRY(tile->pieces = ALLOCATE(tiling->arena, pieces, 2 * count));
    for (size_t i = 0; i < count; i++) {
        pieces[2 * i] = (uint16_t)(edges[i].receiver - first);
        pieces[2 * i + 1] = edges[i].sender;
    }
    tile->counts[TILE_CLASSES - 1] = (uint32_t)count;
    return true;
}

static bool tile_senders(void *job, size_t block, int thread) {
    const Tiling *tiling = job;
    const Tiles *tiles = tiling->tiles;
    Workspace *workspace = &tiling->workspaces[thread];
    uint64_t *ends;
    TRY(ALLOCATE_ZEROED(tiling->scratch, ends, tiles->receivers.count));
    TRY(bucket_edges(tiling, block, workspace, ends));
    for (size_t i = 0, begin = 0; i + 1 < tiles->receivers.count; begin = ends[i++]) {
        Tile *tile = &tiles->tiles[i * (tiles->senders.count - 1) + block];
        size_t count = ends[i] - begin;
        const Edge *edges = workspace->edges.items + begin;
        uint32_t first = tiles->receivers.items[i];
        if (count >= tiles->receivers.items[i + 1] - first) {
            TRY(VECTOR_RESERVE(tiling->scratch, &workspace->by_receiver, count));
            size_t receivers = sort_tile(workspace, edges, count, (uint16_t)first, tile);
            TRY(write_tile(tiling, workspace, receivers, tile));
        } else if (count) {
            TRY(write_sparse_tile(tiling, edges, count, (uint16_t)first, tile));
        }
    }
    arena_release(ends);
    return true;
}

/* Leaves `tiles->tiles` NULL if they would not pay. */
static bool build_tiles(Tiling *tiling) {
    Context *context = arena_context(tiling->arena);
    Tiles *tiles = tiling->tiles;
    uint64_t edges = edges_before(tiling, tiling->projection->owned);
    tiling->share =
        SMALLER(edges / (size_t)LARGER(context->threads, 2) / SHARES_PER_THREAD + 1, 1U << 30);
    TRY(cut_senders(tiling) && cut_receivers(tiling));

    size_t count = (tiles->senders.count - 1) * (tiles->receivers.count - 1);
    Reducer sums[] = {{REDUCE_SUM, .word = edges}, {REDUCE_SUM, .word = count}};
    TRY(cluster_reduce(context, sums, LENGTH(sums)));
    size_t least = context->chunk_sizes.tile_edges;
    if (sums[0].word / (uint64_t)context->ranks < least ||
        sums[0].word < sums[1].word * SMALLER(least, SMALLEST_TILE)) {
        return true;
    }
    TRY(ALLOCATE_ZEROED(tiling->arena, tiles->tiles, count));
    TRY(ALLOCATE_ZEROED(tiling->scratch, tiling->workspaces, (size_t)context->threads));
    return threads_run(context, tiles->senders.count - 1, tile_senders, tiling);
}

static bool keep_tiles(Tiling *tiling, Projection *projection, const char *name) {
    TRY(tiling->scratch = arena_child(tiling->arena));
    TRY(ALLOCATE_ZEROED(tiling->arena, tiling->tiles, 1) && build_tiles(tiling));
    arena_close(tiling->scratch);
    return projection_keep(projection, name, tiling->arena, tiling->tiles);
}

bool tiles_find(Engine *engine, Direction direction, bool build, const Tiles **tiles) {
    static const char *const NAMES[] = {"", "tiles out", "tiles in", "tiles both"};
    Projection *projection = engine->projection;
    Tiling tiling = {projection, direction,
                     .tiles = projection_derived(projection, NAMES[direction])};
    if (!tiling.tiles && build) {
        Phase phase = meter_enter(engine->context, PHASE_PROJECT);
        TRY((tiling.arena = arena_child(engine->arena)) &&
            keep_tiles(&tiling, projection, NAMES[direction]));
        meter_enter(engine->context, phase);
    }
    *tiles = tiling.tiles && tiling.tiles->tiles ? tiling.tiles : NULL;
    return !engine->context->failed;
}
