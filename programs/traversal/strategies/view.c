#include "programs/traversal/strategies/view.h"

#include "programs/traversal/operators/scope.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/plan.h"
#include "programs/traversal/predicate.h"
#include "programs/traversal/steps/maps.h"

typedef enum Subject {
    VERTICES,
    EDGES,
    VERTEX_PROPERTIES,
    SUBJECTS,
} Subject;

typedef struct View {
    Arena *arena;
    const Syntax *tests[SUBJECTS]; /* NULL where nothing is hidden. */
    const Operand *has;            /* Optional. The two operands of a has() that is every test. */
    bool checks_ends;              /* An edge is hidden with either of its ends. */
    bool checks_hops;              /* A hop to a vertex cannot take a hidden edge. */
} View;

static bool add_like(const View *view, Traversal *into, const Step *model, const char *name,
                     const Operand *operands, size_t count) {
    return traversal_add_new(view->arena, into, model->syntax, name, operands, count);
}

/* Lowering marks the steps of a child, so each use of a test gets a tree of its own. */
static bool add_test(const View *view, Traversal *into, Subject subject) {
    const Syntax *test = view->tests[subject];
    Operand child;
    if (!test) {
        return true;
    }
    TRY(view->has || operand_parse(view->arena, test, &child));
    return traversal_add(view->arena, into,
                         view->has ? step_new(view->arena, test, "has", view->has, 2)
                                   : step_new(view->arena, test->items, "filter", &child, 1));
}

static bool add_end_test(const View *view, Traversal *into, const Step *model, const char *end) {
    Operand child = {.syntax = model->syntax};
    return ALLOCATE_ZEROED(view->arena, child.traversal, 1) &&
           add_like(view, child.traversal, model, end, NULL, 0) &&
           add_test(view, child.traversal, VERTICES) &&
           add_like(view, into, model, "filter", &child, 1);
}

/* Adds the tests of an edge and its ends. After outE() and the like, the near end has passed
 * already. */
static bool add_edge_tests(const View *view, Traversal *into, const Step *step) {
    TRY(add_test(view, into, EDGES));
    if (!view->checks_ends || !view->tests[VERTICES]) {
        return true;
    }
    return step_walks(step)
               ? add_end_test(view, into, step, "otherV")
               : add_end_test(view, into, step, "outV") && add_end_test(view, into, step, "inV");
}

/* Keeps the objects of the step that was added last out of paths. */
static bool hide_last(const View *view, Traversal *into) {
    Step *step = into->steps.items[into->steps.count - 1];
    StepKind *kind;
    TRY(ALLOCATE(view->arena, kind, 1));
    *kind = *step->kind;
    kind->traits |= STEP_KEEPS;
    step->kind = kind;
    return true;
}

static bool add_hop_by_edge(const View *view, Traversal *into, const Step *step) {
    const char *name = arena_format(view->arena, "%sE", step->kind->name);
    return name && add_like(view, into, step, name, step->operands.items, step->operands.count) &&
           hide_last(view, into) && add_test(view, into, EDGES) &&
           add_like(view, into, step, "otherV", NULL, 0);
}

/* Begins a child that only objects of those types get through. */
static bool open_branch(const View *view, const Step *model, TypeSet types, Operand *branch) {
    *branch = (Operand){.syntax = model->syntax};
    return ALLOCATE_ZEROED(view->arena, branch->traversal, 1) &&
           add_like(view, branch->traversal, model, "hasType", &(Operand){value_of_long(types)}, 1);
}

/* The properties that a step reads, as far as they can be seen. A partition hides its own key. */
static bool add_visible_properties(const View *view, Traversal *into, const Step *step) {
    bool tokens = step_value(step, 0).type == VALUE_BOOL;
    Operand either[2];
    Operand other_key = {.syntax = step->syntax};
    TRY(add_like(view, into, step, "properties",
                 tokens ? step->operands.items + 1 : step->operands.items,
                 step->operands.count - tokens));
    TRY(step_is(step, "properties") || hide_last(view, into));
    TRY(open_branch(view, step, TYPE_BIT(PROPERTY), &either[0]) &&
        open_branch(view, step, TYPE_BIT(VERTEX_PROPERTY), &either[1]) &&
        add_test(view, either[1].traversal, VERTEX_PROPERTIES) &&
        add_like(view, into, step, "or", either, LENGTH(either)));
    return !view->has ||
           ((other_key.predicate = predicate_new(view->arena, step->syntax, "neq",
                                                 &(Operands){(Operand *)view->has, 1})) &&
            add_like(view, into, step, "hasKey", &other_key, 1));
}

