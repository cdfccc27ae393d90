#include "programs/traversal/traversal.h"

#include "base/cancellation.h"
#include "base/cluster.h"
#include "base/compare.h"
#include "base/number.h"
#include "programs/traversal/executor.h"
#include "programs/traversal/explain.h"
#include "programs/traversal/operators/print.h"
#include "programs/traversal/operators/scope.h"
#include "programs/traversal/parse.h"
#include "programs/traversal/profile.h"
#include "programs/traversal/schema_check.h"
#include "programs/traversal/strategy.h"
#include "programs/traversal/vector_query.h"
#include "programs/traversal/writes/kept_overlay.h"
#include "programs/traversal/writes/save.h"
#include "store/named_snapshot.h"

bool query_parse(Arena *arena, const Syntax *links, size_t count, Query *query) {
    Context *context = arena_context(arena);
    size_t taken;
    *query = (Query){0};
    TRY(source_parse(arena, links + 1, count - 1, &query->source, &taken));
    if (links->kind != SYNTAX_WORD || taken + 1 == count) {
        return syntax_fail(context, &links[taken], ERROR_SYNTAX,
                           "expected a traversal, such as g.V()");
    }
    if (syntax_is(&links[taken + 1], SYNTAX_CALL, "tx")) {
        return syntax_fail(context, &links[taken + 1], ERROR_SYNTAX,
                           "expected g.tx().begin(), commit() or rollback(), as a statement");
    }
    TRY(query->traversal = traversal_parse(arena, links + 1 + taken, count - 1 - taken));
    const Step *first = query->traversal->steps.items[0];
    return (first->kind->traits & STEP_STARTS) ||
           step_fail(context, first,
                     "a traversal cannot begin with %s(); begin with V(), E() or inject()",
                     first->kind->name);
}

typedef struct Output {
    Results *results;
    size_t width;
    bool with_properties;
} Output;

static bool lower_output(Lowering *lowering, void *closure) {
    const Output *output = closure;
    return lower_print(lowering, output->results, output->width, output->with_properties);
}

static bool read_options(Plan *plan) {
    Value timeout = source_option(plan->source, "evaluationTimeout");
    if (value_is_number(timeout) && number_to_real(timeout) > 0 &&
        plan->context->cancellation.armed) {
        cancellation_shorten(plan->context, number_to_real(timeout) / 1000);
    }

    Value rewrites = source_option(plan->source, "rewrites");
    plan->as_written = rewrites.type == VALUE_BOOL && !rewrites.integer;
    plan->seed = plan->traversal->steps.items[0]->syntax->passage->seed;
    return rewrites.type == VALUE_ABSENT || rewrites.type == VALUE_BOOL ||
           syntax_fail(plan->context, source_find(plan->source, "with", "rewrites")->call,
                       ERROR_INVALID, "with(\"rewrites\", …) takes true or false");
}

/* The names of what the traversal reads in place of the current version. At least one is NULL. */
typedef struct ReadTarget {
    const char *projection;
    const char *snapshot;
} ReadTarget;

static bool read_source(Plan *plan, ReadTarget *target) {
    TRY(read_options(plan) && strategies_apply(plan));
    TRY(source_text(plan->arena, plan->source, "project", &target->projection));
    TRY(target->projection ||
        source_text(plan->arena, plan->source, "projection", &target->projection));
    TRY(source_text(plan->arena, plan->source, "snapshot", &target->snapshot));

    const Step *first = plan->traversal->steps.items[0];
    if (target->projection && target->snapshot) {
        return step_fail(
            plan->context, first,
            "a projection has its own version; name a projection or a snapshot, not both");
    }
    const char *name = target->snapshot ? target->snapshot : target->projection;
    return !name || !traversal_has(plan->traversal, STEP_WRITES) ||
           step_fail(plan->context, first,
                     "%s \"%s\" is read-only; leave out with(\"%s\", …) to write",
                     target->snapshot ? "snapshot" : "projection", name,
                     target->snapshot ? "snapshot" : "project");
}

static void widen_unless_rewritten(Plan *plan) {
    Graph *graph = plan->graph;
    if (!plan->named && !rewrite_was_made(plan, REWRITE_STORED_COUNT) &&
        !rewrite_fires(plan, REWRITE_NARROW_PROJECTION)) {
        graph->has_edges = true;
        graph->walked = graph->named = DIRECTION_BOTH;
        graph->wanted[KIND_VERTEX].all_keys = graph->wanted[KIND_EDGE].all_keys = true;
    }
}

