#include "compute/transitions.h"

#include "base/sort.h"

typedef struct RowSorting {
    Engine *engine;
    const EdgeSelection *selection;
    const uint64_t *keys;
    Transitions *transitions;
} RowSorting;

/* One row, before it is sorted. */
typedef struct UnsortedRow {
    size_t count;
    VertexIndex *neighbours;
    double *weights;
    uint32_t *places;
    uint64_t *keys;
} UnsortedRow;

static bool read_row(const RowSorting *sorting, Arena *arena, VertexIndex vertex,
                     UnsortedRow *row) {
    const Projection *projection = sorting->engine->projection;
    size_t count = adjacency_degree(&sorting->transitions->rows, vertex);
    *row = (UnsortedRow){.places = sort_identity(arena, count)};
    TRY(row->places && ALLOCATE(arena, row->neighbours, count) &&
        ALLOCATE(arena, row->weights, count) && ALLOCATE(arena, row->keys, count));
    for (Side side = SIDE_OUT; side < SIDES; side++) {
        const double *weights = sorting->selection->weights[side];
        EdgeRange range = edge_selection_row(sorting->selection, projection, vertex, side);
        for (EdgeIndex edge = range.begin; edge < range.end; edge++) {
            row->neighbours[row->count] = projection->sides[side].neighbours[edge];
            row->weights[row->count++] = weights ? weights[edge] : 1;
        }
    }
    return true;
}

/* Weights are divided by the heaviest first, since their sum could overflow. */
static void share_weights(const UnsortedRow *row, double heaviest, float *shares) {
    double total = 0;
    for (size_t i = 0; heaviest > 0 && i < row->count; i++) {
        total += row->weights[row->places[i]] / heaviest;
    }
    for (size_t i = 0; i < row->count; i++) {
        shares[i] = heaviest > 0 ? (float)(row->weights[row->places[i]] / heaviest / total) : 0;
    }
}

/* Sorts a row by the keys of its neighbours, and parallel edges by their weights. */
static bool sort_row(const RowSorting *sorting, Arena *arena, VertexIndex vertex) {
    const Transitions *transitions = sorting->transitions;
    EdgeIndex first = transitions->rows.starts[vertex];
    double heaviest = 0;
    UnsortedRow row;
    TRY(read_row(sorting, arena, vertex, &row));
    for (size_t i = 0; transitions->shares && i < row.count; i++) {
        row.keys[i] = sort_key_of_real(row.weights[i]);
        heaviest = LARGER(heaviest, row.weights[i]);
    }
    TRY(!transitions->shares || sort_keys(arena, row.keys, row.places, row.count));
    for (size_t i = 0; i < row.count; i++) {
        row.keys[i] = sorting->keys[row.neighbours[row.places[i]]];
    }
    TRY(sort_keys(arena, row.keys, row.places, row.count));
    for (size_t i = 0; i < row.count; i++) {
        transitions->rows.neighbours[first + i] = row.neighbours[row.places[i]];
    }
    if (transitions->shares) {
        share_weights(&row, heaviest, transitions->shares + first);
    }
    return true;
}

static bool sort_rows(void *job, Visit visit) {
    const RowSorting *sorting = job;
    Arena *scratch;
    TRY(scratch = arena_unshared(sorting->engine->arena));
    for (size_t vertex = visit.begin; vertex < visit.end; vertex++) {
        ArenaMark mark = arena_mark(scratch);
        TRY(sort_row(sorting, scratch, (VertexIndex)vertex));
        arena_rewind(scratch, mark);
    }
    arena_close(scratch);
    return true;
}

bool transitions_build(Engine *engine, const EdgeSelection *selection, uint64_t *keys,
                       Transitions *transitions) {
    VertexIndex owned = engine->projection->owned;
    Adjacency *rows = &transitions->rows;
    *transitions = (Transitions){0};
    TRY(engine_update_mirrors(engine, keys, sizeof *keys) &&
        ALLOCATE_ZEROED(engine->arena, rows->starts, (size_t)owned + 1));
    for (VertexIndex vertex = 0; vertex < owned; vertex++) {
        rows->starts[vertex + 1] =
            rows->starts[vertex] + edge_selection_edges(selection, engine->projection, vertex);
    }
    RowSorting sorting = {engine, selection, keys, transitions};
    return ALLOCATE(engine->arena, rows->neighbours, rows->starts[owned]) &&
           (!selection->weights[SIDE_OUT] ||
            ALLOCATE(engine->arena, transitions->shares, rows->starts[owned])) &&
           engine_visit_rows(engine, owned, sort_rows, &sorting, NULL, 0);
}