static bool add_visible_values(const View *view, Traversal *into, const Step *step) {
    return add_visible_properties(view, into, step) && add_like(view, into, step, "value", NULL, 0);
}

/* by("key") reads maps too. */
static bool add_visible_by(const View *view, Traversal *into, Step *step) {
    Operand branches[2];
    return open_branch(view, step, TYPE_BIT(VERTEX), &branches[0]) &&
           add_visible_values(view, branches[0].traversal, step) &&
           open_branch(view, step, ~TYPE_BIT(VERTEX), &branches[1]) &&
           traversal_add(view->arena, branches[1].traversal, step) &&
           add_like(view, into, step, "union", branches, LENGTH(branches));
}

/* Gives valueMap() or propertyMap() a child that lists the visible properties. If an earlier
 * strategy has done so, this one has already restricted that child. */
static bool restrict_map(const View *view, Step *step) {
    Operand *with;
    if (step_visible_properties(step)) {
        return true;
    }
    TRY(ALLOCATE_ZEROED(view->arena, with, 2) &&
        ALLOCATE_ZEROED(view->arena, with[1].traversal, 1));
    with[0].value = value_of_string(VISIBLE_PROPERTIES);
    return add_visible_properties(view, with[1].traversal, step) &&
           add_like(view, with[1].traversal, step, "fold", NULL, 0) &&
           step_modulate(view->arena, step, step->syntax, "with", (Operands){with, 2, 2});
}

static bool add_reading(const View *view, Traversal *into, Step *step) {
    return step_is(step, "properties") ? add_visible_properties(view, into, step)
           : step_is(step, "values")   ? add_visible_values(view, into, step)
           : step_is(step, "by")
               ? add_visible_by(view, into, step)
               : restrict_map(view, step) && traversal_add(view->arena, into, step);
}

/* has(key) and hasNot(key) ask for a property that can be seen. */
static bool add_presence_test(const View *view, Traversal *into, const Step *step) {
    Operand child = {.syntax = step->syntax};
    return ALLOCATE_ZEROED(view->arena, child.traversal, 1) &&
           add_visible_properties(view, child.traversal, step) &&
           add_like(view, into, step, step_is(step, "has") ? "filter" : "not", &child, 1);
}

static bool add_step(const View *view, Traversal *into, Step *step) {
    if (view->tests[VERTEX_PROPERTIES] && step_among(step, "has hasNot") &&
        step->operands.count == 1) {
        return add_presence_test(view, into, step);
    }
    if (view->tests[VERTEX_PROPERTIES] &&
        step_among(step, "properties values by valueMap propertyMap")) {
        return add_reading(view, into, step);
    }
    return view->checks_hops && step_walks(step) && step_elements(step) == TYPE_BIT(VERTEX)
               ? add_hop_by_edge(view, into, step)
               : traversal_add(view->arena, into, step);
}

static bool add_tests(const View *view, Traversal *into, const Step *step) {
    bool adds = !view->has; /* A partition may write where it does not read. */
    if (step_elements(step) == TYPE_BIT(VERTEX) || (adds && step_is(step, "addV"))) {
        return add_test(view, into, VERTICES);
    }
    return !(step_elements(step) || (adds && step_is(step, "addE"))) ||
           add_edge_tests(view, into, step);
}

/* A new element is tested once the property() steps that follow have made it whole. */
static bool restrict_to(const View *view, Traversal *traversal) {
    Traversal restricted = {0};
    Step **end = traversal->steps.items + traversal->steps.count;
    for (Step **next = traversal->steps.items; next < end;) {
        Step *step = *next++;
        TRY(add_step(view, &restricted, step));
        while (step_among(step, "addV addE") && next < end && step_among(*next, "property as")) {
            TRY(traversal_add(view->arena, &restricted, *next++));
        }
        TRY(add_tests(view, &restricted, step));
    }
    traversal->steps = restricted.steps;
    return true;
}

