#include "compute/distances.h"

#include "compute/flow.h"
#include "compute/remote.h"

bool distance_list_overflows(const Engine *engine, const EdgeSelection *selection,
                             VertexIndex vertex, double distance, Words *handles) {
    const Projection *projection = engine->projection;
    for (Side side = SIDE_OUT; side < SIDES && distance_can_overflow(distance); side++) {
        const Adjacency *rows = &edge_selection_sides(selection, projection)[side];
        for (size_t i = 0;
             direction_has(selection->direction, side) && i < edge_selection_ranges(selection);
             i++) {
            EdgeRange range = edge_selection_range(selection, rows, vertex, i);
            for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
                double weight = selection->weights[side][edge];
                TRY(isinf(weight) || isfinite(distance + weight) ||
                    VECTOR_PUSH(engine->arena, handles,
                                mirrors_handle(&projection->mirrors, rows->neighbours[edge])));
            }
        }
    }
    return true;
}

bool distances_check(Engine *engine, const EdgeSelection *selection, const double *distances) {
    Arena *scratch;
    TRY(scratch = arena_child(engine->arena));
    Engine checking = engine_of(scratch, engine->projection);
    Words ends = {0};
    for (VertexIndex vertex = 0; vertex < engine->projection->owned; vertex++) {
        TRY(distance_list_overflows(&checking, selection, vertex, distances[vertex], &ends));
    }

    TRY(remote_read(&checking, (const int64_t *)distances, (Handles){ends.items, ends.count},
                    (int64_t *)ends.items));
    VECTOR_EACH(word, &ends) {
        TRY(isfinite((Message){*word}.real) ||
            fail(engine->context, ERROR_LIMIT,
                 "a distance overflows: it is too large for a double, which ends at 1.8e308; "
                 "scale the weights down"));
    }
    arena_close(scratch);
    return engine_reduce(engine, NULL, 0);
}
