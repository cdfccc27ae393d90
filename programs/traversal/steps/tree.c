/* tree() and subgraph(): the paths and the edges that traversers have taken, as one structure. */
#include "base/compare.h"
#include "base/sort.h"
#include "programs/traversal/operators/collect.h"
#include "programs/traversal/operators/dedup.h"
#include "programs/traversal/operators/group.h"
#include "programs/traversal/operators/reduce.h"
#include "programs/traversal/operators/rowwise.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/operators/sort.h"
#include "programs/traversal/steps/effect.h"
#include "programs/traversal/steps/families.h"

/* The objects of a path, or the items of a list that are present. */
static bool give_branch(const Row *row, Value *branch) {
    Value whole = row->object;
    size_t stride = whole.type == VALUE_PATH ? 2 : 1;
    size_t count = 0;
    Value *items;
    TRY(ALLOCATE(row->arena, items, whole.length / stride));
    for (size_t i = 0; i < whole.length; i += stride) {
        items[count] = whole.items[i];
        count += whole.items[i].type != VALUE_ABSENT;
    }
    *branch = value_of_items(VALUE_LIST, items, count);
    return true;
}

/* Replaces each object by the list of keys that lead to it. An unproductive by() skips a level. */
static bool lower_branch(Lowering *lowering) {
    Lane objects;
    Lane keys;
    return lowering_temporary(lowering, &objects) &&
           lower_compute(lowering, give_branch, NULL, 0, LANE_PATH, objects, TYPE_BIT(LIST)) &&
           lower_by_each(lowering, lowering->step, objects, &keys) &&
           lower_compute(lowering, give_branch, NULL, 0, keys, lowering->object, TYPE_BIT(LIST)) &&
           lower_require(lowering, lowering->object, true);
}

static int order_keys(Value a, Value b) {
    int order = value_order(a, b);
    return order ? order : COMPARE(a.type, b.type);
}

static int order_branches(const void *branches, uint32_t first, uint32_t second) {
    Value a = ((const Value *)branches)[first];
    Value b = ((const Value *)branches)[second];
    int order = 0;
    for (size_t i = 0; !order && i < SMALLER(a.length, b.length); i++) {
        order = order_keys(a.items[i], b.items[i]);
    }
    return order ? order : COMPARE(a.length, b.length);
}

/* Builds the subtree of some sorted branches, which are equal in their first `depth` keys. */
static bool grow_tree(const Row *row, const uint32_t *sorted, size_t count, size_t depth,
                      Value *tree) {
    const Value *branches = row->object.items;
    Values items = {0};
    if (depth >= VALUE_DEEPEST / 2) {
        return syntax_fail(row->run->context, row->step->syntax, ERROR_LIMIT,
                           "a tree must have fewer than %d levels; use path()", VALUE_DEEPEST / 2);
    }
    size_t begin = 0;
    while (begin < count && branches[sorted[begin]].length == depth) {
        begin++;
    }
    for (size_t end = begin; begin < count; begin = end) {
        Value key = branches[sorted[begin]].items[depth];
        Value subtree;
        while (end < count && order_keys(branches[sorted[end]].items[depth], key) == 0) {
            end++;
        }
        TRY(grow_tree(row, sorted + begin, end - begin, depth + 1, &subtree));
        TRY(VECTOR_PUSH(row->arena, &items, key) && VECTOR_PUSH(row->arena, &items, subtree));
    }
    *tree = value_of_items(VALUE_TREE, items.items, items.count);
    return true;
}

/* If the settings are not NULL, the tree begins below the key that all branches share. */
static bool give_tree(const Row *row, Value *tree) {
    uint32_t *sorted;
    TRY(sorted = sort_identity(row->arena, row->object.length));
    sort_indexes(sorted, row->object.length, order_branches, row->object.items);
    return grow_tree(row, sorted, row->object.length, row->settings != NULL, tree);
}

/* If nothing reads the structure, nothing is gathered. */
static bool lower_structure_of(Lowering *lowering, RowMap *build, const void *settings,
                               TypeSet type) {
    return lower_gather(lowering, VALUE_SET) &&
           lower_compute(lowering, build, settings, 0, LANE_OBJECT, LANE_OBJECT, type);
}

static bool lower_tree_of_branches(Lowering *lowering) {
    return lower_structure_of(lowering, give_tree, NULL, TYPE_BIT(TREE));
}

/* The first key of a branch, or of an entry. */
static bool give_root(const Row *row, Value *root) {
    *root = row->object.length ? row->object.items[0] : ABSENT_VALUE;
    return true;
}

static bool lower_roots(Lowering *lowering, Lane *roots) {
    return lowering_temporary(lowering, roots) &&
           lower_compute(lowering, give_root, NULL, 0, LANE_OBJECT, *roots, TYPES_ANY) &&
           lower_require(lowering, *roots, true);
}

static bool lower_in_key_order(Lowering *lowering, Lane keys) {
    Ordering ordering = {0};
    return VECTOR_PUSH(lowering->arena, &ordering, (SortKey){keys, false, order_keys}) &&
           lower_sort(lowering, ordering, NULL);
}