bool view_subgraph(const Strategy *strategy, Traversal *traversal) {
    const Operand *checks = strategy_option(strategy, "checkAdjacentVertices");
    View view = {strategy->plan->arena,
                 {strategy_option(strategy, "vertices")->syntax,
                  strategy_option(strategy, "edges")->syntax,
                  strategy_option(strategy, "vertexProperties")->syntax},
                 .checks_ends = !checks->syntax || checks->value.integer};
    view.checks_hops = view.tests[EDGES];
    if (!view.tests[VERTICES] && !view.tests[EDGES] && !view.tests[VERTEX_PROPERTIES]) {
        return syntax_fail(strategy->plan->context, strategy->call, ERROR_INVALID,
                           "SubgraphStrategy needs vertices, edges or vertexProperties");
    }
    for (const Operand *test = strategy->options; test < strategy->options + SUBJECTS; test++) {
        if (test->traversal && traversal_has(test->traversal, STEP_WRITES)) {
            return syntax_fail(strategy->plan->context, test->syntax, ERROR_INVALID,
                               "a filter of SubgraphStrategy cannot write to the graph");
        }
    }
    return restrict_to(&view, traversal);
}

/* Makes mergeV() or mergeE() seek and create by a map that also has the key and value in `pair`. */
static bool extend_merge(const View *view, Step *step, const Operand pair[2]) {
    Operand given = step->operands.count ? step->operands.items[0] : (Operand){0};
    Operand entry = {.syntax = step->syntax};
    Operand child = {.traversal = given.traversal, .syntax = step->syntax};
    TRY(value_collect(view->arena, VALUE_MAP, (Value[]){pair[0].value, pair[1].value}, 2,
                      &entry.value));
    TRY(child.traversal || ALLOCATE_ZEROED(view->arena, child.traversal, 1));
    if (given.value.type != VALUE_ABSENT) {
        given.value = given.value.type == VALUE_NULL ? entry.value : given.value;
        TRY(add_like(view, child.traversal, step, "constant", &given, 1));
    }
    Step *extended;
    TRY(add_like(view, child.traversal, step, "merge", &entry, 1));
    TRY(extended = step_new(view->arena, step->syntax, step->kind->name, &child, 1));
    step->kind = extended->kind;
    step->operands = extended->operands;
    return true;
}

/* Whether a property() sets one key, to which it can add meta-properties. */
static bool sets_one_key(const Step *step) {
    return step_is(step, "property") &&
           (step_value(step, 0).type == VALUE_STRING ||
            (step->operands.count > 2 && step_value(step, 1).type == VALUE_STRING));
}

static bool mark_writes(const View *view, Traversal *traversal, const Operand pair[2]) {
    Traversal marked = {0};
    bool vertices = false;
    VECTOR_EACH(each, &traversal->steps) {
        Step *step = *each;
        if (!step->kind->test && !(step->kind->traits & STEP_KEEPS)) {
            vertices = step_elements(step) == TYPE_BIT(VERTEX) || step_among(step, "addV mergeV");
        }
        if (view->tests[VERTEX_PROPERTIES] && vertices && sets_one_key(step)) {
            TRY(VECTOR_PUSH(view->arena, &step->operands, pair[0]) &&
                VECTOR_PUSH(view->arena, &step->operands, pair[1]));
        }
        TRY(!step_among(step, "mergeV mergeE") || extend_merge(view, step, pair));
        TRY(traversal_add(view->arena, &marked, step));
        TRY(!step_among(step, "addV addE") || add_like(view, &marked, step, "property", pair, 2));
    }
    traversal->steps = marked.steps;
    return true;
}

bool view_partition(const Strategy *strategy, Traversal *traversal) {
    Arena *arena = strategy->plan->arena;
    const Syntax *call = strategy->call;
    Operand read = *strategy_option(strategy, "readPartitions");
    Operand written[] = {*strategy_option(strategy, "partitionKey"),
                         *strategy_option(strategy, "writePartition")};
    Operand has[] = {written[0], {.syntax = call}};
    bool metas = strategy_option(strategy, "includeMetaProperties")->value.integer;
    View view = {arena, {call, call, metas ? call : NULL}, has};
    if (!written[0].syntax) {
        return syntax_fail(strategy->plan->context, call, ERROR_INVALID,
                           "PartitionStrategy needs a partitionKey");
    }
    TRY(has[1].predicate =
            predicate_new(arena, call, "within", &(Operands){&read, read.syntax != NULL}));
    return (!written[1].syntax || mark_writes(&view, traversal, written)) &&
           restrict_to(&view, traversal);
}
