#include "programs/traversal/rewrite.h"

#include "partition/id.h"
#include "programs/traversal/equalities.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/predicate.h"

bool rewrite_fires(Plan *plan, Rewrite rewrite) {
    plan->rewrites |= (uint32_t)!plan->as_written << rewrite;
    return !plan->as_written;
}

bool rewrite_was_made(const Plan *plan, Rewrite rewrite) {
    return plan->rewrites >> rewrite & 1;
}

static bool tests_element(const Step *step) {
    return step_among(step, "has hasNot hasLabel hasId");
}

/* Whether a has() may move from after the step to before it. In a child it may not pass an as(),
 * whose position can have a meaning there. */
static bool can_be_overtaken(const Step *step, bool in_root) {
    Traversal alone = {{(Step **)&step, 1}};
    bool commutes = step_among(step, "order filter not and or where simplePath cyclicPath") ||
                    (step_is(step, "dedup") && !step->operands.count && !step->modulators.count) ||
                    (step_is(step, "as") && in_root);
    return commutes && !traversal_has(&alone, STEP_AFFECTS);
}

/* has() fails on an object that is no element, so it moves only past steps that are known to get
 * elements. */
static bool move_filters_early(Plan *plan, Traversal *traversal) {
    Step **steps = traversal->steps.items;
    size_t place = 0; /* Where the next test may go; 0 for nowhere. */
    for (size_t i = 0; i < traversal->steps.count && !plan->writes; i++) {
        Step *step = steps[i];
        if (place && tests_element(step)) {
            if (place < i && rewrite_fires(plan, REWRITE_EARLY_FILTER)) {
                memmove(&steps[place + 1], &steps[place], (i - place) * sizeof(Step *));
                steps[place] = step;
            }
            place++;
        } else if (!can_be_overtaken(step, traversal == plan->traversal)) {
            place = step_elements(step) ? i + 1 : 0;
        }
    }
    return true;
}

/* Lists, once each, the only ids that a test lets through. It lists none if it cannot tell. */
static bool list_sought_ids(Arena *arena, const Step *test, Operands *ids) {
    size_t first = step_is(test, "has") && value_is_token(step_value(test, 0), "T.id");
    IdMap seen = {{arena}};
    for (size_t i = first; (first || step_is(test, "hasId")) && i < test->operands.count; i++) {
        const Predicate *predicate = test->operands.items[i].predicate;
        Value sought = test->operands.items[i].value;

        bool several = predicate_is(predicate, "within") || sought.type == VALUE_LIST;
        if (predicate_is(predicate, "eq") || predicate_is(predicate, "within")) {
            sought = predicate->argument;
        }
        for (size_t k = 0; k < (several ? sought.length : 1); k++) {
            Value id = several ? sought.items[k] : sought;
            uint32_t ordinal;
            if (!value_is_integer(id) && id.type != VALUE_STRING) {
                ids->count = 0;
                return true;
            }
            TRY(id_map_intern(&seen, id, &ordinal));
            TRY(ordinal < ids->count || VECTOR_PUSH(arena, ids, (Operand){id}));
        }
    }
    return true;
}

/* Turns V().hasId(…) into V(ids…).hasId(…). The test stays, so the look-up may find too much. The
 * memo of the V() marks it as rewritten. */
static bool look_up_ids(Plan *plan, Traversal *traversal) {
    Step *scan = NULL;
    VECTOR_EACH(step, &traversal->steps) {
        Operands ids = {0};
        if (!tests_element(*step)) {
            scan = step_is(*step, "V") && !(*step)->operands.count ? *step : NULL;
        } else if (scan) {
            TRY(list_sought_ids(plan->arena, *step, &ids));
        }
        if (scan && ids.count && rewrite_fires(plan, REWRITE_LOOK_UP)) {
            scan->operands = ids;
            scan->memo = *step;
            scan = NULL;
        }
    }
    return true;
}

static bool has_label(const Step *test, const char *label, bool may_join) {
    VECTOR_EACH(operand, &test->operands) {
        if (operand->value.type == VALUE_STRING &&
            (may_join ? schema_label_matches : text_equal)(text_of(label),
                                                           value_text(operand->value))) {
            return true;
        }
    }
    return false;
}

