#include "compute/memory_estimates.h"

#include "compute/flow.h"
#include "compute/joined.h"
#include "compute/orientation.h"

enum {
    TILED_EDGE = 3,         /* Bytes, on average. */
    FETCHED_BATCHES = 512,  /* Of neighbours, in a round of a scan... */
    FETCHED_NEIGHBOUR = 21, /* ...and the bytes of each, sent and received. */
    RUN_BATCHES = 32,       /* The batches that a thread of a sorter unpacks at once. */
    SORTED_ROW = 16,        /* Bytes for a row in a sort, beside its cells. */
    PACKED_CELL = 5,
    LEVEL_VERTEX = 40, /* Bytes, for each local vertex of a weighted graph... */
    MEMBER = 21,       /* ...of a membership... */
    COARSENED = 24,    /* ...and of a coarsening. */
    PARTIAL_ENTRY = 16,
};

static const ChunkSizes *chunk_sizes_of(const MemoryEstimate *estimate) {
    return &arena_context(estimate->sizes.outline->arena)->chunk_sizes;
}

static uint64_t edges_on(const MemoryEstimate *estimate, Direction direction) {
    return direction_has(direction, SIDE_OUT) * estimate->sizes.edges[SIDE_OUT] +
           direction_has(direction, SIDE_IN) * estimate->sizes.edges[SIDE_IN];
}

static bool want_names(const MemoryEstimate *estimate, ElementKind kind, const PropertyNames *names,
                       Wanted *wanted) {
    Projection *outline = estimate->sizes.outline;
    *wanted = (Wanted){0};
    VECTOR_EACH(name, names) {
        TRY(projection_require_key(outline, kind, name->label, name->key) &&
            wanted_add_key(outline->arena, wanted, name->key));
    }
    return true;
}

bool estimate_properties(MemoryEstimate *estimate, ElementKind kind, const PropertyNames *names) {
    Wanted wanted;
    return want_names(estimate, kind, names, &wanted) &&
           (names->count == 0 || estimate_load(estimate, kind, &wanted));
}

bool estimate_side_weights(MemoryEstimate *estimate, const PropertyNames *names,
                           Direction direction, uint64_t *width) {
    Wanted wanted;

    TRY(want_names(estimate, KIND_EDGE, names, &wanted) &&
        size_estimate_weight_width(&estimate->sizes, &wanted, width));
    estimate_require(estimate, DIRECTION_OUT);
    estimate_array(estimate, estimate->sizes.edges[SIDE_OUT], *width);
    if (direction_has(direction, SIDE_IN)) {
        estimate_transpose(estimate, *width);
    }
    return true;
}

bool estimate_weights(MemoryEstimate *estimate, const PropertyNames *names, Direction direction) {
    uint64_t width;
    TRY(!names->count || estimate_side_weights(estimate, names, direction, &width));
    estimate_require(estimate, direction);
    for (Side side = SIDE_OUT; names->count && side < SIDES; side++) {
        uint64_t edges = edges_on(estimate, (direction | DIRECTION_OUT) & 1U << side);
        estimate_array(estimate, edges, sizeof(double));
        estimate_release(estimate, arena_footprint(edges * width));
    }
    return true;
}

bool estimate_undirected(MemoryEstimate *estimate, const PropertyNames *names, Direction *direction,
                         bool *has_view) {
    const Manifest *manifest = estimate->sizes.outline->snapshot->manifest;
    const Elements *edges = manifest->elements[KIND_EDGE];
    uint64_t counts[2] = {0}; /* Of directed edges, and of undirected ones. */
    for (size_t i = 0; i < edges->n_labels; i++) {
        counts[edges->labels[i]->undirected != 0] += edges->labels[i]->count;
    }
    TRY(estimate_weights(estimate, names, counts[true] ? DIRECTION_BOTH : *direction));

    *has_view = counts[true] && counts[false] && *direction != DIRECTION_BOTH;
    *direction = counts[true] && !*has_view ? DIRECTION_BOTH : *direction;
    for (Side side = SIDE_OUT; *has_view && side < SIDES; side++) {
        double share = (double)counts[true] / (double)(counts[true] + counts[false]);
        uint64_t followed =
            estimate->sizes.edges[side] + (uint64_t)(share * (double)estimate->sizes.edges[!side]);
        estimate_words(estimate);
        estimate_array(estimate, followed, sizeof(VertexIndex));
        estimate_array(estimate, names->count ? followed : 0, sizeof(double));
    }
    return true;
}

