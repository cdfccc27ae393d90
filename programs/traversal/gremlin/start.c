/* V() with ids at the start of a traversal. */
#include <math.h>

#include "base/cluster.h"
#include "base/sort.h"
#include "programs/traversal/gremlin/prefix.h"
#include "programs/traversal/gremlin/translation.h"
#include "programs/traversal/operators/scan.h"

enum {
    TYPICAL_ROUNDS = 4, /* Assumed for a loop without times(). */
    /* A plan pays if the traversal follows at least one in this many of the edges. */
    WORTHWHILE_SHARE = 64,
};

/* Lists this rank's vertices among the ids of V(), once for each time that they are named. */
static bool find_vertices(Arena *arena, Projection *projection, const Step *step, Indexes *found) {
    Values ids = {0};
    TRY(scan_list_ids(arena, step, &ids) &&
        projection_load(projection, KIND_VERTEX, &(Wanted){.ids = true}));
    VECTOR_EACH(id, &ids) {
        VertexIndex vertex = projection_find(projection, *id);
        TRY(vertex == NOT_FOUND || VECTOR_PUSH(arena, found, vertex));
    }
    return true;
}

static bool add_hops(void *hops, Traversal *traversal) {
    VECTOR_EACH(step, &traversal->steps) {
        const Modulator *times = step_modulator(*step, "times", 0);
        *(double *)hops += step_walks(*step)           ? 1
                           : !step_is(*step, "repeat") ? 0
                           : times ? (double)times->operands.items->value.integer - 1
                                   : TYPICAL_ROUNDS - 1;
    }
    return true;
}

double prefix_count_hops(const Plan *plan) {
    double hops = 0;
    return traversal_walk(plan->traversal, add_hops, &hops) ? hops : 0;
}

/* The estimate is the edges of the start vertices, times a typical degree for each further hop.
 * Vertices lie by falling degree, so the one that has the middle edge has the degree that an edge
 * typically leads to. */
bool prefix_start_is_heavy(const Plan *plan, Projection *projection) {
    EdgeSelection selection = {plan->graph->walked};
    Reducer sizes[] = {{REDUCE_SUM}, {REDUCE_MAX}};
    Indexes starts = {0};
    TRY(selection.direction && projection_require(projection, selection.direction) &&
        find_vertices(plan->arena, projection, plan->traversal->steps.items[0], &starts));
    VECTOR_EACH(vertex, &starts) {
        sizes[0].word += edge_selection_edges(&selection, projection, *vertex);
    }
    const EdgeIndex *rows = projection->sides[selection.direction == DIRECTION_IN].starts;
    if (rows[projection->owned]) {
        size_t middle =
            sorted_count_through(rows, projection->owned, rows[projection->owned] / 2) - 1;
        sizes[1].word = edge_selection_edges(&selection, projection, (VertexIndex)middle);
    }
    TRY(cluster_reduce(plan->context, sizes, LENGTH(sizes)));
    uint64_t least = LARGER(projection->totals[KIND_EDGE] / WORTHWHILE_SHARE,
                            plan->context->chunk_sizes.batch_rows);
    return (double)sizes[0].word * pow((double)sizes[1].word, prefix_count_hops(plan) - 1) >=
           (double)least;
}

/* Gives up if a vertex is named twice, since its row would need a bulk. */
bool translate_ids(Translation *translation, const Step *step) {
    LogicalPlan *plan = translation->plan;
    Indexes own = {0};
    Words codes = {0};
    Words bounds = {0};
    Text *all;
    TRY(step == translation->source->traversal->steps.items[0] &&
        find_vertices(plan->arena, plan->access->projection, step, &own));
    VECTOR_EACH(vertex, &own) {
        *vertex = plan->access->numbering.codes[*vertex];
    }
    TRY(cluster_gather_all(plan->arena,
                           (Text){(const char *)own.items, own.count * sizeof *own.items}, &all));
    for (int rank = 0; rank < plan->access->context->ranks; rank++) {
        for (size_t i = 0; i < all[rank].length / sizeof *own.items; i++) {
            TRY(VECTOR_PUSH(plan->arena, &codes, ((const uint32_t *)all[rank].data)[i]));
        }
    }
    TRY(sort_keys(plan->arena, codes.items, NULL, codes.count));
    VECTOR_EACH(code, &codes) {
        TRY((code == codes.items || code[-1] != *code) &&
            code_set_switch(plan->arena, &bounds, *code, true) &&
            code_set_switch(plan->arena, &bounds, *code + 1, false));
    }

    ExpressionId id;
    translation->has_order = translation->order_is_loose = true;
    return expression_of(plan, EXPRESSION_CODE, translation->object.id, 0, &id) &&
           expression_test(plan, id, code_set_of(&bounds), &id) &&
           translation_require(translation, id);
}
