#include "compute/undirected.h"

/* One side of the view: the projection's, and the undirected edges of the other. */
typedef struct Widening {
    const Projection *projection;
    const EdgeSelection *both;
    Side side;
    bool *is_undirected; /* By label. */
    Adjacency rows;
    double *weights;
} Widening;

static bool is_followed(const Widening *widening, Side side, EdgeIndex edge) {
    return side == widening->side ||
           widening->is_undirected[labelling_get(&widening->projection->sides[side].labels, edge)];
}

static bool measure_rows(void *job, Visit visit) {
    const Widening *widening = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            EdgeRange row = adjacency_row(&widening->projection->sides[side], (VertexIndex)vertex);
            for (EdgeIndex edge = row.begin; edge < row.end; edge++) {
                widening->rows.starts[vertex + 1] += is_followed(widening, side, edge);
            }
        }
    }
    return true;
}

static bool fill_rows(void *job, Visit visit) {
    const Widening *widening = job;
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        EdgeIndex next = widening->rows.starts[vertex];
        for (Side side = SIDE_OUT; side < SIDES; side++) {
            const Adjacency *from = &widening->projection->sides[side];
            for (EdgeIndex edge = from->starts[vertex]; edge < from->starts[vertex + 1]; edge++) {
                if (!is_followed(widening, side, edge)) {
                    continue;
                }
                if (widening->weights) {
                    widening->weights[next] = widening->both->weights[side][edge];
                }
                widening->rows.neighbours[next++] = from->neighbours[edge];
            }
        }
    }
    return true;
}

static bool widen_side(Engine *engine, Widening *widening) {
    Adjacency *rows = &widening->rows;
    size_t owned = engine->projection->owned;
    TRY(ALLOCATE_ZEROED(engine->arena, rows->starts, owned + 1) &&
        engine_visit(engine, owned, measure_rows, widening, NULL, 0));
    for (size_t vertex = 0; vertex < owned; vertex++) {
        rows->starts[vertex + 1] += rows->starts[vertex];
    }
    return ALLOCATE(engine->arena, rows->neighbours, rows->starts[owned]) &&
           (!widening->both->weights[SIDE_OUT] ||
            ALLOCATE(engine->arena, widening->weights, rows->starts[owned])) &&
           engine_visit(engine, owned, fill_rows, widening, NULL, 0);
}

static bool select_view(Engine *engine, const EdgeSelection *both, EdgeSelection *selection) {
    const Elements *edges = engine->projection->snapshot->manifest->elements[KIND_EDGE];
    Phase phase = meter_enter(engine->context, PHASE_PROJECT);
    bool *is_undirected;
    Adjacency *view;
    TRY(ALLOCATE(engine->arena, is_undirected, edges->n_labels) &&
        (selection->view = ALLOCATE(engine->arena, view, SIDES)));
    for (size_t label = 0; label < edges->n_labels; label++) {
        is_undirected[label] = edges->labels[label]->undirected;
    }
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        Widening widening = {engine->projection, both, side, is_undirected};
        TRY(widen_side(engine, &widening));
        view[side] = widening.rows;
        selection->weights[side] = widening.weights;
    }
    meter_enter(engine->context, phase);
    return true;
}

bool undirected_select(Engine *engine, Weighting *weighting, EdgeSelection *selection) {
    const Projection *projection = engine->projection;
    const Manifest *manifest = projection->snapshot->manifest;
    const Label *undirected = schema_find_direction(manifest, true);
    if (!undirected || selection->direction == DIRECTION_BOTH) {
        return weights_of_edges(engine, weighting, selection);
    }
    if (projection->direction != DIRECTION_BOTH) {
        return fail(engine->context, ERROR_INVALID,
                    "the \"%s\" edges are undirected, and projection \"%s\" has only one side of "
                    "them; create it without `direction`",
                    undirected->name, projection->name);
    }
    EdgeSelection both = {DIRECTION_BOTH};
    TRY(weights_of_edges(engine, weighting, &both));
    if (schema_find_direction(manifest, false)) {
        return projection_require(engine->projection, DIRECTION_BOTH) &&
               select_view(engine, &both, selection);
    }
    *selection = both;
    return true;
}