void estimate_flow(MemoryEstimate *estimate, bool posts) {
    estimate_array(estimate, estimate->locals, sizeof(Message));
    estimate_array(estimate, estimate->locals, sizeof(Message));
    estimate_array(estimate, estimate->sizes.shared, sizeof(Message));
    estimate_pieces(estimate, posts * estimate->sizes.owned * 3 * sizeof(VertexIndex));
}

bool estimate_has_tiles(const MemoryEstimate *estimate, Direction direction) {
    return edges_on(estimate, direction) >= chunk_sizes_of(estimate)->tile_edges;
}

void estimate_tiles(MemoryEstimate *estimate, Direction direction) {
    if (!estimate_has_tiles(estimate, direction)) {
        return;
    }
    const SizeEstimate *sizes = &estimate->sizes;
    uint64_t stored = sizes->edges[SIDE_OUT];
    uint64_t shipped = stored - stored / (uint64_t)sizes->outline->ownership.ranks;
    shipped = sizes->mirrors ? shipped / 2 : 0;
    estimate_words(estimate);
    estimate_release(estimate,
                     estimate_pieces(estimate, (stored + 2 * shipped) * sizeof(TileEdge)));
    estimate_pieces(estimate, edges_on(estimate, direction) * TILED_EDGE);
    estimate_release(estimate, estimate_pieces(estimate, stored));
}

void estimate_multi_source_bfs(MemoryEstimate *estimate, Direction direction) {
    estimate_tiles(estimate, direction);
    estimate_flow(estimate, true);
    estimate_words(estimate);
    estimate_pieces(estimate, estimate->sizes.owned * 4 * sizeof(VertexIndex));
}

void estimate_joined(MemoryEstimate *estimate, Direction direction, uint64_t weight_width) {
    const Snapshot *snapshot = estimate->sizes.outline->snapshot;
    if (joined_pays(direction, snapshot_count(snapshot, KIND_VERTEX),
                    snapshot_count(snapshot, KIND_EDGE))) {
        uint64_t edges = edges_on(estimate, direction);
        estimate_words(estimate);
        estimate_array(estimate, edges, sizeof(VertexIndex));
        estimate_array(estimate, edges, weight_width);
    }
}

/* The memory of view_build_simple on so many edges. Returns the number that remain. */
static uint64_t simplify(MemoryEstimate *estimate, uint64_t edges, bool has_links) {
    uint64_t kept = (uint64_t)((double)edges * estimate->sizes.simplicity);
    estimate_require(estimate, DIRECTION_BOTH);
    estimate_words(estimate);
    uint64_t stretches = estimate_pieces(estimate, edges * (sizeof(VertexIndex) + 1));
    estimate_array(estimate, kept, sizeof(VertexIndex));
    estimate_array(estimate, kept, has_links);
    estimate_release(estimate, stretches);
    return kept;
}

void estimate_simple_view(MemoryEstimate *estimate) {
    simplify(estimate, edges_on(estimate, DIRECTION_BOTH), false);
}

void estimate_orientation(MemoryEstimate *estimate) {
    const SizeEstimate *sizes = &estimate->sizes;
    estimate_require(estimate, DIRECTION_BOTH);
    estimate_array(estimate, estimate->locals, sizeof(VertexIndex));
    estimate_array(estimate, estimate->locals, sizeof(uint32_t));
    estimate_release(estimate, estimate_array(estimate, estimate->locals, 28));
    uint64_t above = simplify(estimate, edges_on(estimate, DIRECTION_BOTH) / 2, true);
    estimate_array(estimate, estimate->locals, sizeof(EdgeIndex));
    estimate_array(estimate, above - SMALLER(above, sizes->owned), sizeof(LowerNeighbour));

    uint64_t ranks = (uint64_t)sizes->outline->ownership.ranks;
    double row = (double)above / (double)LARGER(sizes->owned, 1);
    uint64_t fetched =
        SMALLER((uint64_t)(row * (double)sizes->mirrors),
                chunk_sizes_of(estimate)->batch_rows * FETCHED_BATCHES / ranks * (ranks - 1));
    estimate_array(estimate, sizes->shared, sizeof(uint64_t));
    estimate_release(estimate,
                     estimate_pieces(estimate, estimate->locals * (4 + estimate->threads) +
                                                   fetched * FETCHED_NEIGHBOUR));
}

