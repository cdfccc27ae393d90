/* Counts or lists the sets of three mutually adjacent vertices, by the method of triangles.h. */
#include "compute/remote.h"
#include "programs/algorithm.h"
#include "programs/triangles.h"

enum {
    CORNERS = 3,
    LISTED = 2, /* The `result_type` that lists the triangles. */
};

typedef struct Listing {
    Engine *engine;
    const Orientation *orientation;
    RowBuffer *table;
    Column ids; /* By local vertex, as are the uuids. */
    Uuid *uuids;
    Naming naming;
    PaddedIndexes *corners; /* By thread. */
    Indexes packing;        /* The thread's list that is being packed into rows. */
} Listing;

/* Puts the corners of a triangle in the order of their ids. */
static bool fill_row(const Listing *listing, Batch *batch, size_t row, VertexIndex *corners) {
    Value ids[CORNERS];
    for (int i = 0; i < CORNERS; i++) {
        VertexIndex corner = corners[i];
        Value id;
        TRY(column_get(&listing->ids, corner, batch->arena, &id));
        int at = i;
        for (; at > 0 && id_compare(ids[at - 1], id) > 0; at--) {
            ids[at] = ids[at - 1];
            corners[at] = corners[at - 1];
        }
        ids[at] = id;
        corners[at] = corner;
    }
    for (int i = 0; i < CORNERS; i++) {
        if (listing->naming.by_id) {
            batch->lanes[i][row] = ids[i];
        }
        if (listing->naming.by_uuid) {
            batch->lanes[listing->naming.by_id * CORNERS + i][row] =
                value_of_long((int64_t)listing->uuids[corners[i]]);
        }
    }
    return true;
}

static bool pack_triangles(void *program, Visit visit) {
    const Listing *listing = program;
    Batch *batch;
    TRY((batch = batch_open(listing->engine->arena, NULL, visit.end - visit.begin)) &&
        batch_set_bulks(batch, 1));
    for (Lane lane = 0; lane < (listing->naming.by_id + listing->naming.by_uuid) * CORNERS;
         lane++) {
        TRY(batch_new_lane(batch, lane));
    }
    for (size_t row = 0; row < batch->count; row++) {
        TRY(fill_row(listing, batch, row, listing->packing.items + (visit.begin + row) * CORNERS));
    }
    TRY(row_buffer_add(listing->table, batch, batch->filled));
    batch_release(batch);
    return true;
}

static bool list_group(void *program, const TriangleGroup *group, int thread) {
    const Listing *listing = program;
    const VertexIndex *vertices = listing->orientation->vertices;
    const uint32_t *row = listing->orientation->above.rows.neighbours + group->row.begin;
    Indexes *corners = &listing->corners[thread].list;
    TRY(VECTOR_RESERVE(listing->engine->arena, corners, group->count * CORNERS));
    for (size_t i = 0; i < group->count; i++) {
        corners->items[corners->count++] = group->low;
        corners->items[corners->count++] = vertices[group->middle];
        corners->items[corners->count++] = vertices[row[group->places[i]]];
    }
    return true;
}

static bool name_local_vertices(Listing *listing) {
    Engine *engine = listing->engine;
    Projection *projection = engine->projection;
    size_t locals = mirrors_locals(&projection->mirrors);
    TRY(projection_load(projection, KIND_VERTEX, &(Wanted){.ids = true}));
    const Column *ids = projection_column(projection, KIND_VERTEX, FACET_ID, "");
    TRY(!ids || column_extend(&listing->ids, ids, 0, projection->owned));
    TRY(remote_values(engine, ids,
                      (Handles){projection->mirrors.handles, locals - projection->owned},
                      &listing->ids));
    if (!listing->naming.by_uuid) {
        return true;
    }
    TRY(ALLOCATE(engine->arena, listing->uuids, locals));
    memcpy(listing->uuids, projection->uuids, projection->owned * sizeof(Uuid));
    return engine_update_mirrors(engine, listing->uuids, sizeof(Uuid));
}

static bool list_triangles(Listing *listing, Answer *answer) {
    static const char *const NAMES[] = {"_id1", "_id2", "_id3", "_uuid1", "_uuid2", "_uuid3"};
    Engine *engine = listing->engine;
    for (size_t i = 0; i < LENGTH(NAMES); i++) {
        TRY(!(i < CORNERS ? listing->naming.by_id : listing->naming.by_uuid) ||
            VECTOR_PUSH(engine->arena, &answer->names, NAMES[i]));
    }
    uint64_t total;
    TRY((listing->corners = engine_open_lists(engine)) && name_local_vertices(listing));
    Checkpoint checkpoint = {engine};
    TRY(checkpoint_keep_lists(&checkpoint, listing->corners) &&
        triangles_find(&checkpoint, listing->orientation, (TriangleVisitor){list_group, listing},
                       &total));
    for (int thread = 0; thread < engine->context->threads; thread++) {
        listing->packing = listing->corners[thread].list;
        TRY(engine_visit(engine, listing->packing.count / CORNERS, pack_triangles, listing, NULL,
                         0));
        arena_release(listing->packing.items);
    }
    return true;
}

static bool count_triangles(Engine *engine, const Orientation *orientation, Answer *answer) {
    uint64_t total;
    Batch *batch;
    Value *cell;
    TRY(triangles_find(&(Checkpoint){engine}, orientation, (TriangleVisitor){0}, &total));
    TRY((batch = batch_open(engine->arena, NULL, 1)) && batch_set_bulks(batch, 1) &&
        (cell = batch_new_lane(batch, 0)));
    *cell = value_of_long((int64_t)total);
    return VECTOR_PUSH(engine->arena, &answer->names, "triangle") &&
           (engine->context->rank != 0 || row_buffer_add(answer->table, batch, batch->filled));
}

static bool run_triangle_counting(Engine *engine, const Settings *settings, Answer *answer) {
    const Orientation *orientation;
    TRY((orientation = orientation_find(engine)) &&
        (answer->table = row_buffer_open(engine->arena)));
    if (settings_integer(settings, "result_type") != LISTED) {
        return count_triangles(engine, orientation, answer);
    }
    Listing listing = {engine, orientation, answer->table, column_empty(engine->arena),
                       .naming = answer_naming(engine->projection, settings)};
    return list_triangles(&listing, answer);
}

static bool estimate_triangle_counting(MemoryEstimate *estimate, const Settings *settings) {
    estimate->is_partial = settings_integer(settings, "result_type") == LISTED;
    estimate_orientation(estimate);
    return true;
}

const Algorithm TRIANGLE_COUNTING = {
    "triangle_counting",
    "The sets of three mutually adjacent vertices. Direction, self-loops and parallel edges are "
    "ignored.",
    "only triangle, in one row; or only _id1, _id2 and _id3, which ascend",
    (const Parameter[]){
        {"result_type", PARAMETER_INTEGER, "1", "1 counts the triangles, and 2 lists them", 1, 2},
        {NULL},
    },
    VALUE_ABSENT,
    run_triangle_counting,
    estimate_triangle_counting,
    .tabular = true,
};
