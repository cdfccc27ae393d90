#include "projection/memory_estimate.h"

#include "projection/share.h"

enum {
    FOR_THE_SESSION = 1 << 18,
    DECODED_EDGE = 24,      /* Bytes, while a thread reads a part. */
    BUCKET_EDGES = 3 << 16, /* That a thread copies while it transposes. */
};

uint64_t estimate_pieces(MemoryEstimate *estimate, uint64_t bytes) {
    estimate->held += bytes;
    estimate->peak = LARGER(estimate->peak, estimate->held);
    return bytes;
}

uint64_t estimate_array(MemoryEstimate *estimate, uint64_t count, uint64_t size) {
    return estimate_pieces(estimate, arena_footprint(count * size));
}

uint64_t estimate_vector(MemoryEstimate *estimate, uint64_t count, uint64_t size) {
    uint64_t bytes = count * size;
    return estimate_array(estimate, bytes + (bytes < (4U << 20) ? bytes / 3 : bytes / 8), 1);
}

bool estimate_begin(MemoryEstimate *estimate, Snapshot *snapshot, bool edges) {
    *estimate = (MemoryEstimate){.threads = (uint64_t)arena_context(snapshot->arena)->threads};
    TRY(size_estimate_take(snapshot, edges, &estimate->sizes));
    estimate->locals = estimate->sizes.owned + estimate->sizes.mirrors;
    estimate_pieces(estimate, FOR_THE_SESSION);
    return true;
}

static uint64_t label_width(const MemoryEstimate *estimate, ElementKind kind) {
    return projection_labelling(estimate->sizes.outline, kind).width;
}

static uint64_t runs_of_portions(MemoryEstimate *estimate) {
    const SizeEstimate *sizes = &estimate->sizes;
    const Snapshot *snapshot = sizes->outline->snapshot;
    uint64_t runs = estimate_pieces(estimate, sizes->runs * sizeof(EdgeRun));
    uint64_t part = SMALLER(arena_context(snapshot->arena)->chunk_sizes.part_rows,
                            snapshot_count(snapshot, KIND_EDGE) / snapshot->sharding.shards);
    estimate_release(estimate, estimate_pieces(estimate, estimate->threads * part * DECODED_EDGE));
    return runs;
}

/* Follows share_read_vertices, and returns the bytes of the rows. */
static uint64_t read_vertices(MemoryEstimate *estimate, uint64_t column_bytes) {
    uint64_t owned = estimate->sizes.owned;
    return estimate_vector(estimate, owned, sizeof(Uuid)) +
           estimate_vector(estimate, owned,
                           label_width(estimate, KIND_VERTEX) ? sizeof(uint32_t) : 0) +
           estimate_vector(estimate, column_bytes, 1);
}

/* Follows builder_order_vertices, and returns the bytes that stay in the builder's scratch
 * arena. */
static uint64_t order_vertices(MemoryEstimate *estimate) {
    const SizeEstimate *sizes = &estimate->sizes;
    uint64_t owned = sizes->owned;
    uint64_t scratch = estimate_vector(estimate, sizes->pointed, 12) +
                       estimate_array(estimate, sizes->mentioned, 12);
    uint64_t order = estimate_array(estimate, owned, 1) + estimate_array(estimate, owned, 4);
    estimate_release(estimate, estimate_array(estimate, owned, sizes->has_text_ids ? 40 : 24));

    scratch += estimate_array(estimate, sizes->pointed + sizes->mentioned, sizeof(VertexIndex));
    estimate_array(estimate, owned, sizeof(VertexIndex));
    estimate_array(estimate, owned, sizeof(Uuid));
    estimate_array(estimate, owned, sizeof(EdgeIndex));
    estimate_array(estimate, owned, label_width(estimate, KIND_VERTEX));
    (sizes->has_text_ids ? estimate_vector : estimate_array)(estimate, sizes->id_bytes, 1);
    estimate_vector(estimate, sizes->shared, sizeof(VertexIndex));
    estimate_array(estimate, sizes->mirrors, sizeof(VertexIndex));
    estimate_array(estimate, sizes->mirrors, sizeof(VertexHandle));
    estimate_release(estimate, order);
    return scratch;
}

void estimate_build(MemoryEstimate *estimate) {
    const SizeEstimate *sizes = &estimate->sizes;
    uint64_t edges = sizes->edges[SIDE_OUT];
    uint64_t vertices = read_vertices(estimate, sizes->id_bytes);
    uint64_t scratch = estimate_pieces(estimate, sizes->outline->ownership.slots / 2 +
                                                     edges * sizeof(VertexIndex));
    scratch += runs_of_portions(estimate);
    scratch += estimate_array(estimate, sizes->owned + sizes->pointed, sizeof(uint32_t));
    vertices += estimate_array(estimate, sizes->owned + sizes->pointed, sizeof(uint32_t));
    scratch += order_vertices(estimate);
    estimate_release(estimate, vertices);

    estimate_array(estimate, edges, sizeof(VertexIndex));
    estimate_array(estimate, edges, label_width(estimate, KIND_EDGE));
    estimate_release(estimate, scratch);
    estimate->sides |= DIRECTION_OUT;
}

