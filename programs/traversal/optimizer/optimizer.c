#include "programs/traversal/optimizer/optimizer.h"

#include <math.h>

enum {

    TYPICAL_LEVELS = 4, /* Assumed for a loop without times(). */
    /* Merging a query's results pays only if it reduces them by this factor. */
    ROWS_PER_MERGED_ROW = 2,
};

/* Costs for each row, in the units of join_order.h. */
static const double BARRIER_COST = 3;
static const double CORRELATION_COST = 6;
static const double RANKING_COST = 10;
static const double COLUMN_COST = 0.5;

/* What a chain of blocks begins with. */
typedef struct ChainStart {
    const Domains *domains;
    ExpressionSet inputs;
    double rows;         /* 0 if there are no inputs. */
    ExpressionSet scope; /* Variables that stay bound after its aggregates. */
    ExpressionSet key;   /* The variable in `scope` that its results are grouped by. */
    GraphPattern added;  /* Is merged into its first pattern. */
} ChainStart;

static BlockPlan *optimize_chain(LogicalPlan *plan, const ChainStart *start,
                                 const QueryBlock *block, ExpressionSet results,
                                 ExpressionSet later);

/* The variables that are bound once a pattern has been matched. */
static ExpressionSet bound_variables(const JoinGraph *graph) {
    return graph->inputs | graph->pattern.vertices | graph->pattern.edges;
}

static bool start_of_query(const LogicalPlan *plan, ChainStart *start) {
    Domains *domains;
    TRY(ALLOCATE(plan->arena, domains, 1));
    for (size_t id = 0; id < MOST_EXPRESSIONS; id++) {
        domains->of[id] = plan->access->numbering.all;
    }
    *start = (ChainStart){domains};
    return true;
}

/* Plans a subquery to run once for all values of its one outer vertex. That vertex's conditions are
 * copied into it, since only rows that meet them will look up a result. */
static bool optimize_independent(JoinGraph *graph, const Expression *subquery, SubqueryPlans *plans,
                                 double *matches) {
    ExpressionId vertex = expressions_first(subquery->variables);
    ChainStart start = {&graph->domains, .scope = ONLY(vertex), .key = ONLY(vertex),
                        .added = {ONLY(vertex), 0, join_graph_conditions_on(graph, vertex)}};
    const BlockPlan *first = plans->independent =
        optimize_chain(graph->plan, &start, subquery->block, 0, 0);
    if (!first) {
        return !graph->plan->access->context->failed;
    }
    while (first->previous) {
        first = first->previous;
    }
    const VertexStatistics *statistics =
        graph->vertices[vertex] ? graph->vertices[vertex] : first->graph.vertices[vertex];
    plans->cost = plans->independent->cost + plans->independent->rows * BARRIER_COST +
                  (subquery->block->aggregation.measure ? statistics->size * COLUMN_COST : 0);
    *matches = plans->independent->order.rows / statistics->moments[0];
    return true;
}

static bool optimize_join(JoinGraph *graph, ExpressionId id, ExpressionSet variables) {
    LogicalPlan *plan = graph->plan;
    const Expression *join = &plan->expressions[id];
    SubqueryPlans *plans;
    ChainStart start;
    graph->selectivities[id] = 0.5;
    if (join->kind == EXPRESSION_ADJACENT) {
        graph->selectivities[id] = 0.1;
        return (graph->relations[id][0] = graph_pattern_relation(plan, &graph->pattern, id, 0)) &&
               (graph->relations[id][1] = graph_pattern_relation(plan, &graph->pattern, id, 1)) &&
               relation_sort(graph->relations[id][0]) && relation_sort(graph->relations[id][1]);
    }
    TRY(graph->subqueries[id] = ALLOCATE_ZEROED(plan->arena, plans, 1));
    if (join->kind == EXPRESSION_MEMBER) {
        TRY(start_of_query(plan, &start) &&
            (plans->independent = optimize_chain(plan, &start, join->block, 0, 0)));
        plans->cost = plans->independent->cost;
        return true;
    }

    start = (ChainStart){&graph->domains, (variables & join->variables) | ONLY(join->row_number),
                         TYPICAL_ROWS};
    start.scope = start.inputs;
    start.key = ONLY(join->row_number);
    TRY(plans->correlated = optimize_chain(plan, &start, join->block, 0, 0));
    plans->cost_per_row = plans->correlated->cost / TYPICAL_ROWS + CORRELATION_COST;
    double matches = plans->correlated->order.rows / TYPICAL_ROWS;
    TRY(expressions_count(join->variables) != 1 ||
        plan->expressions[expressions_first(join->variables)].kind != EXPRESSION_VERTEX ||
        optimize_independent(graph, join, plans, &matches));
    graph->selectivities[id] = fmin(fmax(1 - exp(-matches), 1e-6), 0.95);
    return true;
}