static Projection *open_projection(const Plan *plan, ProjectionCache *projections) {
    return plan->named     ? plan->named
           : plan->changes ? plan->changes->projection
                           : cache_private(projections, plan->graph->has_edges);
}

/* All steps are lowered before a vector query is tried, which finds their mistakes and what they
 * need of the graph. */
static bool make_plan(Plan *plan, ProjectionCache *projections, bool needs_current, VectorUse use,
                      Ending *ending, void *closure) {
    Projection *projection;
    ReadTarget target;
    const Snapshot *snapshot;
    TRY(read_source(plan, &target));
    TRY(!target.projection || (plan->named = cache_named(projections, target.projection)));
    TRY(!target.snapshot || (plan->named = cache_of_snapshot(projections, target.snapshot)));
    TRY(snapshot = plan->named ? plan->named->snapshot : cache_snapshot(projections));

    TRY(plan_prepare(plan, snapshot->manifest));
    TRY(plan->named || needs_current || plan->has_references ||
        kept_overlay_choose(plan, projections));
    TRY(plan_lower(plan, ending, closure));
    if (plan->changes && plan->graph->has_edges &&
        plan->changes->projection->direction == DIRECTION_NONE) {
        plan->changes = NULL;
        TRY(plan_lower(plan, ending, closure));
    }
    if (plan->has_references) {
        plan->graph->has_edges = true;
        plan->graph->named |= DIRECTION_OUT;
    }
    TRY(schema_check_plan(plan));
    if (!plan->has_references && !plan->changes && vector_query_may_apply(plan)) {
        TRY((projection = open_projection(plan, projections)) &&
            vector_query_try(plan, projection, use) &&
            (!plan->vector_query || plan_lower(plan, ending, closure)));
    }
    widen_unless_rewritten(plan);
    return true;
}

static bool open_graph(const Plan *plan, ProjectionCache *projections) {
    if (rewrite_was_made(plan, REWRITE_STORED_COUNT)) {
        return true;
    }
    Projection *projection = open_projection(plan, projections);
    Overlay *overlay = NULL;
    return projection &&
           (!plan->graph->is_edited || (overlay = kept_overlay_open(plan, projection))) &&
           graph_open(plan->graph, projection, overlay);
}

/* Takes explain() or profile() off the end of a traversal, along with the steps by which a program
 * would fetch its result. Returns that step, or NULL if the traversal has neither. */
static const Step *take_inspection(Traversal *traversal) {
    Step **steps = traversal->steps.items;
    size_t last = traversal->steps.count - 1;
    last -= last > 0 && step_among(steps[last], "toList next tryNext");
    last -= last > 0 && step_is(steps[last], "cap") && steps[last]->operands.count == 1 &&
            value_same(step_value(steps[last], 0), step_value(steps[last - 1], 0));
    if (!step_among(steps[last], "explain profile")) {
        return NULL;
    }
    traversal->steps.count = last;
    return steps[last];
}

bool query_writes(const Query *query) {
    Traversal copy = *query->traversal;
    return traversal_has(&copy, STEP_WRITES) && !step_is(take_inspection(&copy), "explain");
}

/* The keys of the maps that the traversal gives, if it names them all. */
static bool find_result_keys(const Plan *plan, Values *keys) {
    Step **steps = plan->traversal->steps.items;
    size_t last = plan->traversal->steps.count - 1;
    while (last > 0 && step_among(steps[last], "limit range skip tail order dedup toList") &&
           !step_is_local(steps[last])) {
        last--;
    }
    for (size_t i = 0; step_among(steps[last], "project select") && i < steps[last]->operands.count;
         i++) {
        Value key = step_value(steps[last], i);
        TRY(key.type != VALUE_STRING || VECTOR_PUSH(plan->arena, keys, key));
    }
    keys->count = step_is(steps[last], "select") && keys->count == 1 ? 0 : keys->count;
    return true;
}

