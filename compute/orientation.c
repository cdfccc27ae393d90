#include "compute/orientation.h"

#include "base/sort.h"
#include "base/threads.h"

enum {
    FEW_EDGES = 8, /* Vertices with fewer count as equals, and so keep the locality of their ids. */
    STRETCHES_PER_THREAD = 3,
};

/* The least and the greatest position in a batch of rows. */
typedef struct Zone {
    uint32_t least;
    uint32_t greatest;
} Zone;

typedef struct Orienting {
    const Projection *projection;
    Orientation *orientation;
    uint64_t *degrees; /* By local vertex. */
    Indexes cuts;      /* Cut the positions into stretches with about as many edges each. */
    Zone *zones;       /* Where ids have locality, a stretch can pass over most of them. */
    size_t zone_rows;
    bool counted;
} Orienting;

/* Gives the local vertices their positions: by falling degree, and then by handle. */
static bool order_vertices(Engine *engine, Arena *arena, Orienting *job) {
    const Mirrors *mirrors = &job->projection->mirrors;
    Orientation *orientation = job->orientation;
    size_t locals = mirrors_locals(mirrors);
    uint64_t *keys;
    TRY(ALLOCATE(arena, job->degrees, locals) && ALLOCATE(arena, keys, locals));
    TRY(ALLOCATE(arena, orientation->vertices, locals) &&
        ALLOCATE(arena, orientation->positions, locals));
    for (VertexIndex vertex = 0; vertex < mirrors->owned; vertex++) {
        job->degrees[vertex] =
            edge_selection_edges(&(EdgeSelection){DIRECTION_BOTH}, job->projection, vertex);
    }
    TRY(engine_update_mirrors(engine, job->degrees, sizeof *job->degrees));

    size_t earlier = mirrors->starts[mirrors->rank] - mirrors->owned;
    for (size_t i = 0; i < locals; i++) {
        size_t vertex = i < earlier                    ? mirrors->owned + i
                        : i < earlier + mirrors->owned ? i - earlier
                                                       : i;
        orientation->vertices[i] = (VertexIndex)vertex;
        keys[i] = ~LARGER(job->degrees[vertex], FEW_EDGES);
    }
    TRY(sort_keys(arena, keys, orientation->vertices, locals));
    for (size_t i = 0; i < locals; i++) {
        orientation->positions[orientation->vertices[i]] = (uint32_t)i;
    }
    arena_release(keys);
    return true;
}

static bool cut_positions(Engine *engine, Orienting *job) {
    size_t locals = mirrors_locals(&job->projection->mirrors);
    uint64_t total = 0;
    for (size_t vertex = 0; vertex < locals; vertex++) {
        total += job->degrees[vertex];
    }
    uint64_t share = total / (uint64_t)(engine->context->threads * STRETCHES_PER_THREAD) + 1;
    for (uint64_t position = 0, edges = 0; position < locals; position++) {
        TRY(edges < job->cuts.count * share ||
            VECTOR_PUSH(engine->arena, &job->cuts, (uint32_t)position));
        edges += job->degrees[job->orientation->vertices[position]];
    }
    return VECTOR_PUSH(engine->arena, &job->cuts, (uint32_t)locals);
}

static bool measure_zone(void *untyped, size_t begin, size_t end, int thread) {
    (void)thread;
    const Orienting *job = untyped;
    const Adjacency rows = job->orientation->above.rows;
    Zone zone = {UINT32_MAX, 0};
    for (EdgeIndex edge = rows.starts[begin], last = rows.starts[end]; edge < last; edge++) {
        zone.least = SMALLER(zone.least, rows.neighbours[edge]);
        zone.greatest = LARGER(zone.greatest, rows.neighbours[edge]);
    }
    job->zones[begin / job->zone_rows] = zone;
    return true;
}