static bool optimize_joins(JoinGraph *graph, ExpressionSet results) {
    const Expression *expressions = graph->plan->expressions;
    ExpressionSet joins = 0;
    EXPRESSIONS_EACH(id, graph->pattern.conditions | results) {
        joins |= expressions[id].joins;
    }
    EXPRESSIONS_EACH(id, joins) {
        TRY(optimize_join(graph, id, bound_variables(graph)));
    }
    EXPRESSIONS_EACH(id, graph->pattern.conditions) {
        if (expressions[id].kind == EXPRESSION_NOT &&
            expressions_have(joins, expressions[id].operands[0])) {
            graph->selectivities[id] = 1 - graph->selectivities[expressions[id].operands[0]];
        }
    }
    return true;
}

/* Opens the relations of the pattern's edges. A join order never begins at a head that nothing else
 * constrains, so such an edge needs no relation of in-edges. */
static bool open_relations(JoinGraph *graph) {
    const Expression *expressions = graph->plan->expressions;
    GraphPattern others = graph->pattern;
    EXPRESSIONS_EACH(id, others.conditions) {
        const Expression *test = &expressions[id];
        others.conditions &=
            test->kind == EXPRESSION_TEST && code_set_includes(&test->set, &PRESENT_CODES)
                ? ~ONLY(id)
                : ~(ExpressionSet)0;
    }
    EXPRESSIONS_EACH(edge, graph->pattern.edges) {
        const ExpressionId *ends = expressions[edge].operands;
        others.edges = graph->pattern.edges & ~ONLY(edge);
        bool is_free =
            !expressions[edge].either_way &&
            expressions_have(graph->pattern.vertices &
                                 ~graph_pattern_variables(graph->plan, &others) & ~ONLY(ends[0]),
                             ends[1]);
        TRY((graph->relations[edge][0] =
                 graph_pattern_relation(graph->plan, &graph->pattern, edge, 0)) &&
            (is_free || (graph->relations[edge][1] =
                             graph_pattern_relation(graph->plan, &graph->pattern, edge, 1))));
    }
    return true;
}

/* Sorting changes the positions of edges, so it must precede the planner's requests for their
 * columns. */
static bool sort_searched_relations(const JoinGraph *graph, const JoinOrder *order) {
    VECTOR_EACH(step, &order->steps) {
        bool searches =
            step->method == JOIN_PROBE || step->method == JOIN_INTERSECT || step->exclusions;
        TRY((!searches || relation_sort(graph->relations[step->subject][step->end])) &&
            (!step->partner || relation_sort(graph->relations[step->partner][step->partner_end])));
    }
    return true;
}

/* The caller has set the pattern, domains and variables of `result->graph`. */
static bool optimize_pattern(BlockPlan *result, ExpressionSet results, double rows) {
    JoinGraph *graph = &result->graph;
    ExpressionSet joins = 0;
    TRY(simplify_semi_joins(graph->plan, &graph->pattern) && open_relations(graph));
    TRY(simplify_conditions(graph->plan, &graph->pattern, graph->relations, &graph->domains) &&
        join_graph_sample(graph) && optimize_joins(graph, results) &&
        join_order_find(graph, rows, &result->order) &&
        sort_searched_relations(graph, &result->order));

    EXPRESSIONS_EACH(id, results) {
        joins |= graph->plan->expressions[id].joins;
    }
    result->rows = result->order.rows;
    result->cost += result->order.cost + result->rows * BARRIER_COST +
                    join_graph_cost(graph, joins, result->rows);
    return true;
}

/* At most how many distinct values an expression has in a block. */
static double count_values(const JoinGraph *graph, ExpressionId id) {
    const Expression *key = &graph->plan->expressions[id];
    ExpressionId vertex = key->variables ? expressions_first(key->variables) : 0;
    double distinct = expressions_count(key->variables) == 1 && graph->vertices[vertex]
                          ? graph->vertices[vertex]->moments[0]
                          : INFINITY;
    return fmin(distinct, (double)key->encoding.most);
}

static double count_combinations(const JoinGraph *graph, ExpressionSet ids) {
    double combinations = 1;
    EXPRESSIONS_EACH(id, ids) {
        combinations *= count_values(graph, id);
    }
    return combinations;
}

/* Decides whether to merge the results. Variables are cheaper keys than the attributes that are
 * read of them, so they are used unless the attributes have fewer combinations. */
