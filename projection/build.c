#include "base/cluster.h"
#include "base/progress.h"
#include "projection/builder.h"

enum {
    SLOT_BITS = 40
};

bool builder_labelling(const Builder *builder, ElementKind kind, uint64_t count,
                       Labelling *labelling) {
    *labelling = projection_labelling(builder->projection, kind);
    return (labelling->items = arena_allocate(builder->projection->arena, count, labelling->width));
}

/* Marks the owned vertices, and learns which slots of other ranks are vertices too. */
static bool mark_vertices(Builder *builder) {
    Projection *projection = builder->projection;
    uint64_t slots = projection->ownership.slots;
    if (slots >> SLOT_BITS) {
        return fail(builder->context, ERROR_LIMIT, "the graph has more than 2^%d vertices",
                    SLOT_BITS);
    }
    size_t words = bitmap_words(slots);
    TRY(ALLOCATE_ZEROED(builder->scratch, builder->known_slots, words));
    const Uuid *uuids = rows_words(&builder->vertices, FACET_PLACE);
    for (size_t row = 0; row < builder->vertices.count; row++) {
        bitmap_set(builder->known_slots, ownership_slot(&projection->ownership, uuids[row]));
    }

    Reducer total = {REDUCE_SUM, .word = builder->vertices.count};
    TRY(cluster_reduce(builder->context, &total, 1));
    projection->totals[KIND_VERTEX] = total.word;
    projection->owned = (VertexIndex)builder->vertices.count;
    if (total.word == slots) {
        return true;
    }
    TRY(ALLOCATE(projection->arena, projection->alive, words));
    memcpy(projection->alive, builder->known_slots, words * sizeof(uint64_t));
    return cluster_reduce_words(builder->context, REDUCE_OR, projection->alive, words);
}

static bool number_provisionally(Builder *builder) {
    size_t words = bitmap_words(builder->projection->ownership.slots);
    TRY(ALLOCATE_ZEROED(builder->scratch, builder->provisional, words + 1));
    for (size_t i = 0; i < words; i++) {
        builder->provisional[i].bits = builder->known_slots[i];
    }
    builder->provisionals = counted_tally(builder->provisional, words + 1);
    return builder->provisionals < NOT_FOUND ||
           fail(builder->context, ERROR_LIMIT,
                "a rank would need more than 2^32 vertices and mirrors; use more ranks");
}

static bool build(Projection *projection) {
    Builder builder = {projection, arena_context(projection->arena)};
    TRY(builder.scratch = arena_child(projection->arena));
    progress_begin(builder.context, "projecting vertices", PROGRESS_SHARE, 0);
    TRY(share_choose_owners(projection));
    TRY(share_read_vertices(
        projection, &(Wanted){.ids = true}, builder.scratch, &builder.vertices,
        projection_labelling(projection, KIND_VERTEX).width ? &builder.vertex_labels : NULL));
    TRY(mark_vertices(&builder));

    TRY(projection->direction == DIRECTION_NONE ||
        share_list(projection, KIND_EDGE, builder.scratch, &builder.portions));
    progress_begin_with_rate(builder.context, "projecting edges", 2 * builder.portions.count,
                             snapshot_count(projection->snapshot, KIND_EDGE), "edges");
    TRY(builder_read_edges(&builder) && number_provisionally(&builder));
    TRY(builder_count_degrees(&builder) && builder_order_vertices(&builder));
    TRY(builder_place_edges(&builder));
    arena_close(builder.scratch);
    progress_end(builder.context);

    Reducer edges = {REDUCE_SUM, .word = projection_edges(projection, SIDE_OUT)};
    TRY(cluster_reduce(builder.context, &edges, 1));
    projection->totals[KIND_EDGE] = edges.word;
    return true;
}

Projection *projection_build(Snapshot *snapshot, bool edges) {
    Context *context = arena_context(snapshot->arena);
    Phase phase = meter_enter(context, PHASE_PROJECT);
    Projection *projection = projection_new(snapshot);
    if (projection) {
        projection->direction = edges ? DIRECTION_BOTH : DIRECTION_NONE;
    }
    bool built = projection && build(projection);
    arena_close(projection && !built ? projection->arena : NULL);
    meter_enter(context, phase);
    return built ? projection : NULL;
}
