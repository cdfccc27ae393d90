/* A child that counts the edges of its parent needs no scope. */
#include "programs/traversal/operators/exchange.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/shortcuts/shortcuts.h"

static bool give_degree(const Row *row, Value *degree) {
    VertexIndex vertex;
    TRY(hop_vertex(row->run, row->object, &vertex));
    *degree = value_of_long((int64_t)hop_degree(row->run, row->settings, vertex));
    return true;
}

bool shortcut_degree(Lowering *lowering, Step *step, bool *taken) {
    EdgeSelection *selection;
    *taken = lowering->traversal == lowering->inlined && lowering->next == 1 && step_walks(step) &&
             step_is_bare(lowering_peek(lowering), "count") &&
             rewrite_fires(lowering->plan, REWRITE_DEGREES);
    if (!*taken) {
        return true;
    }
    lowering_skip(lowering);
    TRY(ALLOCATE(lowering->arena, selection, 1) &&
        walk_selection(lowering, step, walk_direction(step), selection));
    return lower_to_owner(lowering, lowering->object) &&
           lower_map(lowering, give_degree, selection, 0, TYPE_BIT(LONG));
}
