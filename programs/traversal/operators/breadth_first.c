/* repeat(hop).until(test).limit(1) asks for any one shortest path, and so does such a loop in a
 * child of which only the first result counts. The first traverser to reach a vertex can then stand
 * for all later ones, which makes the loop a breadth-first search.
 *
 * That holds with simplePath() too, since the paths of a search tree are simple, but a path must
 * also avoid what it came with. So traversers that came by different paths search apart. Those that
 * came with nothing but their start share a search, unless that start could be a result. */
#include "programs/traversal/operators/breadth_first.h"
#include "base/compare.h"
#include "programs/traversal/operators/loop.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/operators/sort.h"

static bool is_filter(const Step *step) {
    return step_among(step, "has hasNot hasLabel hasId and or not filter") ||
           (step_is(step, "where") && step->operands.items->traversal);
}

/* Whether the traversal's results depend only on the object, and not on the traverser's history. */
static bool depends_on_object_only(void *unused, Traversal *traversal) {
    (void)unused;
    VECTOR_EACH(step, &traversal->steps) {
        TRY(step_walks(*step) || is_filter(*step) ||
            step_among(*step, "outV inV bothV id label values count is"));
    }
    return true;
}

static bool is_plain_filter(const Step *step) {
    return is_filter(step) &&
           traversal_walk(&(Traversal){{(Step **)&step, 1}}, depends_on_object_only, NULL);
}

typedef struct Search {
    SearchTree tree;
    bool simple;
    Traversal *test; /* What a vertex must pass to leave the loop; NULL if that is not known. */
    size_t filters;  /* How many filters that depend only on the object follow the loop. */
    bool traced;     /* The path of the result may be read. */
} Search;

/* Whether the body goes along one edge to a vertex, and otherwise only filters. */
static bool is_one_hop(const Traversal *body, Search *search) {
    TypeSet types = 0;
    VECTOR_EACH(each, &body->steps) {
        const Step *step = *each;
        if (types ? types == TYPE_BIT(EDGE) && step_among(step, "inV outV otherV")
                  : step_walks(step)) {
            types = step_elements(step);
            search->tree.stride++;
        } else if (types == TYPE_BIT(VERTEX) && step_is_bare(step, "simplePath")) {
            search->simple = true;
        } else {
            TRY(is_plain_filter(step));
        }
    }
    return types == TYPE_BIT(VERTEX);
}

/* Whether a traverser that leaves at a vertex would also leave there in an earlier round. With
 * times() that takes an emit() of all. */
static bool leaves_by_vertex(const Step *repeat, Search *search) {
    const Modulator *emit = step_modulator(repeat, "emit", 0);
    VECTOR_EACH(modulator, &repeat->modulators) {
        Traversal *test = modulator->operands.count ? modulator->operands.items->traversal : NULL;
        TRY(test ? traversal_walk(test, depends_on_object_only, NULL)
            : strcmp(modulator->name, "times") == 0 ? emit && !emit->operands.count
                                                    : modulator == emit && !emit->operands.count);
        search->test = repeat->modulators.count == 1 ? test : NULL;
    }
    return repeat->modulators.count > 0;
}

/* Whether the step gives one traverser for each. */
static bool drops_nothing(const Step *step) {
    TRY(step_among(step, "as path") || (step_is(step, "count") && step_is_local(step)));
    VECTOR_EACH(modulator, &step->modulators) {
        TRY(modulator->operands.count == 1 &&
            value_is_token(modulator->operands.items->value, "T.id"));
    }
    return true;
}

static bool keeps_only_first(const Lowering *lowering, Search *search) {
    while (is_plain_filter(lowering_ahead(lowering, search->filters))) {
        search->filters++;
    }
    size_t places = search->filters;
    for (; drops_nothing(lowering_ahead(lowering, places)); places++) {
        search->traced |= step_is(lowering_ahead(lowering, places), "path");
    }
    const Step *step = lowering_ahead(lowering, places);
    if (!step) {
        return lowering->traversal == lowering->first_only;
    }
    search->traced = lowering->plan->reads_paths;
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

/* Empties the lane `start` in the rows whose vertex fails a test. */
static bool lower_start_test(Lowering *lowering, Traversal *test, Lane start) {
    Lane passes;
    return lower_exists(lowering, test, start, &passes) &&
           lower_compute(lowering, give_start, NULL, LANE(LANE_OBJECT), passes, start,
                         TYPE_BIT(VERTEX));
}

/* Gives a lane whose value is equal for traversers that may share a search. */
static bool lower_search_key(Lowering *lowering, const Search *search, Lane *key) {
    TRY(lowering_temporary(lowering, key));
    if (!paths_begin_here(lowering)) {
        return lower_copy(lowering, LANE_PATH, *key);
    }
    Traversal filters = {{lowering->traversal->steps.items + lowering->next, search->filters},
                         .scoped = true};
    return lower_copy(lowering, LANE_OBJECT, *key) &&
           (!search->test || lower_start_test(lowering, search->test, *key)) &&
           (!search->filters || lower_start_test(lowering, &filters, *key));
}

bool lower_repeat(Lowering *lowering, Step *step) {
    /* The visited set is shared by all levels of any outer loop in the same scope, so a search
     * within a loop needs a scope of its own. */
    bool in_child = lowering->traversal == lowering->first_only;
    Search search = {0};
    if (!lowering_may_read_lists(lowering) || lowering->inlined || (lowering->loops && !in_child) ||
        lowering_types(lowering) != TYPE_BIT(VERTEX) || lowering->stream.order == ORDER_KEYED ||
        !leaves_by_vertex(step, &search) || !is_one_hop(loop_body(step), &search) ||
        !keeps_only_first(lowering, &search)) {
        return lower_loop(lowering, step);
    }
    bool paths_differ = search.simple && lowering->stream.order != ORDER_SINGLE;
    bool may_share = !paths_differ || in_child ||
                     (paths_begin_here(lowering) && (search.test || search.filters));
    if (!may_share || !rewrite_fires(lowering->plan, REWRITE_BREADTH_FIRST)) {
        return lower_loop(lowering, step);
    }

    Lane key = LANE_OBJECT;
    TRY(!paths_differ || lower_search_key(lowering, &search, &key));
    TRY(lower_search_tree_begin(lowering, &search.tree) &&
        lower_search(lowering, step, LANE(LANE_OBJECT) | LANE(key), &search.tree));
    return lower_next_steps(lowering, search.filters) &&
           (!search.traced || (lower_window(lowering, (Window){0, 1}) &&
                               lower_search_tree_trace(lowering, &search.tree)));
}