static void transpose_zone(const Orienting job, size_t zone, uint32_t first, uint32_t end) {
    const Adjacency rows = job.orientation->above.rows;
    EdgeIndex *next = job.orientation->below + (job.counted ? 1 : 2);
    size_t last = SMALLER((zone + 1) * job.zone_rows, job.projection->owned);
    for (VertexIndex vertex = (VertexIndex)(zone * job.zone_rows); vertex < last; vertex++) {
        const uint32_t *row = rows.neighbours + rows.starts[vertex];
        uint32_t count = (uint32_t)adjacency_degree(&rows, vertex);
        uint32_t at = 0;
        for (uint32_t left = count; left > 1; left -= left / 2) {
            at += row[at + left / 2 - 1] < first ? left / 2 : 0;
        }
        for (at += at == 0 || row[at] < first; at < count && row[at] < end; at++) {
            EdgeIndex place = next[row[at]]++;
            if (job.counted) {
                job.orientation->lower_neighbours[place] = (LowerNeighbour){vertex, at};
            }
        }
    }
}

/* Counts, or else lists, the lower neighbours of one stretch of positions, which no other task
 * writes to. */
static bool transpose_stretch(void *untyped, size_t stretch, int thread) {
    (void)thread;
    const Orienting *job = untyped;
    uint32_t first = job->cuts.items[stretch];
    uint32_t end = job->cuts.items[stretch + 1];
    for (size_t zone = 0; zone < divide_up(job->projection->owned, job->zone_rows); zone++) {
        if (job->zones[zone].least < end && job->zones[zone].greatest >= first) {
            transpose_zone(*job, zone, first, end);
        }
    }
    return true;
}

static bool orient(void *closure, Arena *arena, void *form) {
    Engine *engine = closure;
    Orientation *orientation = form;
    TRY(projection_require(engine->projection, DIRECTION_BOTH));
    Orienting job = {engine->projection, orientation};
    size_t locals = mirrors_locals(&engine->projection->mirrors);
    TRY(order_vertices(engine, arena, &job) && cut_positions(engine, &job));
    arena_release(job.degrees);
    TRY(view_build_simple(engine, arena, orientation->positions, &orientation->above) &&
        hub_bitmaps_build(engine, arena, &orientation->above.rows, &orientation->hub_bitmaps));

    size_t owned = engine->projection->owned;
    job.zone_rows = engine->context->chunk_sizes.batch_rows;
    TRY(ALLOCATE(arena, job.zones, divide_up(owned, job.zone_rows)) &&
        threads_run_ranges(engine->context, owned, job.zone_rows, measure_zone, &job));
    TRY(ALLOCATE_ZEROED(arena, orientation->below, locals + 2));
    TRY(threads_run(engine->context, job.cuts.count - 1, transpose_stretch, &job));
    for (size_t position = 0; position < locals; position++) {
        orientation->below[position + 2] += orientation->below[position + 1];
    }
    job.counted = true;
    return ALLOCATE(arena, orientation->lower_neighbours, orientation->below[locals + 1]) &&
           threads_run(engine->context, job.cuts.count - 1, transpose_stretch, &job);
}

/* Hub bitmaps are rebuilt and not saved, since they hold pointers and are quick to make. */
static bool walk_orientation(Walk *walk, Projection *projection, void *form) {
    Orientation *orientation = form;
    Adjacency *rows = &orientation->above.rows;
    size_t locals = mirrors_locals(&projection->mirrors);
    TRY(WALK_ARRAY(walk, orientation->positions, locals) &&
        WALK_ARRAY(walk, orientation->vertices, locals));
    TRY(walk_adjacency(walk, rows, projection->owned) &&
        WALK_ARRAY(walk, orientation->above.links, rows->starts[projection->owned]));
    TRY(WALK_ARRAY(walk, orientation->below, locals + 1) &&
        WALK_ARRAY(walk, orientation->lower_neighbours, orientation->below[locals]));
    if (!walk_arena(walk)) {
        return true;
    }
    Engine engine = engine_of(walk_arena(walk), projection);
    return hub_bitmaps_build(&engine, engine.arena, rows, &orientation->hub_bitmaps);
}

const Orientation *orientation_find(Engine *engine) {
    Form form = {"orientation", sizeof(Orientation), orient, walk_orientation};
    return form_find(engine->projection, form, engine);
}