/* Replaces V().count() and the like by a constant. It does not apply to a named projection, whose
 * manifest also counts the edges whose ends were left out. */
static bool count_from_manifest(Plan *plan, Traversal *traversal) {
    Step **steps = traversal->steps.items;
    size_t count = traversal->steps.count;
    if (traversal != plan->traversal || plan->named || count < 2 || count > 3) {
        return true;
    }
    const Step *test = count == 3 ? steps[1] : NULL;
    bool fits = step_among(steps[0], "V E") && !steps[0]->operands.count &&
                step_is(steps[count - 1], "count") && !steps[count - 1]->operands.count &&
                (!test || (step_is(test, "hasLabel") && !test->operands.items->predicate));
    if (!fits || !rewrite_fires(plan, REWRITE_STORED_COUNT)) {
        return true;
    }
    const Elements *elements =
        plan->version->elements[step_is(steps[0], "V") ? KIND_VERTEX : KIND_EDGE];
    Operand total = {value_of_long(0)};
    for (size_t i = 0; i < elements->n_labels; i++) {
        const Label *label = elements->labels[i];
        total.value.integer +=
            !test || has_label(test, label->name, step_is(steps[0], "V")) ? label->count : 0;
    }
    traversal->steps.count = 1;
    return (steps[0] = step_new(plan->arena, steps[count - 1]->syntax, "inject", &total, 1));
}

const RewriteKind REWRITE_KINDS[REWRITES] = {
    [REWRITE_VECTORS] = {"vectors", "the first steps run as joins and aggregates, ordered by cost"},
    [REWRITE_EQUALITIES] =
        {"equalities", "an or() of has(key, value) with one key runs as one has(key, within(…))",
         equalities_merge},
    [REWRITE_EARLY_FILTER] = {"early filter",
                              "has() runs before order(), dedup() and filters with children",
                              move_filters_early},
    [REWRITE_LOOK_UP] = {"look-up", "V().hasId() finds its vertices as V(id) does, without a scan",
                         look_up_ids},
    [REWRITE_STORED_COUNT] = {"stored count",
                              "the number of vertices or edges, or of those with some labels, is "
                              "read from the manifest",
                              count_from_manifest},
    [REWRITE_SKIP_EDGES] = {"skip edges",
                            "outE().inV() and the like run as out(), unless a path is read"},
    [REWRITE_EARLY_LIMIT] = {"early limit",
                             "in a child, out().limit(n) follows at most n edges of each vertex"},
    [REWRITE_PATTERN_ORDER] = {"pattern order", "match() runs first the patterns that let the "
                                                "least of a sample of its traversers through"},
    [REWRITE_TOP_K] = {"top-k", "order().limit(k) keeps only k traversers in each thread"},
    [REWRITE_DEGREES] = {"degrees", "a hop whose ends are only counted reads degrees"},

    [REWRITE_BREADTH_FIRST] =
        {"breadth first", "repeat(out().simplePath()).until(…) and the like follow only one path "
                          "to each vertex, before limit(1) or in a child such as where()"},
    [REWRITE_DRAW_EDGES] = {"draw edges", "out().sample(n) reads at most n edges of each vertex"},

    [REWRITE_SPREAD] =
        {"spread",
         "the collection of a barrier stays on all ranks for unfold(), "
         "count(local), order(local) and the like, for where(within()), and for printing"},
    [REWRITE_IDLE_LABELS] = {"idle labels", "a label of as() that nothing reads is not carried"},
    [REWRITE_NARROW_PROJECTION] = {"narrow projection",
                                   "only the properties and sides of edges in use are loaded"},
};

typedef struct Pass {
    Plan *plan;
    const RewriteKind *kind;
} Pass;

static bool run_pass(void *closure, Traversal *traversal) {
    const Pass *pass = closure;
    return pass->kind->pass(pass->plan, traversal);
}

bool rewrite_steps(Plan *plan) {
    for (const RewriteKind *kind = REWRITE_KINDS; kind < REWRITE_KINDS + REWRITES; kind++) {
        TRY(!kind->pass || traversal_walk(plan->traversal, run_pass, &(Pass){plan, kind}));
    }
    return true;
}