static bool answer(Plan *plan, const Query *query, ProjectionCache *projections, Results *results) {
    const Step *inspection = take_inspection(plan->traversal);
    Output output = {results, query->columns.count,
                     results_take_properties(results) &&
                         !source_asks_for_references(&query->source)};
    bool profiles = step_is(inspection, "profile");
    plan->prints = !profiles;
    Values keys = {0};
    TRY(query->columns.count || find_result_keys(plan, &keys));

    /* The lock comes first, so that no other job writes between what is read and the commit. */
    TRY(step_is(inspection, "explain") || !traversal_has(plan->traversal, STEP_WRITES) ||
        (plan->commit =
             query->commit ? query->commit : commit_begin(projections->database, plan->arena)));
    TRY(make_plan(plan, projections, false,
                  profiles     ? VECTORS_PROFILE
                  : inspection ? VECTORS_EXPLAIN
                               : VECTORS_RUN,
                  profiles ? lower_profiled : lower_output, &output));
    if (step_is(inspection, "explain")) {
        return explain_plan(plan, results);
    }
    TRY(open_graph(plan, projections));
    return profiles ? profile_run(plan, results)
                    : results_begin(results, query->columns.items, query->columns.count) &&
                          results_expect_keys(results,
                                              value_of_items(VALUE_LIST, keys.items, keys.count)) &&
                          executor_run(plan, NULL);
}

static Plan plan_of(Arena *arena, const Query *query) {
    return (Plan){arena,
                  arena_context(arena),
                  .traversal = query->traversal,
                  .source = &query->source,
                  .plugins = query->plugins,
                  .has_references = query->has_references};
}

bool query_check(Arena *arena, const Query *query) {
    Elements none = DISK__ELEMENTS__INIT;
    Manifest empty = DISK__MANIFEST__INIT;
    empty.elements = (Elements *[]){&none, &none};
    Plan plan = plan_of(arena, query);
    const char *name;
    take_inspection(plan.traversal);
    TRY(source_text(arena, &query->source, "output", &name) &&
        (!name || results_check_path(arena, name)));
    return read_source(&plan, &(ReadTarget){0}) && plan_prepare(&plan, &empty) &&
           plan_lower(&plan, lower_profiled, NULL);
}

bool query_run(Arena *arena, const Query *query, ProjectionCache *projections, Results *results,
               ResultOptions options) {
    Plan plan = plan_of(arena, query);
    TRY(source_text(arena, &query->source, "output", &options.path));
    options.format = result_format_of_path(options.path, RESULTS_CSV);
    TRY(!options.path || (results = results_open(arena, options)));

    TRY(answer(&plan, query, projections, results));
    TRY(!options.path || results_end_file(results));
    TRY(!plan.commit || overlay_save(plan.graph));
    return !options.path || results_publish(results);
}

bool query_estimate(Arena *arena, const Query *query, Database *database,
                    MemoryEstimate *estimate) {
    Plan plan = plan_of(arena, query);
    ReadTarget target;
    Snapshot *snapshot;
    take_inspection(plan.traversal);
    TRY(read_source(&plan, &target));
    if (target.projection) {
        TRY(catalog_estimate(database, arena, target.projection, estimate));
        estimate->is_partial = true;
        return true;
    }
    TRY((snapshot = target.snapshot ? named_snapshot_find(database, arena, target.snapshot)
                                    : snapshot_open(database, arena, NULL)) &&
        plan_prepare(&plan, snapshot->manifest) && plan_lower(&plan, lower_profiled, NULL));
    widen_unless_rewritten(&plan);

    const Graph *graph = plan.graph;
    TRY(estimate_begin(estimate, snapshot, graph->has_edges));
    estimate->is_partial = true;
    estimate_require(estimate, DIRECTION_OUT | graph->walked);
    if (direction_has(graph->named & graph->walked, SIDE_IN)) {
        estimate_in_ordinals(estimate);
    }
    return estimate_load(estimate, KIND_VERTEX, &graph->wanted[KIND_VERTEX]) &&
           (!graph->named || estimate_load(estimate, KIND_EDGE, &graph->wanted[KIND_EDGE]));
}

bool query_drain(Arena *arena, const Query *query, ProjectionCache *projections, Ending *ending,
                 void *closure) {
    Plan plan = plan_of(arena, query);
    TRY(!traversal_has(plan.traversal, STEP_WRITES) ||
        (plan.commit = query->commit ? query->commit : commit_begin(projections->database, arena)));
    return make_plan(&plan, projections, !query->detaches, VECTORS_RUN, ending, closure) &&
           open_graph(&plan, projections) && executor_run(&plan, NULL) &&
           (!plan.commit || overlay_save(plan.graph));
}