static bool lower_subtree(Lowering *child, void *step) {
    return lower_dedup(child, LANE(LANE_OBJECT)) &&
           lower_structure_of(child, give_tree, step, TYPE_BIT(TREE));
}

/* The next step, if it reads only part of the tree and no later path would hold the whole. */
static const Step *find_partial_use(const Lowering *lowering) {
    const Step *next = lowering_peek(lowering);
    const Traversal *steps = lowering->traversal;
    bool is_partial = step_is(next, "unfold") || (step_is(next, "count") && step_is_local(next)) ||
                      (step_is(next, "select") && !next->modulators.count &&
                       value_is_token(step_value(next, 0), "Column.keys"));
    return is_partial && steps == lowering->plan->traversal &&
                   !traversal_mentions(&(Traversal){{steps->steps.items + lowering->next,
                                                     steps->steps.count - lowering->next}},
                                       "path simplePath cyclicPath tree") &&
                   rewrite_fires(lowering->plan, REWRITE_SPREAD)
               ? next
               : NULL;
}

/* For unfold(), each subtree is gathered on a rank of its own. */
static bool lower_tree(Lowering *lowering, Step *step) {
    const Step *use = find_partial_use(lowering);
    Lane roots;
    lowering->stream.order = ORDER_NONE;
    TRY(lower_branch(lowering));
    if (!use) {
        return lower_dedup(lowering, LANE(lowering->object)) && lower_tree_of_branches(lowering);
    }

    lowering_skip(lowering);
    TRY(lower_roots(lowering, &roots));
    if (step_is(use, "unfold")) {
        return lower_group(lowering, roots, lower_subtree, step) && lower_roots(lowering, &roots) &&
               lower_in_key_order(lowering, roots);
    }
    TRY(lower_copy(lowering, roots, LANE_OBJECT) && lower_dedup(lowering, LANE(LANE_OBJECT)));
    return step_is(use, "count")
               ? lower_reduce(lowering, COUNTING)
               : lower_in_key_order(lowering, LANE_OBJECT) && lower_gather(lowering, VALUE_SET);
}

static bool lower_kept_tree(Lowering *lowering, Effect *effect) {
    return lower_replay(lowering, effect, NULL) && lower_tree_of_branches(lowering);
}

static bool record_branches(Lowering *branch, size_t index, void *effect) {
    (void)index;
    return lower_branch(branch) && lower_record(branch, effect, -1, false);
}

static bool give_edge_with_ends(const Row *row, Value *triple) {
    Value edge = row->object;
    return value_collect(row->arena, VALUE_LIST,
                         (Value[]){edge, graph_tail(edge), graph_head(row->graph, edge)}, 3,
                         triple);
}

static bool give_graph(const Row *row, Value *graph) {
    ValueSet vertices = {{row->arena}};
    Value *edges;
    TRY(ALLOCATE(row->arena, edges, row->object.length));
    for (size_t i = 0; i < row->object.length; i++) {
        const Value *triple = row->object.items[i].items;
        uint32_t ordinal;
        edges[i] = triple[0];
        TRY(value_set_intern(&vertices, triple[1], &ordinal) &&
            value_set_intern(&vertices, triple[2], &ordinal));
    }
    Value lists[] = {value_of_items(VALUE_LIST, vertices.values.items, vertices.values.count),
                     value_of_items(VALUE_LIST, edges, row->object.length)};
    return value_collect(row->arena, VALUE_GRAPH, lists, LENGTH(lists), graph);
}

static bool lower_subgraph(Lowering *lowering, Effect *effect) {
    return lower_replay(lowering, effect, NULL) &&
           lower_map(lowering, give_edge_with_ends, NULL, 0, TYPE_BIT(LIST)) &&
           lower_structure_of(lowering, give_graph, NULL, TYPE_BIT(GRAPH));
}

static bool is_edge(const Row *row, bool *passes) {
    *passes = true;
    return row->object.type == VALUE_EDGE || row_refuse(row, "an edge");
}

static bool record_edges(Lowering *branch, size_t index, void *effect) {
    (void)index;
    return lower_filter(branch, is_edge, NULL, 0) && lower_record(branch, effect, -1, false);
}

static bool declare_structure(Plan *plan, const Step *step) {
    bool tree = step_is(step, "tree");
    Effect *effect;
    TRY(effect = effect_declare(plan, step, tree ? lower_kept_tree : lower_subgraph));
    effect->homed = true;
    return effect->initial.type == VALUE_ABSENT || effect_refuse_initial(plan, effect, "nothing");
}

static bool lower_structure(Lowering *lowering, Step *step) {
    return lower_writer(lowering, step_is(step, "tree") ? record_branches : record_edges);
}

const StepKind TREE_STEPS[] = {
    {"tree", "", "by*", "the paths of all traversers, as one tree", .lower = lower_tree},
    {"tree", "string", "by*", "adds each path to the tree of that name", STEP_KEEPS | STEP_AFFECTS,
     .lower = lower_structure, .declare = declare_structure},
    {"subgraph", "string", NULL, "adds each edge, with its ends, to the graph of that name",
     STEP_KEEPS | STEP_AFFECTS, .lower = lower_structure, .declare = declare_structure},
    {NULL},
};