/* A transposition of the labels and of items of `width` bytes. It gives the size of the rows'
 * starts and labels, which stay along with the items. */
static uint64_t transpose(MemoryEstimate *estimate, uint64_t width) {
    const SizeEstimate *sizes = &estimate->sizes;
    uint64_t edges = sizes->edges[SIDE_OUT];
    uint64_t labels = label_width(estimate, KIND_EDGE);
    uint64_t lows = estimate_array(estimate, edges, sizeof(uint16_t));
    uint64_t items = estimate_array(estimate, edges, width);
    uint64_t rows = estimate_array(estimate, estimate->locals, sizeof(EdgeIndex)) +
                    estimate_array(estimate, edges, labels);
    uint64_t scratch = estimate_pieces(estimate, SMALLER(edges, estimate->threads * BUCKET_EDGES) *
                                                     (width + labels));
    estimate_release(estimate, lows);
    if (sizes->outline->ownership.ranks > 1) {
        scratch += estimate_array(estimate, sizes->shared, sizeof(EdgeIndex)) +
                   estimate_array(estimate, sizes->arriving, width + labels);
        estimate_release(estimate, items + rows);
        scratch +=
            estimate_array(estimate, sizes->edges[SIDE_IN] - sizes->arriving, width + labels) +
            estimate_array(estimate, sizes->owned, sizeof(EdgeIndex));
        rows = estimate_array(estimate, sizes->owned, sizeof(EdgeIndex)) +
               estimate_array(estimate, sizes->edges[SIDE_IN], labels);
        estimate_array(estimate, sizes->edges[SIDE_IN], width);
    }
    estimate_release(estimate, scratch);
    return rows;
}

void estimate_require(MemoryEstimate *estimate, Direction direction) {
    if (direction_has(direction & ~estimate->sides, SIDE_OUT)) {
        estimate_build(estimate);
    }
    if (direction_has(direction & ~estimate->sides, SIDE_IN)) {
        transpose(estimate, sizeof(VertexIndex));
    }
    estimate->sides |= direction;
}

void estimate_transpose(MemoryEstimate *estimate, uint64_t width) {
    if (direction_has(estimate->sides, SIDE_IN)) {
        estimate_release(estimate, transpose(estimate, width));
    } else {
        transpose(estimate, sizeof(VertexIndex) + width);
        estimate->sides |= DIRECTION_IN;
    }
}

void estimate_in_ordinals(MemoryEstimate *estimate) {
    uint64_t numbers = estimate_array(estimate, estimate->sizes.edges[SIDE_OUT], sizeof(uint32_t));
    estimate_transpose(estimate, sizeof(uint32_t));
    estimate_release(estimate, numbers);
}

bool estimate_load(MemoryEstimate *estimate, ElementKind kind, const Wanted *wanted) {
    const SizeEstimate *sizes = &estimate->sizes;
    uint64_t bytes = 0;
    TRY(estimate->has_properties[kind] || size_estimate_properties(sizes, kind, wanted, &bytes));
    if (bytes == 0) {
        return true;
    }
    uint64_t scratch = estimate_array(estimate, sizes->owned, sizeof(VertexIndex));
    if (kind == KIND_VERTEX) {
        scratch += read_vertices(estimate, bytes) + estimate_array(estimate, sizes->owned, 4);
    } else {
        scratch += estimate_pieces(estimate, bytes) + runs_of_portions(estimate) +
                   estimate_array(estimate, sizes->owned, 8) +
                   estimate_array(estimate, sizes->runs, 12);
    }
    estimate_vector(estimate, bytes, 1);
    estimate_release(estimate, scratch);
    return true;
}

static uint64_t image_size(const MemoryEstimate *estimate, Direction direction) {
    const SizeEstimate *sizes = &estimate->sizes;
    uint64_t size =
        sizes->id_bytes + sizes->shared * sizeof(VertexIndex) +
        sizes->mirrors * (sizeof(VertexIndex) + sizeof(VertexHandle)) +
        sizes->owned * (sizeof(Uuid) + sizeof(VertexIndex) + label_width(estimate, KIND_VERTEX));
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        size += direction_has(direction, side) *
                (sizes->owned * sizeof(EdgeIndex) +
                 sizes->edges[side] * (sizeof(VertexIndex) + label_width(estimate, KIND_EDGE)));
    }
    return size;
}

bool estimate_named(MemoryEstimate *estimate, Direction direction, bool has_image) {
    if (has_image) {
        estimate_pieces(estimate, image_size(estimate, direction));
        estimate->sides = direction;
    } else {
        estimate_require(estimate, DIRECTION_OUT | direction);
    }
    Wanted all = {.all_keys = true, .details = true};
    for (ElementKind kind = KIND_VERTEX; kind < ELEMENT_KINDS; kind++) {
        uint64_t mapped = 0;
        TRY(has_image ? size_estimate_properties(&estimate->sizes, kind, &all, &mapped)
                      : estimate_load(estimate, kind, &all));
        estimate_pieces(estimate, mapped);
        estimate->has_properties[kind] = true;
    }
    return true;
}
