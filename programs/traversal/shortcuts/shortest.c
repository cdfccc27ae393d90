/* repeat(hop).until(test).limit(1) asks for any one shortest path. The first traverser to reach a
 * vertex can then stand for all later ones, which makes the loop a breadth-first search.
 *
 * That holds with simplePath() too, since the paths of a search tree are simple, but for one case:
 * a path may not end at its own start. So a start that passes the test has a search of its own. */
#include "base/compare.h"
#include "programs/traversal/operators/loop.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/shortcuts/shortcuts.h"

/* Whether what it gives depends on nothing but the object. */
static bool is_forgetful(void *unused, Traversal *traversal) {
    (void)unused;
    VECTOR_EACH(step, &traversal->steps) {
        TRY(step_walks(*step) || step_among(*step, "has hasNot hasLabel hasId and or not filter "
                                                   "outV inV bothV id label values count is"));
    }
    return true;
}

static bool is_plain_filter(const Step *step) {
    return step_among(step, "has hasNot hasLabel hasId and or not filter") &&
           traversal_walk(&(Traversal){{(Step **)&step, 1}}, is_forgetful, NULL);
}

/* Whether it goes along one edge to a vertex, and otherwise only filters. */
static bool is_one_hop(const Traversal *body, bool *simple) {
    TypeSet shape = 0;
    VECTOR_EACH(each, &body->steps) {
        const Step *step = *each;
        if (shape ? shape == TYPE_BIT(EDGE) && step_among(step, "inV outV otherV")
                  : step_walks(step)) {
            shape = step_elements(step);
        } else if (shape == TYPE_BIT(VERTEX) && step_is_bare(step, "simplePath")) {
            *simple = true;
        } else {
            TRY(is_plain_filter(step));
        }
    }
    return shape == TYPE_BIT(VERTEX);
}

/* Whether it gives one traverser for each. */
static bool drops_nothing(const Step *step) {
    TRY(step_among(step, "as path") || (step_is(step, "count") && step_is_local(step)));
    VECTOR_EACH(modulator, &step->modulators) {
        TRY(modulator->operands.count == 1 &&
            value_is_token(modulator->operands.items->value, "T.id"));
    }
    return true;
}

static bool keeps_only_first(const Lowering *lowering) {
    size_t places = 1;
    while (drops_nothing(shortcut_ahead(lowering, places))) {
        places++;
    }
    const Step *step = shortcut_ahead(lowering, places);
    return step_among(step, "limit next tryNext hasNext") &&
           (step->operands.count == 0 ||
            (step->operands.count == 1 && value_equal(step_value(step, 0), value_of_long(1))));
}

/* Whether each path so far is one vertex. */
static bool paths_begin_here(const Lowering *lowering) {
    Step **steps = lowering->traversal->steps.items;
    for (size_t i = 1; i + 1 < lowering->next; i++) {
        TRY(step_is(steps[i], "as") || is_plain_filter(steps[i]));
    }
    return lowering->traversal == lowering->plan->traversal && step_is(steps[0], "V");
}

static bool give_start(const Row *row, Value *result) {
    *result = row_lane(row, LANE_OBJECT);
    return true;
}

bool shortcut_shortest(Lowering *lowering, Step *step, bool *taken) {
    const Modulator *until = step_is(step, "repeat") ? step_modulator(step, "until", 0) : NULL;
    Traversal *test = until ? until->operands.items->traversal : NULL;
    bool simple = false;
    if (!test || step->modulators.count != 1 || lowering->loops ||
        lowering_types(lowering) != TYPE_BIT(VERTEX) || lowering->stream.order == ORDER_KEYED ||
        !traversal_walk(test, is_forgetful, NULL) || !is_one_hop(loop_body(step), &simple) ||
        !keeps_only_first(lowering)) {
        return true;
    }
    bool rivals = simple && lowering->stream.order != ORDER_SINGLE;
    *taken = (!rivals || paths_begin_here(lowering)) &&
             rewrite_fires(lowering->plan, REWRITE_BREADTH_FIRST);
    if (!*taken || !rivals) {
        return !*taken || lower_search(lowering, step, LANE(LANE_OBJECT));
    }
    Lane passes;
    Lane start;
    TRY(lower_exists(lowering, test, LANE_OBJECT, &passes) && lowering_temporary(lowering, &start));
    return lower_compute(lowering, give_start, NULL, LANE(LANE_OBJECT), passes, start,
                         TYPE_BIT(VERTEX)) &&
           lower_search(lowering, step, LANE(LANE_OBJECT) | LANE(start));
}