static void optimize_merge(BlockPlan *result) {
    const JoinGraph *graph = &result->graph;
    ResultMerge merge = result->block->merge;
    ExpressionSet variables = expressions_variables(graph->plan, merge.keys | merge.samples);
    if (merge.keys &&
        count_combinations(graph, variables) <= count_combinations(graph, merge.keys)) {
        merge = (ResultMerge){variables};
    }

    double groups = count_combinations(graph, merge.keys);
    if (merge.keys && expressions_count(merge.keys) <= MOST_OPERANDS &&
        result->rows > ROWS_PER_MERGED_ROW * groups) {
        result->merge = merge;
        result->rows = groups;
    }
}

static bool optimize_aggregation(BlockPlan *result, const ChainStart *start) {
    JoinGraph *graph = &result->graph;
    const Aggregation *aggregation = &result->block->aggregation;
    double groups = fmax(start->rows, 1);
    EXPRESSIONS_EACH(id, start->added.vertices) {
        groups *= graph->vertices[id] ? graph->vertices[id]->moments[0] : INFINITY;
    }
    for (int i = 0; i < aggregation->key_count; i++) {
        groups *= count_values(graph, aggregation->keys[i]);
    }
    result->rows = fmin(result->rows, groups);
    if (aggregation->seeds) {
        TRY(result->seeds = optimize_chain(graph->plan, start, aggregation->seeds, 0, 0));
        result->cost += result->seeds->cost;
    }
    return true;
}

/* Gives the group variables the domains of their keys. With seeds it takes the seeds' domains,
 * which are the wider. */
static void pass_domains(const BlockPlan *plan, Domains *domains) {
    const Aggregation *aggregation = &plan->block->aggregation;
    const BlockPlan *source = plan->seeds ? plan->seeds : plan;
    for (int i = 0; i < aggregation->key_count; i++) {
        const Expression *key = &plan->graph.plan->expressions[source->block->aggregation.keys[i]];
        if (key->encoding.type == VALUE_VERTEX) {
            domains->of[aggregation->groups[i]] =
                source->graph.domains.of[expressions_first(key->variables)];
        }
    }
}

static BlockPlan *new_block_plan(LogicalPlan *plan, const QueryBlock *block, const Domains *domains,
                                 ExpressionSet inputs) {
    BlockPlan *result;
    if (ALLOCATE_ZEROED(plan->arena, result, 1)) {
        result->block = block;
        result->graph.plan = plan;
        result->graph.domains = *domains;
        result->graph.inputs = inputs;
    }
    return result;
}

static bool optimize_loop(BlockPlan *result, ExpressionSet later) {
    const JoinGraph *outer = &result->graph;
    const Recursion *recursion = &result->block->recursion;
    ExpressionSet carried =
        (later | query_block_variables(outer->plan, result->block)) & bound_variables(outer);
    ExpressionSet conditions = recursion_conditions(recursion, false);
    double levels = TYPICAL_LEVELS;
    BlockPlan *body;
    BlockPlan *exits;
    for (int i = 0; i < recursion->exit_count; i++) {

        levels = recursion->exits[i].times ? (double)recursion->exits[i].times : levels;
    }
    TRY(result->body = body = new_block_plan(outer->plan, result->block, &outer->domains,
                                             carried | ONLY(recursion->current)));
    TRY(result->exits = exits =
            new_block_plan(outer->plan, result->block, &outer->domains, body->graph.inputs));
    body->graph.pattern = recursion->body;
    body->graph.repeats = true;
    ExpressionSet inner = graph_pattern_variables(outer->plan, &recursion->body) |
                          expressions_variables(outer->plan, conditions);
    body->graph.wanted =
        ((later | inner) & carried) | expressions_variables(outer->plan, ONLY(recursion->next));
    result->counts_levels = !(later & body->graph.inputs);
    double rows = fmax(result->rows, 1);
    TRY(optimize_pattern(body, 0, rows) && optimize_pattern(exits, conditions, rows * levels));

    double growth = pow(fmax(body->rows / rows, 1), fmin(levels, TYPICAL_LEVELS));
    double vertices = (double)outer->plan->access->projection->totals[KIND_VERTEX];
    result->rows = fmin(rows * growth, (later & carried) ? rows * vertices : vertices);
    result->cost += body->cost * levels * result->rows / rows + exits->cost;
    result->rows = result->counts_levels ? levels : result->rows;
    return true;
}

static bool optimize_union(BlockPlan *result, ExpressionSet later) {
    JoinGraph *graph = &result->graph;
    const Branching *branching = &result->block->branching;
    ExpressionSet bound = bound_variables(graph);
    ChainStart start = {&graph->domains, bound, fmax(result->rows, 1), bound};
    CodeSet domain = {0};
    result->rows = 0;
    for (int i = 0; i < branching->count; i++) {
        const Expression *object = &graph->plan->expressions[branching->objects[i]];
        const BlockPlan *branch;
        TRY(result->branches[i] = branch = optimize_chain(
                graph->plan, &start, branching->branches[i], ONLY(branching->objects[i]), later));
        TRY(object->encoding.type != VALUE_VERTEX ||
            code_set_unite(graph->plan->arena, domain,
                           branch->graph.domains.of[expressions_first(object->variables)],
                           &domain));
        result->rows += branch->rows;
        result->cost += branch->cost;
    }
    graph->domains.of[branching->result] = domain;
    return true;
}