void estimate_levels(MemoryEstimate *estimate, bool weighted, bool refines) {
    const SizeEstimate *sizes = &estimate->sizes;
    uint64_t vertices = estimate->locals;
    uint64_t entries = edges_on(estimate, DIRECTION_BOTH);
    uint64_t ranks = (uint64_t)sizes->outline->ownership.ranks;
    uint64_t level = estimate_array(estimate, vertices, LEVEL_VERTEX) +
                     estimate_array(estimate, entries, sizeof(VertexIndex)) +
                     estimate_array(estimate, entries, weighted * sizeof(uint64_t));
    for (int coarsening = 0; coarsening < 1 + refines; coarsening++) {
        uint64_t work = estimate_array(estimate, vertices, MEMBER * (1 + refines) + COARSENED) +
                        estimate_array(estimate, entries / ranks * (ranks - 1), PARTIAL_ENTRY);
        vertices /= 2;
        uint64_t coarse = estimate_array(estimate, vertices, LEVEL_VERTEX) +
                          estimate_array(estimate, entries, sizeof(VertexIndex) + sizeof(uint64_t));
        estimate_release(estimate, level + work + coarse);
        entries = entries / 8 * 7;
        level = estimate_array(estimate, vertices, LEVEL_VERTEX) +
                estimate_array(estimate, entries, sizeof(VertexIndex) + sizeof(uint64_t));
    }
    estimate_release(estimate, level);
}

uint64_t estimate_sorter(MemoryEstimate *estimate, uint64_t lanes) {
    const SizeEstimate *sizes = &estimate->sizes;
    uint64_t text = sizes->has_text_ids ? sizes->id_bytes - 6 * sizes->owned : 0;
    uint64_t packed = estimate_pieces(estimate, text + sizes->owned * (lanes + 1) * PACKED_CELL);
    uint64_t unpacked = 0;
    for (uint64_t thread = 0, left = sizes->owned; thread < estimate->threads && left; thread++) {
        uint64_t rows = SMALLER(left, chunk_sizes_of(estimate)->batch_rows * RUN_BATCHES);
        unpacked += (lanes + 1) * arena_footprint(rows * sizeof(Value)) + rows * SORTED_ROW;
        left -= rows;
    }
    estimate_release(estimate, estimate_pieces(estimate, unpacked));
    return packed;
}

void estimate_keys(MemoryEstimate *estimate) {
    const SizeEstimate *sizes = &estimate->sizes;
    if (sizes->has_text_ids) {
        uint64_t scratch = estimate_sorter(estimate, 2);
        scratch += estimate_vector(estimate, sizes->id_bytes, 1) +
                   estimate_vector(estimate, sizes->owned, 16);
        estimate_vector(estimate, sizes->id_bytes, 1);
        estimate_words(estimate);
        estimate_release(estimate, scratch + estimate_pieces(estimate, sizes->owned * 32));
    }
}

void estimate_restored_keys(MemoryEstimate *estimate) {
    if (estimate->sizes.has_text_ids) {
        estimate_vector(estimate, estimate->sizes.id_bytes, 1);
    }
}

void estimate_id_order(MemoryEstimate *estimate) {
    const SizeEstimate *sizes = &estimate->sizes;
    estimate_array(estimate, sizes->owned, sizeof(VertexIndex));
    estimate_words(estimate);

    /* The ids that arrive, and what it takes to sort them. */
    uint64_t scratch = estimate_vector(estimate, sizes->id_bytes, 1) +
                       estimate_array(estimate, sizes->owned, sizes->has_text_ids ? 40 : 16);
    estimate_release(estimate, scratch);
}