static void note_distinct_keys(JoinGraph *graph, const Aggregation *aggregation,
                               ExpressionSet scope) {
    ExpressionSet keys = 0;
    for (int i = 0; aggregation->measure == MEASURE_NONE && i < aggregation->key_count; i++) {
        keys |= ONLY(aggregation->keys[i]);
    }
    graph->distinct_keys = keys;
    graph->distinct_variables = keys ? keys | scope : 0;
}

/* `later` are the variables that the blocks after this one read. */
static bool optimize_block(BlockPlan *result, const ChainStart *start, ExpressionSet results,
                           ExpressionSet later) {
    JoinGraph *graph = &result->graph;
    const QueryBlock *block = result->block;
    const BlockPlan *previous = result->previous;
    ExpressionSet operands =
        query_block_operands(block) |
        (block->ending == ENDING_NONE || block->ending == ENDING_TOP ? results : 0);
    graph->pattern = block->pattern;
    graph->wanted = expressions_variables(graph->plan, operands) |
                    (block->ending == ENDING_AGGREGATE ? later & start->scope : later);

    if (block->ending == ENDING_LOOP || block->ending == ENDING_UNION) {
        QueryBlock ending = *block;
        ending.pattern = (GraphPattern){0};
        graph->wanted |= query_block_variables(graph->plan, &ending);
    }
    note_distinct_keys(graph, &block->aggregation, start->scope);
    if (previous) {
        pass_domains(previous, &graph->domains);
        result->cost = previous->cost;
    } else {
        graph_pattern_merge(&graph->pattern, &start->added);
    }
    TRY(optimize_pattern(result, operands, previous ? fmax(previous->rows, 1) : start->rows));

    if (block->ending == ENDING_TOP) {
        ExpressionSet owners = block->ranking.is_exact && !block->ranking.group
                                   ? start->added.vertices
                                   : graph->plan->expressions[block->ranking.group].variables;
        const VertexStatistics *statistics =
            owners ? graph->vertices[expressions_first(owners)] : NULL;
        result->cost += owners || start->rows > 0 ? result->rows * RANKING_COST : 0;
        result->rows =
            fmin(result->rows, (double)block->ranking.limit * (statistics ? statistics->moments[0]
                                                               : owners   ? INFINITY
                                                                          : fmax(start->rows, 1)));
    }
    optimize_merge(result);
    return block->ending == ENDING_AGGREGATE ? optimize_aggregation(result, start)
           : block->ending == ENDING_UNION
               ? optimize_union(result, later)
               : block->ending != ENDING_LOOP || optimize_loop(result, later);
}

/* The variables that are bound once a block has ended. */
static ExpressionSet variables_after(const BlockPlan *plan, const ChainStart *start) {
    const QueryBlock *block = plan->block;
    const JoinGraph *graph = &plan->graph;
    ExpressionSet variables = block->ending == ENDING_AGGREGATE
                                  ? start->scope | ONLY(block->aggregation.result)
                                  : bound_variables(graph) | ONLY(block->recursion.current) |
                                        ONLY(block->recursion.level) |
                                        ONLY(block->branching.result);
    for (int i = 0; i < block->aggregation.key_count; i++) {
        variables |= ONLY(block->aggregation.groups[i]);
    }
    return variables & ~ONLY(BULK_ID);
}

static BlockPlan *optimize_chain(LogicalPlan *plan, const ChainStart *start,
                                 const QueryBlock *block, ExpressionSet results,
                                 ExpressionSet later) {
    const BlockPlan *previous = NULL;
    later |= expressions_variables(plan, results) | start->key;
    if (block->previous &&
        !(previous = optimize_chain(plan, start, block->previous, 0,
                                    later | query_block_variables(plan, block)))) {
        return NULL;
    }
    BlockPlan *result =
        new_block_plan(plan, block, previous ? &previous->graph.domains : start->domains,
                       previous ? variables_after(previous, start) : start->inputs);
    if (!result) {
        return NULL;
    }
    result->previous = previous;
    return optimize_block(result, start, results, later) ? result : NULL;
}

const BlockPlan *optimize_query(LogicalPlan *plan, const QueryBlock *last, ExpressionSet results) {
    ChainStart start;
    return simplify_expressions(plan) && start_of_query(plan, &start)
               ? optimize_chain(plan, &start, last, results, 0)
               : NULL;
}
